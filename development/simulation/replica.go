package simulation

import (
	"context"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

const (
	interval = 5 * time.Second
	lease    = 15 * time.Second
	// maxBurst is more passes in one instant than any progress needs. The real loop brakes there.
	maxBurst = 50
)

// replica is one process of the daemon.
type replica struct {
	caches
	index       int
	skew, looks time.Duration
	rules       rules
	config      *config.Config
	// away is until when it is crashed or frozen.
	away  time.Duration
	tasks []*task
	// podHook answers for every new pod.
	podHook *task
	// term is nil unless it believes that it leads.
	term *term
}

// term is one stretch of leading, with the timers and readings that go with it.
type term struct {
	group   *controller.Group
	servers *servers
	// task is that of every pass in turn.
	task    *task
	running bool
	due     time.Duration
	// rests is until when no change wakes it, and pause how long that last was.
	rests, pause time.Duration
	// quiet grows while nothing happens, which skips the passes that would find nothing.
	quiet time.Duration
	last  time.Duration
	// burst counts the passes of this instant.
	burst int
	plan  *plan.Plan
	// said is the last of its reasons in the story.
	said string
}

func newReplica(w *world, index int) *replica {
	r := &replica{caches: caches{world: w}, index: index, skew: time.Duration(index) * w.Fleet.Skew.duration()}
	r.load(w.Rules)
	r.catchUp()
	r.podHook = r.newTask("webhook")
	return r
}

// clock never says the same twice, since the daemon orders its readings by it.
func (r *replica) clock() time.Time {
	r.looks++
	return epoch.Add(r.world.now + r.skew + r.looks)
}

func (r *replica) other() *replica { return r.world.replicas[1-r.index] }
func (r *replica) present() bool   { return r.world.now >= r.away }

func (r *replica) load(rules rules) {
	if r.rules, r.config = rules, rules.config(); !rules.Trino {
		r.world.judge.checksEnd()
	}
	r.world.judge.lastStep = r.world.now
	r.wake()
}

// lead starts or ends a term. A pass under way goes on, as one that has missed its cancellation would.
func (r *replica) lead(leads bool) {
	if leads == (r.term != nil) {
		return
	}
	r.world.logf("replica %d %s", r.index, either(leads, "leads", "no longer leads"))
	if r.term = nil; leads {
		t := r.newTask("replica")
		r.term = &term{task: t, servers: &servers{task: t}, due: r.world.now, quiet: interval}
		reach := controller.World{Config: func() *config.Config { return r.config }, Observer: t.observer, Ledger: t.ledger, Storage: t, Backup: t, Standbys: t, Sharing: t.sharing()}
		if r.world.Rules.DryRuns {
			reach.TryDelete = t.tryDelete
		}
		r.term.group = controller.NewGroup(group, reach, r.term.servers)
	}
}

func (r *replica) wake() {
	if r.term != nil {
		r.term.due, r.term.quiet = min(r.term.due, r.world.now), interval
	}
}

func (r *replica) nextPass() time.Duration {
	if r.term == nil || r.term.running {
		return never
	}
	return max(r.term.due, r.term.rests, r.away)
}

// pass stands in for controller.Loop.
func (r *replica) pass() {
	w, term := r.world, r.term
	if term.burst++; term.last != w.now {
		term.last, term.burst = w.now, 0
	} else if term.burst > maxBurst {
		w.fail("spin", "replica %d makes pass after pass without waiting", r.index)
	}
	if w.now >= r.stuck {
		term.servers.poll()
	}
	term.running, term.due = true, never
	w.reached["pass"]++
	ledgers := len(w.ledgers)
	term.task.run(func() {
		result := term.group.Pass(context.Background())
		term.tell(result)
		w.reached.pass(result)
		term.running, term.plan = false, result.Plan
		switch wake := result.Plan.Wake; {
		case result.Rest:
			term.rest(len(w.ledgers) > ledgers)
		case result.Err != nil:
			term.due = w.now + time.Second
		case result.Acted:
			term.due = w.now
		case !wake.IsZero():
			term.due = min(term.due, w.now+max(0, wake.Sub(r.clock())+time.Millisecond).Truncate(time.Millisecond))
		}
		term.due, term.quiet = min(term.due, w.now+term.quiet), min(4*term.quiet, time.Hour)
		for _, c := range w.clusters {
			if result.Err == nil && !term.task.delayed && term.task.began.tick > c.catalog.edited.tick && r.version(kindConfigMaps) == len(w.configMaps.versions)-1 && w.now >= max(c.catalog.unreadable, c.catalog.missing) && !w.damaged {
				c.catalog.seen = term.task.began.tick
			}
		}
		if result.Err == nil && !term.task.delayed && r.fresh() {
			w.judge.leaderSawAll()
		}
	})
}

// rest is the loop's pause after passes that had no effect. Only a cache that lags or a second leader can excuse those,
// and no cache excuses writing the ledger back and forth. While the cause lasts, ever more of them are skipped.
func (t *term) rest(wrote bool) {
	w, r := t.task.world, t.task.replica
	if (r.fresh() || wrote) && r.other().term == nil && !t.task.delayed {
		w.fail("spin", "replica %d makes pass after pass to no effect", r.index)
	}
	if t.pause *= 2; w.now > t.rests+time.Second || t.pause == 0 {
		t.pause = time.Second
	}
	t.rests = w.now + min(t.pause, time.Minute)
	t.due, t.pause = t.rests, min(t.pause, time.Minute)
}

// absent takes a replica away. If that outlasts its lease, the other takes over, and it finds out a moment too late.
func (r *replica) absent(d time.Duration) {
	w := r.world
	r.catchUp()
	r.away = max(r.away, w.now+d)
	if r.term == nil || d <= lease {
		return
	}
	w.after(lease, func() {
		if r.term != nil && !w.faultsOver {
			r.other().lead(true)
		}
	})
	w.after(d+2*time.Second, func() { r.lead(r.term != nil && r.other().term == nil) })
}

func (r *replica) crash(d time.Duration) {
	r.absent(d)
	r.kill()
	r.lag, r.stuck = [kinds]time.Duration{}, 0
	if r.term != nil {
		r.lead(false)
		r.lead(true)
	}
}

// freeze leaves the caches behind for a moment after the thaw.
func (r *replica) freeze(d time.Duration) {
	r.absent(d)
	r.stuck = r.away + time.Second
	r.world.after(r.stuck-r.world.now, r.wake)
}

func (r *replica) kill() {
	for _, t := range slices.Clone(r.tasks) {
		if t.dead, t.failed = true, true; t.suspended {
			t.resume()
		}
	}
}

// task is one thread of a replica: a term's passes, or one request to the webhook.
type task struct {
	world    *world
	replica  *replica
	name     string
	observer *observe.Observer
	ledger   *ledger.Ledger
	*sight

	dead, suspended bool
	yield           func(struct{}) bool
	next            func() (struct{}, bool)
}

func (r *replica) newTask(name string) *task {
	t := &task{world: r.world, replica: r, name: name}
	options := observe.Options{Cache: t, API: t, Now: r.clock}
	if !r.world.Fleet.NoWebhook {
		options.Standbys = t
	}
	t.observer = observe.New(options)
	t.ledger = ledger.New(ledger.Options{Observer: t.observer, Writer: t, Now: r.clock})
	return t
}

func (t *task) String() string { return fmt.Sprintf("%s %d", t.name, t.replica.index) }

// run pays for a coroutine only where a trap could suspend it.
func (t *task) run(work func()) {
	w, r := t.world, t.replica
	t.sight = &sight{of: t, began: w.moment(), rules: r.rules}
	t.list(w)
	r.tasks = append(r.tasks, t)
	guarded := func() {
		defer func() {
			r.tasks = slices.DeleteFunc(r.tasks, func(other *task) bool { return other == t })
			if cause := recover(); cause != nil {
				w.fail("panic", "%v\n%s", cause, debug.Stack())
			}
		}()
		work()
	}
	if !slices.ContainsFunc(w.traps, func(trap trap) bool { return trap.mishap == stalls || trap.mishap == freezes }) {
		guarded()
		return
	}
	t.next, _ = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		guarded()
	})
	t.next()
}

func (t *task) suspend(d time.Duration) {
	t.suspended, t.delayed = true, true
	// A pass gives up on a read that is held up time after time.
	if t.holdups++; t.holdups > 3 {
		t.failed = true
	}
	t.world.after(d, t.resume)
	t.yield(struct{}{})
}

func (t *task) resume() {
	switch w := t.world; {
	case !t.suspended:
	case !t.dead && !t.replica.present():
		w.after(t.replica.away-w.now, t.resume)
	default:
		w.logf("%s goes on", t)
		t.suspended = false
		t.next()
	}
}
