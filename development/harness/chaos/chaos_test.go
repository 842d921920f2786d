//go:build chaos

// Package chaos rolls, labels and drains a fleet on the real control plane while replicas are killed and frozen, their
// watches lag, and the API server restarts. No pod fails by itself here, so every slot that is down is the daemon's doing.
package chaos

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/apiproxy"
	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

var (
	length = flag.Duration("length", 10*time.Minute, "how long the faults go on")
	seed   = flag.Uint64("seed", 0, "repeats a run's choices, though not its timing; 0 picks one")
)

const (
	workers        = 4
	maxUnavailable = 2
)

var clusters = []string{"a", "b", "c"}

type replica struct {
	*harness.Daemon
	proxy  *apiproxy.Proxy
	thawAt time.Time
}

type storm struct {
	env      *harness.Env
	random   *rand.Rand
	replicas []*replica
	drains   *drainer
	asked    *demands
	images   int
}

type action struct {
	name   string
	weight int
	do     func()
}

func TestChaos(t *testing.T) {
	s := newStorm(t, 4)
	s.env.Create(fleet.Clusters(clusters, workers, s.env.OnOwnNodes, fleet.Delays(500*time.Millisecond, 500*time.Millisecond))...)
	s.startReplicas(harness.NoTrino + fmt.Sprintf("settle: 1s\ndefaults: {maxUnavailable: %d}", maxUnavailable))
	done := s.rage(5*time.Second, func() { s.asked.check(t, s.env.Recorder.History()) },
		action{"rollouts", 3, s.changeImage}, action{"labels", 5, s.label}, action{"drains", 3, s.drain}, action{"lags", 5, s.lag},
		action{"kills", 4, func() { s.kill(pick(s, s.replicas)) }}, action{"freezes", 1, func() { s.freeze(pick(s, s.replicas)) }},
		action{"API server restarts", 1, s.restartAPIServer},
	)
	calm := time.Now()
	s.converge()
	history := s.env.History()
	s.asked.check(t, history)
	if len(history.Deletions) == 0 {
		t.Error("no pod was restarted, so the run shows nothing")
	}
	t.Logf("%d restarts in %s amid %v; %d drains finished; at most %d set and %d pods down at once; converged %s after the last fault",
		len(history.Deletions), *length, done, s.drains.finished, history.MostSetsDown(), history.MostPodsDown(), time.Since(calm).Round(time.Second))
}

// Without its watch cache a restarted API server resumes a watch where it broke, so the recorder misses nothing.
var planeOptions = controlplane.Options{APIServerFlags: []string{"--watch-cache=false"}}

func stormOn(env *harness.Env) *storm {
	if *seed == 0 {
		*seed = rand.Uint64()
	}
	env.T.Logf("SEED=%d", *seed)
	s := &storm{env: env, random: rand.New(rand.NewPCG(*seed, 0)), asked: newDemands()}
	s.drains = &drainer{env: env, asked: s.asked}
	return s
}

func newStorm(t *testing.T, nodes int) *storm {
	env := harness.NewIsolated(t, planeOptions)
	// The hold of an eviction whose answer was lost takes two minutes to lapse.
	env.Timeout = 6 * time.Minute
	s := stormOn(env)
	for i := range nodes {
		s.drains.nodes = append(s.drains.nodes, env.AddNode(strconv.Itoa(i+1)))
	}
	t.Cleanup(s.drains.running.Wait)
	return s
}

func (s *storm) startReplicas(config string) {
	s.replicas = []*replica{{proxy: s.env.Proxy()}, {proxy: s.env.Proxy()}}
	hooks := s.env.InstallWebhooks(config)
	for _, r := range s.replicas {
		r.Daemon = hooks.NewDaemon(daemon.Options{API: r.proxy.Config})
		r.Run()
		hooks.Route(r.Daemon)
	}
}

// rage deals faults for the run's length, with up to pause and then a check after each. It returns how many of each kind.
func (s *storm) rage(pause time.Duration, check func(), actions ...action) map[string]int {
	// Dealing from a deck gives even a short run every kind of fault.
	var deck []action
	done := map[string]int{}
	for end := time.Now().Add(*length); time.Now().Before(end); deck = deck[1:] {
		if len(deck) == 0 {
			deck = s.shuffle(actions)
		}
		s.thaw(time.Now())
		deck[0].do()
		done[deck[0].name]++
		time.Sleep(s.upTo(pause))
		if check(); s.env.T.Failed() {
			s.env.T.FailNow()
		}
	}
	s.thaw(time.Now().Add(time.Hour))
	for _, r := range s.replicas {
		for _, resource := range watched {
			r.proxy.Lag(resource, 0)
		}
	}
	return done
}

func (s *storm) shuffle(actions []action) (deck []action) {
	for _, a := range actions {
		for range a.weight {
			deck = append(deck, a)
		}
	}
	s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

func pick[T any](s *storm, from []T) T { return from[s.random.IntN(len(from))] }

func (s *storm) upTo(d time.Duration) time.Duration { return time.Duration(s.random.Int64N(int64(d))) }

// changeImage gives some of the sets an image that none has had.
func (s *storm) changeImage() {
	s.images++
	image := fmt.Sprintf("trino:%d", s.images)
	for _, set := range fleet.Clusters(clusters, workers) {
		if s.random.IntN(3) > 0 {
			s.asked.image(set.Name, image)
			s.change(set.Name, fleet.Image(image))
		}
	}
}

// change insists, since the write passes through a webhook, which may be frozen.
func (s *storm) change(set string, opts ...fleet.Option) {
	s.env.Eventually(func() error {
		s.thaw(time.Now())
		return s.env.Fleet.Change(s.env.Ctx, set, opts...)
	})
}

func (s *storm) label() {
	set := pick(s, fleet.Clusters(clusters, workers))
	pod := fmt.Sprintf("%s-%d", set.Name, s.random.Int32N(*set.Spec.Replicas))
	s.asked.restart(pod)
	_ = s.env.Fleet.LabelPod(s.env.Ctx, pod, fleet.RequestKey, fleet.RequestValue) // It may be between two lives.
}

func (s *storm) drain() { s.drains.start(pick(s, s.drains.nodes)) }

var watched = []string{"pods", "statefulsets", "configmaps"}

func (s *storm) lag() {
	pick(s, s.replicas).proxy.Lag(pick(s, watched), pick(s, []time.Duration{0, 0, 300 * time.Millisecond, time.Second, 4 * time.Second}))
}

func (s *storm) kill(r *replica) {
	r.Kill()
	r.thawAt = time.Time{}
	r.Run()
}

// freeze may outlast the lease, so that a replica wakes believing that it still leads.
func (s *storm) freeze(r *replica) {
	r.thawAt = time.Now().Add(5*time.Second + s.upTo(20*time.Second))
	r.Freeze()
}

func (s *storm) thaw(now time.Time) {
	for _, r := range s.replicas {
		if !r.thawAt.IsZero() && now.After(r.thawAt) {
			r.thawAt = time.Time{}
			r.Thaw()
		}
	}
}

func (s *storm) restartAPIServer() { s.env.Must(s.env.Plane.RestartAPIServer(s.env.Ctx)) }

// converge waits until all that was asked for is done, with both replicas alive and no hold left.
func (s *storm) converge() {
	env := s.env
	env.WaitFor("the last drain to end", func() bool { return !s.drains.busy.Load() })
	env.Eventually(func() error {
		labelled, err := env.Client.CoreV1().Pods(env.Namespace).List(env.Ctx, metav1.ListOptions{LabelSelector: fleet.RequestKey})
		if err != nil {
			return err
		}
		if len(labelled.Items) > 0 {
			return fmt.Errorf("%s is still labelled", labelled.Items[0].Name)
		}
		return errors.Join(env.Fleet.RolledOut(env.Ctx), s.noHolds())
	})
	for _, r := range s.replicas {
		r.Fetch("/ready")
	}
}

func (s *storm) noHolds() error {
	ledger, err := s.env.Client.CoreV1().ConfigMaps(s.env.Namespace).Get(s.env.Ctx, "trino-rollout-ledger-"+fleet.Group, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, text := range ledger.Data {
		if strings.Contains(text, `"holds"`) {
			return fmt.Errorf("the ledger still has holds: %s", text)
		}
	}
	return nil
}
