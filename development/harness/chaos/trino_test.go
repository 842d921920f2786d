//go:build chaos && realtrino

package chaos

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/node"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
)

func TestMain(m *testing.M) {
	node.Enter(func() error { return realtrino.Prepare(realtrino.Current) })
	m.Run()
}

// recovery is how long a gateway that answers again may take to route again.
const recovery = 10 * time.Second

// realStorm is a storm over real Trino on the real node: cluster a as StatefulSets, and b as Deployments.
type realStorm struct {
	*storm
	node   *node.Node
	site   *realtrino.Site
	daemon *realtrino.Daemon
	// pending has the freezes and evictions that are under way.
	pending sync.WaitGroup
	// releases is every sync so far but the reverted ones. outages has, by cause, when no query could get through.
	releases [][]realtrino.Values
	outages  map[string][]realtrino.Span
	// causes counts the first explained of the failed queries.
	causes    map[string]int
	explained int
}

func TestChaosOnTrino(t *testing.T) {
	s := newRealStorm(t)
	short := realtrino.Short
	short.Rest = time.Second // That leaves the processor to the restarts.
	load := s.site.StartLoad(s.env.Ctx, short, realtrino.Long, realtrino.SlowReader)
	defer load.Stop()
	s.env.WaitFor("every user to have had a result", func() bool { return len(load.Tally().PassedBy) == 6 })

	done := s.rage(50*time.Second, func() { s.explain(load.Tally()) },
		s.told("good releases", 1, func() { s.push() }), s.told("bad releases", 1, func() { s.push(s.site.Spoiled(realtrino.NoFunction)...) }),
		s.told("reverts", 1, s.revert), s.told("evictions", 2, s.evict), s.told("scalings", 4, s.scale),
		s.told("kills", 3, func() { s.env.Must(s.daemon.KillLeader(s.env.Ctx)) }), s.told("freezes", 2, s.freezeLeader),
		s.told("API server restarts", 1, s.restartAPIServer),
		s.outage("gateway restarts", func() error { return s.site.Gateway.Restart(s.env.Ctx) }),
		s.outage("database restarts", func() error { return s.site.Gateway.RestartDatabase(s.env.Ctx, 5*time.Second) }),
	)
	calm := time.Now()
	s.push()
	s.pending.Wait()
	s.converge()
	s.env.Eventually(s.site.Routed)

	tally, history := load.Stop(), s.env.History()
	s.explain(tally)
	t.Logf("%d restarts in %s amid %v; converged %s after the last fault; queries: %s, by cause %v",
		len(history.Deletions), *length, done, time.Since(calm).Round(time.Second), tally, s.causes)
	if history.MostCoordinatorsDown() > 1 {
		t.Error("both coordinators were down together")
	}
}

func newRealStorm(t *testing.T) *realStorm {
	n, err := node.Start(t.Context(), planeOptions)
	if err != nil {
		t.Fatal(err)
	}
	env := harness.OnNode(t, n)
	s := &realStorm{storm: stormOn(env), node: n, releases: make([][]realtrino.Values, 1), outages: map[string][]realtrino.Span{}, causes: map[string]int{}}
	env.Timeout = 15 * time.Minute
	s.site, err = realtrino.New(env.Ctx, n, realtrino.Options{
		Namespace: env.Namespace, Impersonation: true, Clusters: []realtrino.Cluster{{Name: "a", StatefulSets: true}, {Name: "b"}},
		// The workers start as one, and Helm leaves their number alone.
		Values: []realtrino.Values{"server: {autoscaling: {enabled: true}}"},
	})
	env.Must(err)
	t.Cleanup(s.site.Close)
	t.Cleanup(s.pending.Wait)
	env.WaitRolledOut()
	s.daemon, err = s.site.InstallDaemon(env.Ctx, s.site.JudgingConfig())
	env.Must(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.daemon.Log(context.Background()))
		}
	})
	env.Must(s.site.WarmUp(env.Ctx))
	env.Eventually(s.site.Routed)
	env.ResetHistory()
	return s
}

// told logs each fault, to be read beside the failed queries.
func (s *realStorm) told(name string, weight int, do func()) action {
	return action{name, weight, func() {
		s.env.T.Logf("%s %s", time.Now().UTC().Format(time.TimeOnly), name)
		do()
	}}
}

func (s *realStorm) outage(cause string, restart func() error) action {
	return s.told(cause, 1, func() {
		began := time.Now()
		s.env.Must(restart())
		s.outages[cause] = append(s.outages[cause], realtrino.Span{From: began, To: time.Now().Add(recovery)})
	})
}

func (s *realStorm) push(values ...realtrino.Values) {
	s.images++
	s.releases = append(s.releases, append(values, realtrino.Annotation("example.com/release", strconv.Itoa(s.images))))
	s.sync()
}

func (s *realStorm) revert() {
	s.releases = s.releases[:max(1, len(s.releases)-1)]
	s.sync()
}

// sync insists, since the writes pass through a webhook, which may be frozen.
func (s *realStorm) sync() {
	s.env.Eventually(func() error { return s.site.Upgrade(s.env.Ctx, s.releases[len(s.releases)-1]...) })
}

func (s *realStorm) scale() {
	s.change(pick(s.storm, []string{"a", "b"})+"-trino-worker", fleet.Replicas(pick(s.storm, []int{1, 1, 2})))
}

// evict asks for a pod until it has gone, as a drain does. A real one would leave no node for its successor.
func (s *realStorm) evict() {
	pods, err := s.site.Pods(s.env.Ctx, pick(s.storm, []string{"a", "b"}))
	if s.env.Must(err); len(pods) == 0 {
		return
	}
	pod := pick(s.storm, pods)
	s.pending.Go(func() {
		for s.env.Ctx.Err() == nil && !slices.Contains(evictionEnds, s.env.EvictUID(pod.Name, pod.UID).Code) {
			time.Sleep(5 * time.Second)
		}
	})
}

// evictionEnds are the answers for a pod that is going, is gone, or has a successor of its name.
var evictionEnds = []int{http.StatusCreated, http.StatusNotFound, http.StatusConflict}

// freezeLeader may outlast the lease, so that the replica wakes believing that it still leads.
func (s *realStorm) freezeLeader() {
	s.env.Eventually(func() error {
		leader, err := s.daemon.Leader(s.env.Ctx)
		if err != nil {
			return err
		}
		if err := s.node.Signal(s.env.Ctx, leader, syscall.SIGSTOP); err != nil {
			return fmt.Errorf("freeze %s: %w", leader.Name, err)
		}
		frozenFor := 5*time.Second + s.upTo(20*time.Second)
		s.pending.Go(func() {
			time.Sleep(frozenFor)
			_ = s.node.Signal(s.env.Ctx, leader, syscall.SIGCONT) // It may have been killed meanwhile.
		})
		return nil
	})
}

// explain counts the newly failed queries by the outage that they ran in, and fails the test on any other.
func (s *realStorm) explain(tally realtrino.Tally) {
	for ; s.explained < len(tally.Failed); s.explained++ {
		ran, cause := tally.Failed[s.explained], "unexplained"
		for name, spans := range s.outages {
			if slices.ContainsFunc(spans, ran.Overlaps) {
				cause = name
			}
		}
		if s.causes[cause]++; cause == "unexplained" {
			s.env.T.Errorf("a query from %s failed: %s", ran.From.UTC().Format(time.TimeOnly), tally.Failures[s.explained])
		}
	}
}
