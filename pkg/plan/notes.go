package plan

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

const (
	// noteRefresh is the least time between two writes of a waiting note.
	noteRefresh = 10 * time.Second
	// noteLapse outlasts noteRefresh and two of a drain's retries.
	noteLapse = 25 * time.Second
	// turnNoteLapse is for a pod that needs a turn, whose cluster has left the gateway for nothing if the caller is late.
	turnNoteLapse = 65 * time.Second
	// pauseGrowth allows for a caller that doubles its pauses, with jitter.
	pauseGrowth = 4
	// slowestRetry is the longest pause that is waited for. Controllers commonly back off to 1,000 s.
	slowestRetry = 20 * time.Minute
	// slowestWorkerRetry is shorter, since the room that is kept for a worker holds up every rollout.
	slowestWorkerRetry = 90 * time.Second
)

// lapseNotes drops the notes of evictions that are over, and sets aside those whose caller is late.
func (p *planner) lapseNotes() {
	all := slices.Concat(p.ledger.Evictions, p.ledger.Lapsed)
	waiting := len(p.ledger.Evictions)
	p.ledger.Evictions, p.ledger.Lapsed = nil, nil
	for i, note := range all {
		set, ordinal := p.snap.Slot(note.Pod)
		if set == nil {
			continue
		}
		switch pod := set.At(ordinal); {
		case pod == nil || pod.UID != note.UID || pod.Terminating:
		case i < waiting && !p.timers.Lasted(noteWritten(note), patience(p.snap, set, pod, note)):
			p.ledger.Evictions = append(p.ledger.Evictions, note)
		case !p.timers.Lasted(noteWritten(note), slowestRetry):
			note.Why = ""
			p.ledger.Lapsed = append(p.ledger.Lapsed, note)
		}
	}
}

func noteWritten(note model.RefusedEviction) timer.Key {
	return timer.EvictionNoted.Of(note.UID, note.Last.String())
}

// patience is how long a note keeps its room, or its cluster's turn, without a retry.
func patience(snap *model.Snapshot, set *model.Set, pod *model.Pod, note model.RefusedEviction) time.Duration {
	usual, longest := noteLapse, slowestWorkerRetry
	// Only a note that waits for a turn has a Why.
	if note.Why != "" || snap.Contacts(set.Cluster) && (set.Role == model.Coordinator || set.Cluster.Replicas(model.Worker) == 1 || snap.HookFault(set, pod) != "") {
		usual, longest = turnNoteLapse, slowestRetry
	}
	//guard:slow-evictor=true
	if note.Pause == 0 {
		return usual
	}
	return min(pauseGrowth*note.Pause, longest)
}

// lastNote returns what is known of earlier attempts to evict a pod, or nil.
func lastNote(ledger *model.Ledger, pod *model.Pod) *model.RefusedEviction {
	for _, notes := range [][]model.RefusedEviction{ledger.Evictions, ledger.Lapsed} {
		if i := slices.IndexFunc(notes, func(note model.RefusedEviction) bool { return note.UID == pod.UID }); i >= 0 {
			return &notes[i]
		}
	}
	return nil
}

// goesOn reports an attempt that comes about when the caller of a note was expected. A later one may be somebody
// else's, who has not waited for maxWait.
func goesOn(snap *model.Snapshot, note *model.RefusedEviction) bool {
	return note != nil && recent(snap, note.Last, min(max(pauseGrowth*note.Pause, slowestWorkerRetry), slowestRetry))
}

// NoteRefusals writes or refreshes the waiting notes of pods whose evictions were refused.
func NoteRefusals(snap *model.Snapshot, refused []Eviction) model.Change {
	ledger := snap.Ledger.Clone()
	for _, request := range refused {
		set, ordinal := snap.Slot(request.Pod)
		if set == nil || set.At(ordinal) == nil || !snap.Unknown.None() {
			continue
		}
		pod := set.At(ordinal)
		// A late note would start a turn, and maxWait, for a successor that nobody has asked to evict.
		if request.isForAnother(pod) {
			continue
		}
		if hold := ledger.Hold(set.Pod(ordinal)); !pod.Terminating && (hold == nil || hold.UID != pod.UID) {
			noteAttempt(snap, &ledger, request.Pod, pod)
		}
	}
	return model.Change{Ledger: ledger}
}

func noteAttempt(snap *model.Snapshot, ledger *model.Ledger, key model.Key, pod *model.Pod) {
	next := model.RefusedEviction{Pod: key, UID: pod.UID, First: snap.Now, Last: snap.Now}
	if last := lastNote(ledger, pod); last != nil {
		if last == ledger.Eviction(key) && recent(snap, last.Last, noteRefresh) {
			return
		}
		//guard:max-wait-goes-on
		if goesOn(snap, last) {
			next.First, next.Why = last.First, last.Why
		}
		if pause := snap.Now.Sub(last.Last); pause >= 2*noteRefresh && pause < slowestRetry {
			next.Pause = pause.Round(time.Second)
		}
	}
	ledger.Lapsed = slices.DeleteFunc(ledger.Lapsed, func(note model.RefusedEviction) bool { return note.Pod == key })
	if waiting := ledger.Eviction(key); waiting != nil {
		*waiting = next
	} else if len(ledger.Evictions) < maxNotes {
		ledger.Evictions = append(ledger.Evictions, next)
		ledger.Lapsed = ledger.Lapsed[:min(len(ledger.Lapsed), maxNotes-len(ledger.Evictions))]
	}
}

// callerLead is how far the clock of the replica that answers a pod's eviction runs ahead of ours.
// It would take a word that is dated by our own clock for stale.
func (p *planner) callerLead(pod *model.Pod) time.Duration {
	for _, note := range p.ledger.Evictions {
		if note.UID == pod.UID {
			return min(max(note.Last.Sub(p.timers.Since(noteWritten(note))), 0), timer.Skew)
		}
	}
	return 0
}
