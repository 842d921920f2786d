package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/internal/timer"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// noteRefresh is the least time between two writes of a waiting note.
	noteRefresh = 10 * time.Second
	// noteLapse outlasts noteRefresh and two of a drain's retries.
	noteLapse = 25 * time.Second
	// turnNoteLapse is for a coordinator or a lone worker, whose cluster has left the gateway for nothing if the caller is late.
	turnNoteLapse = 65 * time.Second
	// slowestRetry is the longest pause between two attempts that still makes them one eviction.
	slowestRetry = 10 * time.Minute
	// slowestWorkerRetry is shorter, since the room that is kept for a worker holds up every rollout.
	slowestWorkerRetry = 90 * time.Second
)

// lapseNotes drops the notes of evictions that are over, or whose caller has given up.
func (p *planner) lapseNotes(seen model.Seen) {
	noted := map[string]bool{}
	p.ledger.Notes = slices.DeleteFunc(p.ledger.Notes, func(note model.Note) bool {
		set, ordinal := p.snap.Slot(note.Pod)
		if set == nil {
			return true
		}
		pod := set.At(ordinal)
		if pod == nil || pod.UID != note.UID || pod.Terminating {
			return true
		}
		noted[note.UID] = true
		return p.timers.Lasted(noteWritten(note), p.patience(set, note))
	})
	// Remember the notes that have gone, in case their callers were only slow.
	gone := timer.EvictionWanted.Subjects(seen)
	for uid := range gone {
		gone[uid] = p.snap.Now
	}
	maps.Copy(gone, timer.EvictionLapsed.Subjects(seen))
	for uid, since := range gone {
		if !noted[uid] && p.snap.Now.Sub(since) < slowestRetry {
			p.timers.Since(timer.EvictionLapsed.Of(uid))
		}
	}
}

func noteWritten(note model.Note) timer.Key {
	return timer.EvictionNoted.Of(note.UID, note.Last.String())
}

// patience is how long a note lasts without a retry. A caller that came back too late once is given that much longer.
func (p *planner) patience(set *model.Set, note model.Note) time.Duration {
	usual, longest := notePatience(p.snap, set)
	asked, lapsed := p.timers.Since(timer.EvictionWanted.Of(note.UID)), timer.EvictionLapsed.Of(note.UID)
	//guard:slow-evictor=true
	if !p.timers.Running(lapsed) {
		return usual
	}
	return min(usual+asked.Sub(p.timers.Since(lapsed))+noteLapse, longest)
}

func notePatience(snap *model.Snapshot, set *model.Set) (usual, longest time.Duration) {
	if snap.Contacts(set.Cluster) && (set.Role == model.Coordinator || set.Cluster.Replicas(model.Worker) == 1) {
		return turnNoteLapse, slowestRetry
	}
	return noteLapse, slowestWorkerRetry
}

// alive reports a note that the leader may still be keeping. Any older one has only outlived a leader that is away.
func alive(snap *model.Snapshot, set *model.Set, note *model.Note, pod *model.Pod) bool {
	_, longest := notePatience(snap, set)
	return note != nil && note.UID == pod.UID && recent(snap, note.Last, longest)
}

// callerLead is how far the clock of the replica that answers a pod's eviction runs ahead of ours.
// It would take a word that is dated by our own clock for stale.
func (p *planner) callerLead(pod *model.Pod) time.Duration {
	for _, note := range p.ledger.Notes {
		if note.UID == pod.UID {
			return min(max(note.Last.Sub(p.timers.Since(noteWritten(note))), 0), timer.Skew)
		}
	}
	return 0
}
