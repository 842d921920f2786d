package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	group     = "trino"
	namespace = "ns"
	never     = time.Duration(1 << 62)
)

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// tick orders what happens, also within one instant of the clock.
type tick int

// moment is a point in both orders.
type moment struct {
	tick tick
	at   time.Duration
}

type timer struct {
	at   time.Duration
	fire func()
}

// world is the true state of one group in one run.
type world struct {
	schedule
	*universe
	member

	kubernetes
	clusters []*cluster
	standIns []*standIn
	// Until these moments, the gateway and the coordinators fail or answer slowly.
	gatewayDown, gatewayRefuses, trinoDown, slowAnswers time.Duration

	replicas   [2]*replica
	traps      []trap
	drains     int
	faultsOver bool

	judge   judge
	reached counts
	// trace is nil unless the run is to be read.
	trace *strings.Builder
}

// fault is a broken promise. Its kind names the promise.
type fault struct{ kind, text string }

// run plays a schedule to its end, or to its first fault.
func run(s schedule, reached counts, trace *strings.Builder) *fault {
	w := newUniverse(s, reached, trace).worlds[0]
	w.runFor(time.Second)
	for _, step := range s.Steps {
		if step.Wait > 0 {
			w.runFor(step.Wait.duration())
		}
		if w := w.worlds[step.Group%len(w.worlds)]; w.fault == nil {
			w.tellStep(step)
			w.judge.lastStep = w.now
			actionNamed(step.Do).do(w, step)
		}
	}
	w.converge()
	w.eachReplica((*replica).kill)
	return w.fault
}

func (u *universe) eachReplica(visit func(*replica)) {
	for _, w := range u.worlds {
		for _, r := range w.replicas {
			visit(r)
		}
	}
}

func (w *world) moment() moment {
	w.tick++
	return moment{tick: w.tick, at: w.now}
}

func (w *world) after(d time.Duration, fire func()) {
	at := w.now + d
	i := len(w.timers)
	for i > 0 && w.timers[i-1].at > at {
		i--
	}
	w.timers = slices.Insert(w.timers, i, timer{at: at, fire: fire})
}

func (w *world) runFor(d time.Duration) {
	end := w.now + d
	for w.advance(end) {
	}
	w.now = end
}

// advance jumps to the next timer or pass, and reports false if there is none by end.
func (w *world) advance(end time.Duration) bool {
	r := w.replicas[0]
	w.eachReplica(func(other *replica) {
		if other.nextPass() < r.nextPass() {
			r = other
		}
	})
	switch pass := max(w.now, r.nextPass()); {
	case w.fault != nil:
		return false
	case len(w.timers) > 0 && w.timers[0].at <= min(pass, end):
		next := w.timers[0]
		w.now, w.timers = next.at, w.timers[1:]
		next.fire()
	case pass <= end:
		w.now = pass
		r.pass()
	default:
		return false
	}
	for _, each := range w.worlds {
		each.judge.watchOutage()
	}
	return true
}

func (w *world) fail(kind, format string, args ...any) {
	if w.fault == nil {
		w.tellFleet()
		w.fault = &fault{kind: kind, text: fmt.Sprintf(format, args...)}
	}
}

func keyOf(name string) model.Key { return model.Key{Namespace: namespace, Name: name} }
