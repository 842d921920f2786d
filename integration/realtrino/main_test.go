//go:build realtrino

// Package realtrino tests the daemon on the real node, with real Trino, gateway and clients. The tests run one after the
// other, since each needs several JVMs. With -short only the current release of Trino is there.
package realtrino

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/cluster/node"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

func TestMain(m *testing.M) {
	flag.Parse()
	node.Enter(func() error {
		if testing.Short() {
			return realtrino.Prepare(realtrino.Current)
		}
		return realtrino.Prepare(realtrino.Current, realtrino.Previous, realtrino.WithPasswords, realtrino.Oldest)
	})
	m.Run()
}

var theNode = sync.OnceValues(func() (*node.Node, error) { return node.Start(context.Background(), controlplane.Options{}) })

// leastQueries keeps "no query failed" from being true of clients that hardly ran.
const leastQueries = 100

var (
	twoClusters     = []realtrino.Cluster{{Name: "a", Workers: 1}, {Name: "b", Workers: 1}}
	twoStatefulSets = []realtrino.Cluster{{Name: "a", Workers: 1, StatefulSets: true}, {Name: "b", Workers: 1, StatefulSets: true}}
)

// The sets of those clusters.
const (
	aWorker, aCoordinator = "a-trino-worker", "a-trino-coordinator"
	bWorker, bCoordinator = "b-trino-worker", "b-trino-coordinator"
)

type scene struct {
	*harness.Env
	site   *realtrino.Site
	daemon *realtrino.Daemon
	load   *realtrino.Load
}

// newScene returns once every pod is Ready.
func newScene(t *testing.T, opts realtrino.Options) *scene {
	t.Helper()
	n, err := theNode()
	must(t, err)
	s := &scene{Env: harness.OnNode(t, n)}
	s.Timeout, opts.Namespace = 10*time.Minute, s.Namespace
	ctx, cancel := context.WithTimeout(s.Ctx, s.Timeout)
	defer cancel()
	s.site, err = realtrino.New(ctx, n, opts)
	s.Must(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("Trino's logs:\n%s", s.site.Logs(context.Background()))
		}
		if t.Failed() && s.daemon != nil {
			t.Logf("the daemon's logs:\n%s", s.daemon.Log(context.Background()))
		}
		s.site.Close()
	})
	s.WaitRolledOut()
	return s
}

func (s *scene) installDaemon(config string) {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(s.Ctx, s.Timeout)
	defer cancel()
	var err error
	s.daemon, err = s.site.InstallDaemon(ctx, config)
	s.Must(err)
}

func (s *scene) upgrade(values ...realtrino.Values) {
	s.T.Helper()
	s.Must(s.site.Upgrade(s.Ctx, values...))
}

// statusHas reports whether `trino-rollout status` has the text.
func (s *scene) statusHas(text string) bool {
	out, _ := s.daemon.Run(s.Ctx, "status", "--output=json") // It is asked again.
	return strings.Contains(out, text)
}

func (s *scene) waitVerdict(cluster string, holds func(status.Verdict) bool) (verdict status.Verdict) {
	s.T.Helper()
	s.Eventually(func() error {
		c, err := s.daemon.Cluster(s.Ctx, cluster)
		if verdict = c.Verdict; err == nil && !holds(verdict) {
			err = fmt.Errorf("the verdict on %s is still %+v", cluster, verdict)
		}
		return err
	})
	return verdict
}

// waitUndone waits until a cluster is back in the gateway on the release that it had before a refused one.
func (s *scene) waitUndone(cluster string) status.Verdict {
	s.T.Helper()
	verdict := s.waitVerdict(cluster, func(v status.Verdict) bool { return v.State == model.VerdictUndone })
	s.Eventually(s.site.Routed)
	return verdict
}

// waitRestarting waits until the deletion of one of a set's pods has begun.
func (s *scene) waitRestarting(set string) {
	s.T.Helper()
	s.WaitFor("a pod of "+set+" to be deleted", func() bool { return slices.Contains(s.Recorder.History().SetOrder(), set) })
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
	return s.load.Stop()
}

func (s *scene) wantNoFailedQuery() {
	s.T.Helper()
	s.wantNoneFailed(s.finish())
}

func (s *scene) wantNoneFailed(tally realtrino.Tally) {
	s.T.Helper()
	s.T.Logf("queries: %s; passed: %v", tally, tally.PassedBy)
	if len(tally.Failures) > 0 {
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
