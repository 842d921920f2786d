package plan

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

const (
	// evictionRefresh is the least time between two writes of a waiting record.
	evictionRefresh = 10 * time.Second
	// retryLapse outlasts evictionRefresh and two of a drain's retries.
	retryLapse = 25 * time.Second
	// turnLapse is for a pod that needs a turn, whose cluster has left the gateway for nothing if the caller is late.
	turnLapse = 65 * time.Second
	// pauseGrowth allows for a caller that doubles its pauses, with jitter.
	pauseGrowth = 4
	// slowestRetry is the longest pause that is waited for. Controllers commonly back off to 1,000 s.
	slowestRetry = 20 * time.Minute
	// slowestWorkerRetry is shorter, since the room that is kept for a worker holds up every rollout.
	slowestWorkerRetry = 90 * time.Second
)

// lapseEvictions drops the records of evictions that are over, and sets aside those whose caller is late.
func (p *planner) lapseEvictions() {
	all := slices.Concat(p.ledger.Evictions, p.ledger.Lapsed)
	waiting := len(p.ledger.Evictions)
	p.ledger.Evictions, p.ledger.Lapsed = nil, nil
	for i, asked := range all {
		set, ordinal := p.snap.Slot(asked.Pod)
		if set == nil {
			continue
		}
		switch pod := set.At(ordinal); {
		case pod == nil || pod.UID != asked.UID || pod.Terminating:
		case i < waiting && !p.timers.Lasted(recorded(asked), patience(p.snap, set, pod, asked)):
			p.ledger.Evictions = append(p.ledger.Evictions, asked)
		case !p.timers.Lasted(recorded(asked), slowestRetry):
			asked.Why = ""
			p.ledger.Lapsed = append(p.ledger.Lapsed, asked)
		}
	}
}

func recorded(asked model.RefusedEviction) timer.Key {
	return timer.EvictionRefused.Of(asked.UID, asked.Last.String())
}

// patience is how long a record keeps its room, or its cluster's turn, without a retry.
func patience(snap *model.Snapshot, set *model.Set, pod *model.Pod, asked model.RefusedEviction) time.Duration {
	usual, longest := retryLapse, slowestWorkerRetry
	// Only a record that waits for a turn has a Why.
	if asked.Why != "" || snap.Contacts(set.Cluster) && (set.Role == model.Coordinator || set.Cluster.Replicas(model.Worker) == 1 || snap.HookFault(set, pod) != "") {
		usual, longest = turnLapse, slowestRetry
	}
	//guard:slow-evictor=true
	if asked.Pause == 0 {
		return usual
	}
	return min(pauseGrowth*asked.Pause, longest)
}

// lastEviction returns what is known of earlier attempts to evict a pod, or nil.
func lastEviction(ledger *model.Ledger, pod *model.Pod) *model.RefusedEviction {
	for _, waiting := range [][]model.RefusedEviction{ledger.Evictions, ledger.Lapsed} {
		if i := slices.IndexFunc(waiting, func(asked model.RefusedEviction) bool { return asked.UID == pod.UID }); i >= 0 {
			return &waiting[i]
		}
	}
	return nil
}

// goesOn reports an attempt that comes about when the caller of a record was expected. A later one may be somebody
// else's, who has not waited for maxWait.
func goesOn(snap *model.Snapshot, asked *model.RefusedEviction) bool {
	return asked != nil && recent(snap, asked.Last, min(max(pauseGrowth*asked.Pause, slowestWorkerRetry), slowestRetry))
}

// RecordEvictions writes or refreshes the waiting records of pods whose evictions were refused.
func RecordEvictions(snap *model.Snapshot, refused []Eviction) model.Change {
	ledger := snap.Ledger.Clone()
	for _, request := range refused {
		if pod := standbyPod(snap, request.Pod); pod != nil {
			// The next one starts on another node.
			if sb := ledger.Standby(pod.ID); sb != nil && unused(sb) {
				sb.Step, sb.Since = model.StandbyLeaves, snap.Now
			}
			continue
		}
		set, ordinal := snap.Slot(request.Pod)
		if set == nil || set.At(ordinal) == nil || !snap.Unknown.None() {
			continue
		}
		pod := set.At(ordinal)
		// A late record would start a turn, and maxWait, for a successor that nobody has asked to evict.
		if request.isForAnother(pod) {
			continue
		}
		if hold := ledger.Hold(set.Pod(ordinal)); !pod.Terminating && (hold == nil || hold.UID != pod.UID) {
			recordAttempt(snap, &ledger, request.Pod, pod)
		}
	}
	return model.Change{Ledger: ledger}
}

func recordAttempt(snap *model.Snapshot, ledger *model.Ledger, key model.Key, pod *model.Pod) {
	next := model.RefusedEviction{Pod: key, UID: pod.UID, First: snap.Now, Last: snap.Now}
	if last := lastEviction(ledger, pod); last != nil {
		if last == ledger.Eviction(key) && recent(snap, last.Last, evictionRefresh) {
			return
		}
		//guard:max-wait-goes-on
		if goesOn(snap, last) {
			next.First, next.Why = last.First, last.Why
		}
		if pause := snap.Now.Sub(last.Last); pause >= 2*evictionRefresh && pause < slowestRetry {
			next.Pause = pause.Round(time.Second)
		}
	}
	ledger.Lapsed = slices.DeleteFunc(ledger.Lapsed, func(asked model.RefusedEviction) bool { return asked.Pod == key })
	if waiting := ledger.Eviction(key); waiting != nil {
		*waiting = next
	} else if len(ledger.Evictions) < maxRefused {
		ledger.Evictions = append(ledger.Evictions, next)
		ledger.Lapsed = ledger.Lapsed[:min(len(ledger.Lapsed), maxRefused-len(ledger.Evictions))]
	}
}

// callerLead is how far the clock of the replica that answers a pod's eviction runs ahead of ours.
// It would take a word that is dated by our own clock for stale.
func (p *planner) callerLead(pod *model.Pod) time.Duration {
	for _, asked := range p.ledger.Evictions {
		if asked.UID == pod.UID {
			return min(max(asked.Last.Sub(p.timers.Since(recorded(asked))), 0), timer.Skew)
		}
	}
	return 0
}
