package daemon

import (
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// Flags is the daemon's command line.
type Flags struct {
	// Namespaces is nil for the daemon's own, and has only "" for all.
	Namespaces  []string
	Deployments bool
	ConfigMaps  string
	ConfigFile  string
	DryRun      bool
	Webhook     WebhookFlags

	kubeconfig    string
	interval      time.Duration
	listenAddress string
	logLevel      string
	logFormat     string
}

func (f *Flags) flagSet() *flag.FlagSet {
	set := flag.NewFlagSet("trino-rollout", flag.ContinueOnError)
	set.StringVar(&f.kubeconfig, "kubernetes.config-file", "", "kubeconfig `file` (default: in-cluster, else the usual kubeconfig)")
	set.Func("kubernetes.namespace", "`namespaces` to watch, comma-separated, or * for all (default: its own)", func(list string) (err error) {
		f.Namespaces, err = ParseNamespaces(list)
		return err
	})
	set.BoolVar(&f.Deployments, "kubernetes.deployments", false, "roll Deployments too, which takes the webhooks and more rights")
	set.StringVar(&f.ConfigMaps, "kubernetes.configmaps", "auto", "`mode` that the config's \"configMaps: auto\" comes to: watch or ignore where the daemon lacks the rights for more")
	set.StringVar(&f.ConfigFile, "config.file", "", "configuration `file`, reloaded when it changes (default: built-in settings)")
	set.DurationVar(&f.interval, "reconcile.interval", 5*time.Second, "longest time between two passes; a change brings the next one forward")
	set.StringVar(&f.listenAddress, "server.listen-address", ":8001", "`address` for /ready, /healthz, /metrics, /api/v1/status and the page")
	set.StringVar(&f.logLevel, "log.level", "info", "debug, info, warn or error")
	set.StringVar(&f.logFormat, "log.format", "logfmt", "logfmt or json")
	set.BoolVar(&f.DryRun, "dry-run", false, "plan and report, but write nothing")
	f.Webhook.register(set)
	return set
}

// IsFlag reports whether a command line that begins with arg is the daemon's. Only its flags have dots, so it also gets their typos.
func IsFlag(arg string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return arg == "--" || strings.HasPrefix(arg, "-") && (strings.Contains(name, ".") || new(Flags).flagSet().Lookup(name) != nil)
}

// Usage lists the flags.
func Usage() string {
	var text strings.Builder
	text.WriteString("Flags of the daemon:\n")
	set := new(Flags).flagSet()
	set.SetOutput(&text)
	set.PrintDefaults()
	return text.String()
}

// ParseNamespaces reads a list with commas, or * for all, as Flags.Namespaces has it.
func ParseNamespaces(list string) (namespaces []string, _ error) {
	if strings.TrimSpace(list) == "*" {
		return []string{""}, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name == "" || slices.Contains(namespaces, name) {
			continue
		}
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%q is not a namespace's name; give names with commas between them, or * alone", name)
		}
		namespaces = append(namespaces, name)
	}
	return namespaces, nil
}

// ParseFlags returns flag.ErrHelp for -h. Beside an error it returns the flags that came before it.
func ParseFlags(args []string) (f Flags, err error) {
	set := f.flagSet()
	set.SetOutput(io.Discard)
	switch err = set.Parse(args); {
	case err != nil:
	case set.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; a subcommand comes before its flags", set.Arg(0))
	case !slices.Contains([]string{"auto", "watch", "ignore"}, f.ConfigMaps):
		err = fmt.Errorf("-kubernetes.configmaps is %q, and must be auto, watch or ignore", f.ConfigMaps)
	case f.interval <= 0:
		err = fmt.Errorf("-reconcile.interval is %s, and must be more than zero", f.interval)
	case level.ParseDefault(f.logLevel, nil) == nil:
		err = fmt.Errorf("-log.level is %q, and must be debug, info, warn or error", f.logLevel)
	case logFormats[f.logFormat] == nil:
		err = fmt.Errorf("-log.format is %q, and must be logfmt or json", f.logFormat)
	default:
		err = f.Webhook.check()
	}
	return f, err
}

var logFormats = map[string]func(io.Writer) log.Logger{"logfmt": log.NewLogfmtLogger, "json": log.NewJSONLogger}

func (f *Flags) logger(w io.Writer) log.Logger {
	lines := logFormats[f.logFormat](log.NewSyncWriter(render.Escaping(w)))
	return log.With(level.NewFilter(lines, level.Allow(level.ParseDefault(f.logLevel, level.InfoValue()))), "ts", log.DefaultTimestampUTC)
}
