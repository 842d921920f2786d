package integration

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

func TestABadConfigEndsTheStart(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Install()
	for _, tc := range []struct {
		config string
		want   []string
	}{
		{"settle: 1s\ndefaults:\n  maxUnavailble: 2\n", []string{"line 3", "maxUnavailble", "maxUnavailable"}},
		{"defaults: {}\nsettle: soon\n", []string{"line 2", "settle", "soon"}},
		{strings.Repeat("# padding\n", 110_000), []string{"1 MiB"}},
	} {
		d := env.NewDaemon(daemon.Options{Config: tc.config})
		env.Must(d.Start())
		if err := d.WaitExit(); err == nil || len(d.Lines(tc.want...)) != 1 {
			t.Errorf("the daemon ended with %v, want a failure and one line with %q", err, tc.want)
		}
	}
	if requests := env.Requests(); len(requests) > 0 {
		t.Errorf("with a bad config it sent %v", requests)
	}
}

func TestABadAnnotationGetsTheStrictestValue(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(
		fleet.Set("a", fleet.Worker, 3, fleet.Annotation("rollout-max-unavailable", "plenty")),
		fleet.Set("b", fleet.Worker, 1, fleet.Annotation("trino-rollout/paused", "maybe")),
	)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick + "defaults: {maxUnavailable: 3}")

	env.WaitRolledOut("a-worker")
	env.WaitEvent("Warning", "rollout-max-unavailable", "plenty")
	env.WaitEvent("Warning", "trino-rollout/paused", "maybe")
	env.WantStill("a-worker-2", "a-worker-1", "a-worker-0")
	env.WantMostDown(1)
	if lines := d.Lines("msg=warning", "code=bad-annotation"); len(lines) != 2 {
		t.Errorf("two bad annotations gave the warnings %q", lines)
	}
}

// badWantSaidOnce waits for the daemon to name a trouble, and fails if it goes on about it while it fails again.
func badWantSaidOnce(env *harness.Env, d *harness.Daemon, failures func() int, parts ...string) {
	env.T.Helper()
	d.WaitLog(parts...)
	before := failures()
	env.WaitFor("three more failures", func() bool { return failures() >= before+3 })
	if lines := d.Lines(parts...); len(lines) != 1 {
		env.T.Errorf("want one line with %q, got %q", parts, lines)
	}
	if all, plain := d.Lines(), d.Lines("level=", "msg="); len(all) != len(plain) {
		env.T.Errorf("%d lines of the log are not logfmt", len(all)-len(plain))
	}
}

func TestAnUnreachableAPIServerIsRetried(t *testing.T) {
	t.Parallel()
	for name, atStart := range map[string]bool{"at the start": true, "later": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.Create(fleet.Set("a", fleet.Worker, 2))
			proxy := env.Proxy()
			d := env.NewDaemon(daemon.Options{API: proxy.Config, Config: harness.Quick})
			if atStart {
				proxy.Close()
				env.Must(d.Start())
			} else {
				d.Run()
				proxy.Close()
			}
			env.ChangeAll(fleet.Image(fleet.NewImage))

			// Nobody can count the calls to a closed port, but the lease is tried every second.
			// A cluster that is not yet in the ledger also gives the failure as its reason to wait.
			began := time.Now()
			badWantSaidOnce(env, d, func() int { return int(time.Since(began).Seconds()) }, "msg=retrying", "connection refused")
			env.WantOrder()
			d.Fetch("/healthz")
			env.Must(proxy.Open())
			env.WaitRolledOut()
			env.WantOrder("a-worker-1", "a-worker-0")
		})
	}
}

func TestAMissingPermissionIsNamedAndRetried(t *testing.T) {
	t.Parallel()
	for _, right := range []struct{ verb, resource string }{
		{"list", "pods"}, {"list", "poddisruptionbudgets"}, {"delete", "pods"}, {"create", "configmaps"},
	} {
		t.Run(right.verb+" "+right.resource, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.Install()
			roles := env.Client.RbacV1().Roles(env.Namespace)
			shipped, err := roles.List(env.Ctx, metav1.ListOptions{})
			env.Must(err)
			for _, role := range shipped.Items {
				for i, rule := range role.Rules {
					if slices.Contains(rule.Resources, right.resource) {
						// A watch can begin with a list of its own, so that goes with it.
						role.Rules[i].Verbs = append(slices.DeleteFunc(rule.Verbs, func(verb string) bool {
							return verb == right.verb || verb == "watch" && right.verb == "list"
						}), "get")
					}
				}
				_, err := roles.Update(env.Ctx, &role, metav1.UpdateOptions{})
				env.Must(err)
			}
			env.Create(fleet.Set("a", fleet.Worker, 2))
			env.ChangeAll(fleet.Image(fleet.NewImage))
			d := env.NewDaemon(daemon.Options{Config: harness.Quick, Flags: []string{"-reconcile.interval=500ms"}})
			env.Must(d.Start())

			refusals := func() int {
				return len(slices.DeleteFunc(env.Requests(), func(r controlplane.Request) bool { return r.Code != 403 }))
			}
			if right.resource == "configmaps" {
				// The group says that it cannot store its ledger, and the publisher that it cannot store the status.
				badWantSaidOnce(env, d, refusals, right.verb, right.resource, "forbidden", "trino-rollout-ledger")
				badWantSaidOnce(env, d, refusals, right.verb, right.resource, "forbidden", "trino-rollout-status")
			} else {
				badWantSaidOnce(env, d, refusals, right.verb, right.resource, "forbidden")
			}
			env.WantOrder()
			env.Install()
			env.WaitRolledOut()
			env.WantOrder("a-worker-1", "a-worker-0")
		})
	}
}

func TestAnUnreadableLedgerStopsItsGroupAndIsKept(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		spoil func(string) string
		want  string
	}{
		"cut short": {func(text string) string { return text[:len(text)/2] }, "trino-rollout-ledger-trino"},
		"newer": {func(text string) string {
			return regexp.MustCompile(`"version":\s*1\b`).ReplaceAllString(text, `"version":99`)
		}, "version 99"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.Create(fleet.Set("a", fleet.Worker, 1), fleet.Set("b", fleet.Worker, 1, fleet.Label(fleet.GroupLabel, "other")))
			d := env.StartDaemon(harness.Quick)
			env.RequestDeletion("a-worker-0")
			env.WaitRestarted("a-worker-0")
			d.Stop()
			env.ResetHistory()

			configMaps := env.Client.CoreV1().ConfigMaps(env.Namespace)
			ledger, err := configMaps.Get(env.Ctx, "trino-rollout-ledger-trino", metav1.GetOptions{})
			env.Must(err)
			good := maps.Clone(ledger.Data)
			for key, text := range good {
				ledger.Data[key] = tc.spoil(text)
			}
			ledger, err = configMaps.Update(env.Ctx, ledger, metav1.UpdateOptions{})
			env.Must(err)
			env.ChangeAll(fleet.Image(fleet.NewImage))
			d.Run()

			d.WaitLog("code=ledger-unreadable", "group=trino", tc.want)
			env.WaitRolledOut("b-worker")
			env.WantStill("b-worker-0")
			// This conflicts if the daemon has written to the ledger meanwhile.
			ledger.Data = good
			_, err = configMaps.Update(env.Ctx, ledger, metav1.UpdateOptions{})
			env.Must(err)
			env.WaitRolledOut()
		})
	}
}
