package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// daemonFlags is the daemon's command line.
type daemonFlags struct {
	kubeconfig    string
	namespaces    []string
	deployments   bool
	configMaps    string
	configFile    string
	interval      time.Duration
	listenAddress string
	logLevel      string
	logFormat     string
	dryRun        bool
	webhook       webhookFlags
}

func (f *daemonFlags) flagSet() *flag.FlagSet {
	set := flag.NewFlagSet("trino-rollout", flag.ContinueOnError)
	set.StringVar(&f.kubeconfig, "kubernetes.config-file", "", "kubeconfig `file` (default: in-cluster, else the usual kubeconfig)")
	set.Func("kubernetes.namespace", "`namespaces` to watch, comma-separated, or * for all (default: its own)", f.setNamespaces)
	set.BoolVar(&f.deployments, "kubernetes.deployments", false, "roll Deployments too, which takes the webhooks and more rights")
	set.StringVar(&f.configMaps, "kubernetes.configmaps", "auto", "`mode` that the config's \"configMaps: auto\" comes to: watch or ignore where the daemon lacks the rights for more")
	set.StringVar(&f.configFile, "config.file", "", "configuration `file`, reloaded when it changes (default: built-in settings)")
	set.DurationVar(&f.interval, "reconcile.interval", 5*time.Second, "longest time between two passes; a change brings the next one forward")
	set.StringVar(&f.listenAddress, "server.listen-address", ":8001", "`address` for /ready, /healthz, /metrics, /api/v1/status and the page")
	set.StringVar(&f.logLevel, "log.level", "info", "debug, info, warn or error")
	set.StringVar(&f.logFormat, "log.format", "logfmt", "logfmt or json")
	set.BoolVar(&f.dryRun, "dry-run", false, "plan and report, but write nothing")
	f.webhook.register(set)
	return set
}

// isDaemonFlag reports whether a command line that begins with arg is the daemon's. Only its flags have dots, so it also gets their typos.
func isDaemonFlag(arg string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return arg == "--" || strings.HasPrefix(arg, "-") && (strings.Contains(name, ".") || new(daemonFlags).flagSet().Lookup(name) != nil)
}

func daemonFlagUsages() string {
	var text strings.Builder
	set := new(daemonFlags).flagSet()
	set.SetOutput(&text)
	set.PrintDefaults()
	return text.String()
}

func (f *daemonFlags) setNamespaces(list string) error {
	f.namespaces = nil
	if strings.TrimSpace(list) == "*" {
		f.namespaces = []string{""}
		return nil
	}
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name == "" || slices.Contains(f.namespaces, name) {
			continue
		}
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q is not a namespace's name; give names with commas between them, or * alone", name)
		}
		f.namespaces = append(f.namespaces, name)
	}
	return nil
}

// parse returns flag.ErrHelp once it has printed the help.
func (f *daemonFlags) parse(args []string, stdout io.Writer) error {
	set := f.flagSet()
	set.SetOutput(io.Discard)
	switch err := set.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(stdout, "Flags of the daemon:\n", daemonFlagUsages())
		return err
	case err != nil:
		return err
	case set.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; a subcommand comes before its flags", set.Arg(0))
	case !slices.Contains([]string{"auto", "watch", "ignore"}, f.configMaps):
		return fmt.Errorf("-kubernetes.configmaps is %q, and must be auto, watch or ignore", f.configMaps)
	case f.interval <= 0:
		return fmt.Errorf("-reconcile.interval is %s, and must be more than zero", f.interval)
	}
	return f.webhook.check()
}

func (f *daemonFlags) logger(w io.Writer) (log.Logger, error) {
	least, err := level.Parse(f.logLevel)
	if err != nil {
		return nil, fmt.Errorf("-log.level is %q, and must be debug, info, warn or error", f.logLevel)
	}
	formats := map[string]func(io.Writer) log.Logger{"logfmt": log.NewLogfmtLogger, "json": log.NewJSONLogger}
	format, ok := formats[f.logFormat]
	if !ok {
		return nil, fmt.Errorf("-log.format is %q, and must be logfmt or json", f.logFormat)
	}
	return log.With(level.NewFilter(format(log.NewSyncWriter(status.Escaping(w))), level.Allow(least)), "ts", log.DefaultTimestampUTC), nil
}
