//go:build realtrino

// Package realtrino tests the daemon against real Trino processes, gateway and clients. Most tests run one after the
// other, since each needs several JVMs.
package realtrino

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/realtrino"
)

func TestMain(m *testing.M) { harness.Main(m) }

// leastQueries keeps "no query failed" from being true of clients that hardly ran.
const leastQueries = 100

var twoClusters = []realtrino.Cluster{{Name: "a", Workers: 1}, {Name: "b", Workers: 1}}

// stopAtOnce saves each worker's stop 18 s. A cluster that has been drained needs no grace period.
func stopAtOnce(_ *corev1.Pod, setup *realtrino.Setup) { setup.Config["shutdown.grace-period"] = "1s" }

type scene struct {
	*harness.Env
	site *realtrino.Site
	load *realtrino.Load
}

// newScene returns once every pod is Ready.
func newScene(t *testing.T, opts realtrino.Options, sets ...fleet.Option) *scene {
	t.Helper()
	env := harness.New(t)
	env.Timeout = 20 * time.Minute
	opts.Namespace = env.Namespace
	ctx, cancel := context.WithTimeout(env.Ctx, env.Timeout)
	defer cancel()
	site, err := realtrino.New(ctx, opts)
	env.Must(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("Trino's logs:\n%s", site.Logs())
		}
		site.Close()
	})
	env.Attach(site)
	env.Create(site.Sets(sets...)...)
	return &scene{Env: env, site: site}
}

func (s *scene) startLoad(works ...realtrino.Work) {
	s.T.Helper()
	s.Must(s.site.WarmUp(s.Ctx))
	s.Eventually(s.site.Routed)
	s.ResetHistory()
	load := s.site.StartLoad(s.Ctx, works...)
	s.load = load
	s.T.Cleanup(func() { load.Stop() })
	s.waitQueries(30)
}

// waitQueries waits until so many more have ended, either way.
func (s *scene) waitQueries(more int) {
	s.T.Helper()
	want := s.ended() + more
	s.WaitFor("more queries to end", func() bool { return s.ended() >= want })
}

func (s *scene) ended() int { return s.load.Tally().Ended() }

// finish waits until the change is over and every cluster has had queries again, and stops the clients.
func (s *scene) finish() realtrino.Tally {
	s.T.Helper()
	s.WaitRolledOut()
	s.Eventually(s.site.Routed)
	s.waitQueries(max(10, leastQueries-s.ended()))
	tally := s.load.Stop()
	s.T.Logf("queries: %s; passed: %v", tally, tally.PassedBy)
	return tally
}

func (s *scene) wantNoFailedQuery() {
	s.T.Helper()
	if tally := s.finish(); len(tally.Failures) > 0 {
		s.T.Fatalf("queries failed:\n%s", strings.Join(tally.Failures, "\n"))
	}
}

func (s *scene) wantRelease(want realtrino.Release) {
	s.T.Helper()
	for _, cluster := range twoClusters {
		if got, err := s.site.Running(s.Ctx, cluster.Name); got != want {
			s.T.Fatalf("%s runs %q, %v; want %s", cluster.Name, got, err, want)
		}
	}
}

func (s *scene) wantSwitches(want ...string) {
	s.T.Helper()
	if got, want := strings.Join(s.site.Gateway.Switches(), ", "), strings.Join(want, ", "); got != want {
		s.T.Fatalf("the gateway was told to %s; want %s", got, want)
	}
}
