// Command demo upgrades real Trino clusters under load, and keeps count of the queries that fail.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/cluster/node"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
)

const (
	patience   = 90 * time.Minute
	badRelease = "bad-release"
	// usual leaves out the lone cluster, which takes as long as the rest.
	usual = "kubernetes,upgrade," + badRelease
)

// A scene runs on fresh clusters, in a namespace of its name, and returns its line of the summary.
type scene struct {
	name, title string
	play        func(context.Context, *stage) (string, error)
}

var scenes = []scene{
	{"kubernetes", "An upgrade by Kubernetes alone", upgradeAlone},
	{"upgrade", "The upgrade with trino-rollout", upgradeGuarded},
	{badRelease, "A bad release with trino-rollout", stopBadRelease},
	{"lone", "A lone cluster without a gateway", upgradeLone},
}

type options struct {
	scenes       []string
	from, to     realtrino.Release
	statefulSets bool
	changes      int
}

func (o options) releases() (releases []realtrino.Release) {
	for _, name := range o.scenes {
		if name == badRelease {
			releases = append(releases, realtrino.Oldest)
		} else {
			releases = append(releases, o.from, o.to)
		}
	}
	return releases
}

func main() {
	opts, err := parseFlags()
	if err == nil {
		node.Enter(func() error { return realtrino.Prepare(opts.releases()...) })
		err = run(context.Background(), opts)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func parseFlags() (options, error) {
	var names []string
	for _, scene := range scenes {
		names = append(names, scene.name)
	}
	all := strings.Join(names, ",")
	chosen := flag.String("scenes", usual, "the scenes to play, of "+all)
	changes := flag.Int("changes", 10, "how many a lone cluster gets without the daemon, and again with it")
	kind := flag.String("kind", "Deployment", "Deployment or StatefulSet")
	from := flag.String("from", string(realtrino.Previous), "the release of Trino to start on")
	to := flag.String("to", string(realtrino.Current), "the release of Trino to upgrade to")
	flag.Parse()
	opts := options{strings.Split(*chosen, ","), realtrino.Release(*from), realtrino.Release(*to), *kind == "StatefulSet", *changes}
	if !opts.statefulSets && *kind != "Deployment" {
		return opts, fmt.Errorf("the kind is StatefulSet or Deployment, not %q", *kind)
	}
	for _, name := range opts.scenes {
		if !slices.Contains(names, name) {
			return opts, fmt.Errorf("the scenes are %s, not %q", all, name)
		}
	}
	return opts, nil
}

func run(ctx context.Context, opts options) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	fmt.Println("Starting Kubernetes, with a real node in private namespaces.")
	n, err := node.Start(ctx, controlplane.Options{})
	if err != nil {
		return err
	}

	summary := "\nResult\n"
	for _, scene := range scenes {
		if !slices.Contains(opts.scenes, scene.name) {
			continue
		}
		fmt.Printf("\n%s\n", scene.title)
		s := &stage{options: opts, node: n, namespace: scene.name}
		result, err := scene.play(ctx, s)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, s.logs(context.WithoutCancel(ctx)))
		}
		s.site.Close()
		summary += fmt.Sprintf("  %-36s%s\n", scene.title, result)
	}
	fmt.Print(summary)
	return nil
}
