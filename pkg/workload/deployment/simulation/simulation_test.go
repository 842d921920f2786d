// Package simulation runs the daemon's real pass, webhook and writes on Deployments, against a model of Kubernetes'
// two controllers, with and without kept ConfigMaps. Every party sees each kind of object late. A seed decides a whole run.
package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var (
	first    = flag.Uint64("seed", 1, "the first seed")
	runs     = flag.Uint64("runs", 0, "how many seeds to play, if not the test's own number")
	duration = flag.Duration("simulate", 0, "play random seeds for this long instead")
)

const (
	group     = "trino"
	namespace = "ns"
	steps     = 1200
)

type world struct {
	*rand.Rand
	now     time.Time
	version int
	config  *config.Config
	client  *api.Clientset
	// limit is maxUnavailable, noHistory a revisionHistoryLimit of 0, and scales whether an autoscaler is at work.
	limit             int
	noHistory, scales bool
	// scaled is the version at which it last was.
	scaled int
	configs
	// ownerRests means that nobody changes or pauses a set. undone follows undoAsked once the ledger has the undo.
	ownerRests, undoAsked, undone bool

	// leaves means that the owner has taken the group's label off.
	leaves bool

	sets    []*set
	daemons []*replica
	stored  model.Record
	writes  int
	// late has the writes that are still on their way; depth counts the requests that are.
	late  []func()
	depth int
	// calm means that the faults have stopped.
	calm bool
	// between runs before each request of a calm world, if it is set.
	between func()
	// refusal is the status that the daemon gets for making a ReplicaSet, if it is set.
	refusal int

	reached map[string]int
	story   []func() string
	fault   string
}

func (w *world) one(in int) bool { return w.IntN(in) == 0 }

func pick[T any](w *world, from ...T) T { return from[w.IntN(len(from))] }

func (w *world) nextVersion() string {
	w.version++
	return strconv.Itoa(w.version)
}

func (w *world) setOf(object string) *set {
	return w.sets[slices.IndexFunc(w.sets, func(s *set) bool { return strings.HasPrefix(object, s.name) })]
}

func (w *world) tell(format string, args ...any) {
	if now := w.now; w.fault == "" {
		w.story = append(w.story, func() string { return now.Format("15:04:05 ") + fmt.Sprintf(format, args...) })
	}
}

func (w *world) fail(kind, format string, args ...any) {
	if w.fault == "" {
		w.fault = "fault of kind " + kind + ": " + fmt.Sprintf(format, args...)
	}
}

// step lets one party take one step.
func (w *world) step() {
	s, r := pick(w, w.sets...), pick(w, w.daemons[0], w.daemons[0], w.daemons[0], w.daemons[1])
	switch w.IntN(16) {
	case 0, 1:
		s.forDeployment.deployment = s.deployment
		s.syncDeployment()
	case 2, 3:
		s.forDeployment.replicaSets = s.replicaSets
		s.syncDeployment()
	case 4, 5:
		// Both controllers really share one cache of ReplicaSets. At zero replicas the daemon has nothing else to go by.
		if s.forPods = s.objects; w.scales {
			s.forDeployment.replicaSets = s.replicaSets
		}
		fallthrough
	case 6:
		s.syncReplicaSets()
	case 7, 8:
		if len(s.pods) > 0 {
			s.advance(pick(w, s.pods...))
		}
	case 9, 10:
		pick(w, r.seeDeployment, r.seeReplicaSets, r.seePods, r.catchUp, r.catchUp)(s)
		if w.keeps && w.one(5) {
			r.seeConfigMaps()
		}
	case 11, 12, 13:
		r.pass()
	case 14:
		w.now = w.now.Add(time.Second)
	case 15:
		if w.one(3) {
			w.disturb(s, r)
		} else if w.keeps && w.one(8) {
			w.disturbConfigMaps()
		}
	}
}

// disturb is what owners, autoscalers, drains and bad luck do.
func (w *world) disturb(s *set, r *replica) {
	pod := pick(w, append(where(s.pods, running), nil)...)
	switch n := w.IntN(14); {
	case w.ownerRests && (n < 3 || n == 5):
	case n < 3:
		version, replace := pick(w, "v0", "v1", "v1", "v1+a", "v2", "v2+a", "v2+b", crashing), w.one(3)
		s.update("the owner", func(d *appsv1.Deployment) {
			if d.Spec.Template.Spec.Containers[0].Image = version; replace {
				d.Spec.Paused, d.Annotations = false, nil
			}
		})
	case n < 5 && w.scales && strings.HasSuffix(s.name, "worker"):
		// The scale subresource passes no mutating webhook.
		s.deployment = s.deployment.DeepCopy()
		s.deployment.Spec.Replicas, s.deployment.ResourceVersion = new(int32(w.IntN(5))), w.nextVersion()
		s.deployment.Generation, w.scaled = s.deployment.Generation+1, w.version
		s.tell("%s is scaled to %d", s.name, s.replicas())
		s.balance()
	case n == 5:
		s.update("the owner", func(d *appsv1.Deployment) { d.Spec.Paused = w.one(4) })
	case n == 6 && !r.busy:
		w.tell("a replica crashes")
		r.start()
	case n < 9 && len(w.late) > 0:
		write := w.late[0]
		w.late = w.late[1:]
		w.reached["late write"]++
		write()
	case pod == nil, n != 10 && s.gone(), n == 9 && w.leaves:
	case n == 9:
		s.label(pod)
	case n == 10 && w.one(2):
		s.terminate(pod.Name, "somebody")
	case n == 10:
		s.setPhase(pod, corev1.PodPending)
	case n > 10:
		r.evict(s, pod)
	}
}

// converge stops the faults, has the owners mend what is theirs, and requires that all ends well.
func (w *world) converge() {
	w.calm = true
	w.tell("the faults stop")
	for _, s := range w.sets {
		s.update("the owner", func(d *appsv1.Deployment) {
			if d.Spec.Paused = false; s.image() == crashing {
				d.Spec.Template.Spec.Containers[0].Image = "mended"
			}
		})
	}
	for range 600 {
		if w.fault != "" || w.unfinished() == "" {
			return
		}
		w.round()
	}
	w.fail("stuck", "%s, long after the last fault; the daemon says: %s", w.unfinished(), w.daemons[0].plan.Reason)
}

// round has everybody catch up, and the first replica make a pass.
func (w *world) round() {
	for _, s := range w.sets {
		s.settle()
		w.daemons[0].catchUp(s)
	}
	w.daemons[0].pass()
	w.now = w.now.Add(3 * time.Second)
}

// rest gives the daemon time to note that a finished fleet is good.
func (w *world) rest() {
	w.calm = true
	for range 5 {
		w.round()
	}
}

func (w *world) suffer(steps int) {
	w.calm = false
	for i := 0; i < steps && w.fault == ""; i++ {
		w.step()
	}
}

func newWorld(seed uint64, keeps bool, reached map[string]int) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), config: config.Default(), reached: reached}
	w.limit, w.noHistory, w.scales = pick(w, 1, 1, 2), w.one(4), w.one(2)
	w.config.Defaults.Trino = nil
	w.config.Settle, w.config.RepairAfter = time.Second, 15*time.Second
	w.config.Defaults.MaxUnavailable, w.config.Defaults.MinAvailableClusters = config.Amount{Value: w.limit}, 0
	if keeps {
		w.keepConfigMaps()
	}
	var err error
	w.client, err = api.Over(&http.Client{Transport: w}, &rest.Config{
		Host: "simulation.invalid", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"},
	})
	must(err)
	w.sets = []*set{w.newSet("a", model.Worker, 2+w.IntN(2))}
	if w.one(2) || w.auto {
		w.sets = append(w.sets, w.newSet("a", model.Coordinator, 1))
	}
	for range 2 {
		w.daemons = append(w.daemons, &replica{world: w})
		w.daemons[len(w.daemons)-1].start()
	}
	return w
}

func TestDeploymentsUnderFaults(t *testing.T) {
	events := []string{
		"hold for rollout", "hold for label", "hold for repair", "hold for eviction", "eviction refused", "prune", "resume", "late write", "request that fails",
	}
	search(t, false, 150, events, func(w *world) {
		w.daemons[0].pass()
		w.suffer(steps)
		w.converge()
	})
}

func TestKeptConfigMapsUnderFaults(t *testing.T) {
	search(t, true, 60, []string{"copy", "drop", "pod kept from a change", "undo", "undo that fails", "late write", "live edit"}, func(w *world) {
		// The first sight of a ConfigMap is no change.
		w.rest()
		w.suffer(steps)
		w.converge()
		if w.fault == "" {
			w.undoRelease()
		}
	})
}

// search plays seeds until one fails, and requires that they reach these events.
func search(t *testing.T, keeps bool, seeds uint64, events []string, play func(*world)) {
	// A run keeps next to nothing, so the collector would otherwise start all the time.
	debug.SetGCPercent(1600)
	reached, seed, played, end := map[string]int{}, *first, uint64(0), time.Now().Add(*duration)
	if *duration > 0 {
		seed = uint64(rand.Uint32())
	}
	for ; played < cmp.Or(*runs, seeds) || time.Now().Before(end); seed, played = seed+1, played+1 {
		w := newWorld(seed, keeps, reached)
		if play(w); w.fault != "" {
			var story strings.Builder
			for _, line := range w.story {
				fmt.Fprintln(&story, line())
			}
			t.Fatalf("\n%s%s\nPlay it again with -run=%s -seed=%d -runs=1", &story, w.fault, t.Name(), seed)
		}
	}
	t.Logf("%d runs reached %v", played, reached)
	for _, event := range events {
		if uint64(reached[event]) < played/20 {
			t.Errorf("%q was reached %d times, too seldom to prove much", event, reached[event])
		}
	}
}
