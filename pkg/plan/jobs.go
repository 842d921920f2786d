package plan

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// unsentPatience lets the cache show a delete that was sent, before it is taken for lost.
const unsentPatience = time.Second

// job is a pod that is to be disrupted.
type job struct {
	set   *Set
	pod   *model.Pod
	cause model.Cause
	// unsent means that it has its hold already.
	unsent bool
	// renews means that it is to come back on its set's target, and not just on its pin.
	renews bool
}

// key names its slot.
func (j job) key() model.Key { return j.set.Pod(j.pod.Ordinal) }

func (j job) request(standing safety.Standing) safety.Request {
	return safety.Request{Set: j.set.Set, Ordinal: j.pod.Ordinal, Eviction: j.cause == model.CauseEviction, Standing: standing}
}

func outdatedJobs(s *Set) []job {
	jobs := make([]job, len(s.due))
	for i, pod := range s.due {
		jobs[i] = job{set: s, pod: pod, cause: model.CauseRollout, renews: true}
	}
	return jobs
}

// requestedJobs lists the up pods that a label or a resize asks for. It lists none while they must wait, and says why on the set.
func (p *planner) requestedJobs(s *Set) []job {
	var jobs []job
	add := func(ordinal int, cause model.Cause) {
		if _, down := p.fleet.Slot(s.Set, ordinal); !down {
			jobs = append(jobs, job{set: s, pod: s.At(ordinal), cause: cause})
		}
	}
	for _, ordinal := range slices.Backward(s.Requested) {
		add(ordinal, model.CauseLabel)
	}
	for _, ordinal := range p.resized[s.Key] {
		if !slices.Contains(s.Requested, ordinal) {
			add(ordinal, model.CauseResize)
		}
	}
	if len(jobs) == 0 {
		return nil
	}
	pods := make([]*model.Pod, len(jobs))
	for i, j := range jobs {
		pods[i] = j.pod
	}
	no := p.firstShut(requests, s, pods).Reason
	// A turn that is not for a rollout restarts no outdated pod, so there is none to wait behind.
	t := p.ledger.Turn(s.cluster.Key)
	if !s.Observed() {
		no = no.Or(s.cluster.unsettled)
	} else if s.rolls() && (t == nil || t.Cause == model.CauseRollout) && !reasons.Is(p.firstShut(rollouts, s, s.due).Code, reasons.Long) {
		return nil // The outdated pods go first, and have a reason of their own.
	}
	if s.Reason = s.Reason.Or(no); !no.None() {
		return nil
	}
	return jobs
}

// unsentJobs lists the held pods whose delete was lost. A hold of the loop is never withdrawn, only finished.
func (p *planner) unsentJobs(s *Set) []job {
	var jobs []job
	for _, down := range slices.Backward(p.fleet.Down(s.Set)) {
		if !down.Held || p.taken[s.Pod(down.Ordinal)] {
			continue
		}
		//guard:finish-holds
		if pod := s.At(down.Ordinal); p.unsent(s.Set, down.Ordinal) && p.lost(pod) {
			jobs = append(jobs, job{set: s, pod: pod, cause: p.ledger.Hold(s.Pod(down.Ordinal)).Cause, unsent: true})
		}
	}
	return jobs
}

// fleetFor returns the fleet that a job is judged against. The world may have moved since an unsent hold was
// granted, so it asks the rule again; all such holds are lifted for that, or two of them could block each other.
func (p *planner) fleetFor(j job) *safety.Fleet {
	if j.unsent {
		return p.withoutUnsent()
	}
	// A cluster that runs no query may be why another cannot leave the gateway to finish its hold. It has nothing to
	// lose by going first.
	c := j.set.cluster
	stuck := func(hold model.Hold) bool {
		set, ordinal := p.snap.Slot(hold.Pod)
		return set != nil && set.Cluster != c.Cluster && p.ledger.Stall(set.Cluster.Key) != nil && p.unsent(set, ordinal)
	}
	//guard:lost-delete-holds-no-useless-cluster
	if len(p.ledger.Stalls) > 0 && slices.ContainsFunc(p.ledger.Holds, stuck) && p.useless(c) {
		return p.lifting(func(cluster *model.Cluster) bool { return cluster != c.Cluster && p.ledger.Stall(cluster.Key) != nil })
	}
	return p.fleet
}

// ask puts a job to the rule.
func (p *planner) ask(j job, standing safety.Standing) model.Reason {
	if j.cause == model.CauseRepair && !j.unsent {
		return p.askRepair(j)
	}
	if !j.unsent {
		return p.fleetFor(j).Ask(j.request(standing))
	}
	//guard:finish-asks-again
	if no := p.withoutUnsent().Ask(j.request(standing)); !no.None() {
		return no
	}
	return model.Reason{}
}

// withoutUnsent is the fleet with the held pods up that are still serving because their delete was lost.
func (p *planner) withoutUnsent() *safety.Fleet {
	return p.lifting(func(*model.Cluster) bool { return true })
}

func (p *planner) lifting(in func(*model.Cluster) bool) *safety.Fleet {
	return p.fleet.Suppose(func(set *model.Set, down safety.Down) bool {
		key := set.Pod(down.Ordinal)
		return down.Held && in(set.Cluster) && !p.taken[key] && p.unsent(set, down.Ordinal) && p.fresh(key) && set.Up(set.At(down.Ordinal), p.snap.Now)
	})
}

// afterwards is the fleet once the disruptions under way are over.
func (p *planner) afterwards() *safety.Fleet {
	return p.fleet.Suppose(func(set *model.Set, down safety.Down) bool {
		return down.Held && p.ledger.Stall(set.Cluster.Key) == nil
	})
}

// wave restarts jobs in order until one is refused. confirm has the last word on each that the rule allows.
func (p *planner) wave(jobs []job, standing safety.Standing, confirm func(job) model.Reason) model.Reason {
	for i, j := range jobs {
		no := p.ask(j, standing)
		// Only the rule's no is waited for. What else stops a wave ends with the next answer.
		if i == 0 && reasons.Is(no.Code, reasons.Brief) && p.afterwards().Ask(j.request(standing)).None() {
			p.reserve(j)
		}
		if no.None() && confirm != nil {
			no = confirm(j)
		}
		if no.None() {
			no = p.restart(j, false)
		}
		if !no.None() {
			return no
		}
	}
	return model.Reason{}
}

// reserve keeps those who come later in this plan from taking the room that a job waits for.
func (p *planner) reserve(j job) {
	p.fleet.Reserve(j.set.Set, j.pod.Ordinal)
	p.reservations++
	evictions := len(p.ledger.Evictions) > 0 || slices.ContainsFunc(p.ledger.Holds, func(h model.Hold) bool { return h.Cause == model.CauseEviction })
	if evictions && !p.evictionsServed && p.ledger.Reserved == (model.Key{}) {
		p.ledger.Reserved = j.key()
	}
}

// steadyReservation keeps the stored one until it has been out of date for a moment. A lagging cache and a live read
// could otherwise change it back and forth.
func (p *planner) steadyReservation() {
	stored := p.snap.Ledger.Reserved
	if stored != p.ledger.Reserved && stored != (model.Key{}) && len(p.Restarts) == 0 && !p.timers.Lasted(timer.Unreserved.Of(stored.String()), time.Second) {
		p.ledger.Reserved = stored
	}
}

// restart holds a pod that the rule has allowed, and adds its delete to the plan.
func (p *planner) restart(j job, excused bool) model.Reason {
	// A revision is fixed at birth, but a label can be taken off and a broken pod can recover.
	// The first of a wave is read in any case, so that a lagging cache cannot start one for pods that are long gone.
	first := !slices.ContainsFunc(p.Restarts, func(r model.Restart) bool { return r.Set == j.set.Set && r.Cause == j.cause })
	if (j.cause != model.CauseRollout || j.unsent || first) && !p.fresh(j.key()) {
		return model.Because(model.CodeRestarting, "reading pod %s before its restart", j.pod.Name)
	}
	if j.cause == model.CauseRollout && first && !p.needsListed(j.set) {
		return model.Because(model.CodeRestarting, "reading the sets that go before %s", j.set.Name)
	}
	if j.cause == model.CauseResize && !j.unsent && p.snap.Fresh != nil && !p.snap.Storage.Fresh {
		return model.Because(model.CodeRestarting, "reading the claims of pod %s before its restart", j.pod.Name)
	}
	//guard:prepare-first
	if no := p.prepareFor(j); !no.None() {
		return no
	}
	next := j.set.NewHold(j.pod, j.cause, p.snap.Now)
	next.Excused = excused
	if no := hold(p.ledger, j.pod.Ordinal, next); !no.None() {
		return no
	}
	p.fleet.Take(j.set.Set, j.pod.Ordinal)
	p.taken[j.key()] = true
	p.Restarts = append(p.Restarts, model.Restart{Set: j.set.Set, Pod: j.pod, Cause: j.cause})
	if j.cause == model.CauseRepair {
		return model.Reason{}
	}
	p.ledger.Last = j.cause
	if t := p.ledger.Turn(j.set.cluster.Key); t != nil {
		t.Restarted = true
	}
	return model.Reason{}
}

// inFlight names a held pod of the cluster, among the holds that count.
func (p *planner) inFlight(c *Cluster, counts func(*model.Hold) bool) model.Reason {
	for _, s := range c.Sets {
		if no := p.inFlightOf(s, counts); !no.None() {
			return no
		}
	}
	return model.Reason{}
}

func (p *planner) inFlightOf(s *Set, counts func(*model.Hold) bool) model.Reason {
	for _, down := range slices.Backward(p.fleet.Down(s.Set)) {
		if key := s.Pod(down.Ordinal); down.Held && counts(p.ledger.Hold(key)) {
			return p.fleet.Await(s.Set, down.Ordinal, model.CodeRestarting, "it is restarting")
		}
	}
	return model.Reason{}
}
