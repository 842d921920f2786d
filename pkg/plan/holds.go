package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/holdstate"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

const (
	// evictionRetries is how long an eviction's hold admits the same eviction again.
	evictionRetries = 30 * time.Second
	// evictionLapse outlasts evictionRetries and the API server's own time limit for the last of them.
	evictionLapse = 2 * time.Minute

	// These two keep a ledger within a ConfigMap's 1 MiB, even with the longest names.
	maxHolds   = 2000
	maxRefused = 500
)

// gonePod stands for the UID of a pod that was deleted long ago.
const gonePod = "gone"

func (p *planner) endHolds() {
	var kept []model.Hold
	for _, hold := range p.ledger.Holds {
		pod := p.snap.Held[hold.Pod]
		switch {
		case !p.over(hold) || !p.fresh(hold.Pod):
			kept = append(kept, hold)
		case hold.Rollout && holdstate.Of(&hold, pod) == holdstate.Admitted:
			// An eviction has lapsed, and hands the slot back to the rollout that took it down.
			kept = append(kept, model.Hold{Pod: hold.Pod, Set: hold.Set, UID: gonePod, Cause: model.CauseRollout, At: hold.At, First: hold.First, Rollout: true})
		}
	}
	p.ledger.Holds = kept
}

func (p *planner) over(hold model.Hold) bool {
	pod := p.snap.Held[hold.Pod]
	set, ordinal := p.snap.Slot(hold.Pod)
	switch state := holdstate.Of(&hold, pod); {
	case state == holdstate.Unsent:
		// The loop's hold stays even if its slot has gone: a frozen replica may still send its delete.
		return p.withdrawn(hold)
	case state == holdstate.Admitted:
		//guard:eviction-lapse=true
		return p.timers.Lasted(timer.EvictionAdmitted.Of(hold.UID, hold.At.String()), evictionLapse)
	case set == nil || hold.Excused:
		return true
	case state == holdstate.Terminating:
		return false
	}
	expired := !hold.Rollout && p.timers.Lasted(timer.HeldPodGone.Of(hold.UID), p.snap.RulesOf(set.Cluster.Key).ProgressDeadline)
	pod = set.At(ordinal)
	// Waiting for the set's status to agree saves a refusal, and a second live read, for the next pod.
	return expired || set.Up(pod, p.snap.Now) && p.serves(set, pod) && set.Unseen == 0
}

// serves reports whether a new pod that is up does its share of the work.
func (p *planner) serves(set *model.Set, pod *model.Pod) bool {
	if set.Role != model.Worker || !p.snap.Contacts(set.Cluster) {
		return true
	}
	// Workers of another version than their coordinator stay inactive; the turn verifies them all at its end.
	if t := p.ledger.Turn(set.Cluster.Key); t != nil && turn.Parked(p.snap, t).None() {
		return true
	}
	// Where either of them has a newer template, the hold would only keep that fix away.
	mendable := coordinatorOutdated(set.Cluster) || set.OnDelete && set.Observed() && set.Outdated(pod)
	return p.trino.Counts(set.Cluster, pod) || mendable && p.trino.Overdue(pod)
}

func coordinatorOutdated(cluster *model.Cluster) bool {
	return slices.ContainsFunc(cluster.Sets, func(set *model.Set) bool {
		return set.Role == model.Coordinator && set.OnDelete && slices.ContainsFunc(set.Slots, set.Outdated)
	})
}

// unsent reports a pod that the loop has held and that is still there.
func (p *planner) unsent(set *model.Set, ordinal int) bool {
	return holdstate.At(p.ledger, set, ordinal) == holdstate.Unsent
}

// lost reports an unsent delete that has had the time to show in the cache.
func (p *planner) lost(pod *model.Pod) bool {
	return p.timers.Lasted(timer.DeleteUnsent.Of(pod.UID), unsentPatience)
}

// hold records a disruption in the ledger. A slot has one hold: a newer pod's replaces the last.
func hold(ledger *model.Ledger, ordinal int, next model.Hold) model.Reason {
	next.Rollout = next.Rollout || next.Cause == model.CauseRollout
	switch old := ledger.Hold(next.Pod); {
	case old == nil && len(ledger.Holds) >= maxHolds:
		return model.Because(model.CodeLedgerFull, "%d pods are restarting, which is all that the ledger can record; waiting for pod %s", maxHolds, ledger.Holds[0].Pod.Name)
	case old == nil:
		ledger.Holds = append(ledger.Holds, next)
	case old.UID != next.UID || old.Cause == model.CauseEviction:
		if next.Rollout = next.Rollout || old.Rollout; next.Set != "" {
			next.First = old.Since()
		}
		*old = next
	}
	set := next.Owner()
	if scale := ledger.Scales[set]; slices.Contains(scale.Added, ordinal) && !next.Excused {
		scale.Added = slices.DeleteFunc(slices.Clone(scale.Added), func(added int) bool { return added == ordinal })
		ledger.Scales[set] = scale
	}
	ledger.Evictions = slices.DeleteFunc(ledger.Evictions, func(asked model.RefusedEviction) bool { return asked.Pod == next.Pod || asked.UID == next.UID })
	return model.Reason{}
}

func (p *planner) trackScaling() {
	trackScaling(p.snap, p.ledger)
	if len(p.ledger.Scales) > len(p.snap.Sets) {
		maps.DeleteFunc(p.ledger.Scales, func(key model.Key, _ model.Scale) bool { return p.snap.Set(key) == nil })
	}
}

// trackScaling notes the slots that scaling has added, until each has had a Ready pod. By another clock, that may be up already.
func trackScaling(snap *model.Snapshot, ledger *model.Ledger) {
	if ledger.Scales == nil {
		ledger.Scales = make(map[model.Key]model.Scale, len(snap.Sets))
	}
	for _, set := range snap.Sets {
		old, known := ledger.Scales[set.Key]
		scale := model.Scale{Start: set.Start, End: set.Start + set.Replicas}
		if known && (len(old.Added) > 0 || scale.Start < old.Start || scale.End > old.End) {
			for ordinal := scale.Start; ordinal < scale.End; ordinal++ {
				_, added := slices.BinarySearch(old.Added, ordinal)
				if pod := set.At(ordinal); (added || ordinal < old.Start || ordinal >= old.End) && (pod == nil || !pod.Ready || pod.Terminating) {
					scale.Added = append(scale.Added, ordinal)
				}
			}
		}
		ledger.Scales[set.Key] = scale
	}
}
