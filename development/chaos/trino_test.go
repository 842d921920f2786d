//go:build chaos

package chaos

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/development/fleet"
	"github.com/trino-rollout/trino-rollout/development/realtrino"
)

// recovery is how long a gateway that answers again may take to route again.
const recovery = 10 * time.Second

// realStorm is a storm over real Trino: cluster a as StatefulSets, and b as Deployments.
type realStorm struct {
	*storm
	site *realtrino.Site
	// releases is every sync so far but the reverted ones. outages has, by cause, when no query could get through.
	releases []fleet.Option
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
		s.told("good releases", 1, func() { s.push(realtrino.Mended()) }), s.told("bad releases", 1, func() { s.push(realtrino.NoFunction.Release()) }),
		s.told("reverts", 1, s.revert), s.told("drains", 2, s.drain), s.told("scalings", 4, s.scale),
		s.told("kills", 3, func() { s.kill(s.leader()) }), s.told("freezes", 2, func() { s.freeze(s.leader()) }),
		s.told("API server restarts", 1, s.restartAPIServer),
		s.outage("gateway restarts", func() error { return s.site.Gateway.Restart(s.env.Ctx) }),
		s.outage("database restarts", func() error { return s.site.Gateway.RestartDatabase(s.env.Ctx, 5*time.Second) }),
	)
	calm := time.Now()
	s.push(realtrino.Mended())
	s.converge()
	s.env.Eventually(s.site.Routed)

	tally, history := load.Stop(), s.env.History()
	s.explain(tally)
	t.Logf("verdicts: %d good, %d bad, %d undone", s.verdicts("good"), s.verdicts("bad"), s.verdicts("undone"))
	t.Logf("%d restarts in %s amid %v; %d drains finished; converged %s after the last fault; queries: %s, by cause %v",
		len(history.Deletions), *length, done, s.drains.finished, time.Since(calm).Round(time.Second), tally, s.causes)
	if history.MostCoordinatorsDown() > 1 {
		t.Error("both coordinators were down together")
	}
}

func newRealStorm(t *testing.T) *realStorm {
	s := &realStorm{storm: newStorm(t, 3), outages: map[string][]realtrino.Span{}, causes: map[string]int{}}
	env := s.env
	env.Timeout, env.Params.Deployments = 15*time.Minute, true
	var err error
	s.site, err = realtrino.New(env.Ctx, realtrino.Options{Namespace: env.Namespace, Impersonation: true, Clusters: []realtrino.Cluster{{Name: "a", Workers: 1}, {Name: "b", Workers: 1}}})
	env.Must(err)
	t.Cleanup(s.site.Close)
	env.Attach(s.site)
	env.Create(s.site.Sets(env.OnOwnNodes, func(set *appsv1.StatefulSet) {
		if set.Labels[fleet.ClusterLabel] == "b" {
			fleet.AsDeployment(set)
		}
	})...)
	s.releases = []fleet.Option{release("", realtrino.Mended())}
	s.startReplicas(s.site.JudgingConfig())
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

// release gives only the coordinators the fault: a held StatefulSet's scale-up would put a faulty worker into service.
func release(name string, fault fleet.Option) fleet.Option {
	return func(set *appsv1.StatefulSet) {
		fleet.PodAnnotation("example.com/release", name)(set)
		fleet.Only(fleet.Coordinator, fault)(set)
	}
}

func (s *realStorm) push(fault fleet.Option) {
	s.images++
	s.releases = append(s.releases, release(strconv.Itoa(s.images), fault))
	s.sync()
}

func (s *realStorm) revert() {
	s.releases = s.releases[:max(1, len(s.releases)-1)]
	s.sync()
}

func (s *realStorm) sync() {
	for _, set := range s.site.Sets() {
		s.change(set.Name, s.releases[len(s.releases)-1])
	}
}

func (s *realStorm) scale() {
	s.change(pick(s.storm, []string{"a-worker", "b-worker"}), fleet.Replicas(pick(s.storm, []int{1, 1, 2})))
}

// leader returns either replica while none that answers leads.
func (s *realStorm) leader() *replica {
	for _, r := range s.replicas {
		if r.thawAt.IsZero() && strings.Contains(r.Fetch("/metrics"), "\ntrino_rollout_leader 1\n") {
			return r
		}
	}
	return pick(s.storm, s.replicas)
}

func (s *realStorm) verdicts(state string) (n int) {
	for _, r := range s.replicas {
		n += len(r.Lines("msg=verdict", "state="+state))
	}
	return n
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
