package plan

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

// Eviction is a request to evict a pod.
type Eviction struct {
	Pod model.Key
	// UID is the caller's precondition, if it sent one.
	UID    string
	DryRun bool
}

func (e Eviction) isForAnother(pod *model.Pod) bool { return e.UID != "" && e.UID != pod.UID }

// Answer is the answer to an Eviction.
type Answer struct {
	// Reason is none where the eviction may go ahead.
	Reason model.Reason
	// Set is nil where the pod has no slot in the group.
	Set *model.Set
	// Held means that this request took a new hold. Overdue is the refusal that maxWait has overruled.
	Held    bool
	Overdue model.Reason
	// Record asks for RecordEvictions to be called with Refused, away from the request.
	Record  bool
	Refused Eviction
}

// Evictions decides requests in order; each that is allowed counts against the next.
// Only a no may be given from a cached snapshot. A yes holds once the Change from a live one is stored.
func Evictions(snap *model.Snapshot, requests []Eviction) (model.Change, []Answer) {
	return evictions(snap, turn.New(snap, nil), requests)
}

// EvictionQuestions lists what Evictions wants to find among the snapshot's readings. Without any, it goes by Kubernetes alone.
func EvictionQuestions(snap *model.Snapshot, requests []Eviction) []model.Question {
	trino := turn.New(snap, nil)
	evictions(snap, trino, requests)
	return trino.Questions
}

func evictions(snap *model.Snapshot, trino *turn.Planner, requests []Eviction) (model.Change, []Answer) {
	change := model.Change{Ledger: snap.Ledger.Clone()}
	ledger := &change.Ledger
	trackScaling(snap, ledger)
	fleet := safety.Assess(snap, ledger)
	verdicts := make([]Answer, len(requests))
	held := false
	for i, request := range requests {
		change.Confirm = append(change.Confirm, request.Pod)
		verdicts[i] = evict(snap, ledger, fleet, trino, request)
		held = held || verdicts[i].Held
	}
	if !held {
		change.Ledger = snap.Ledger
	}
	return change, verdicts
}

func evict(snap *model.Snapshot, ledger *model.Ledger, fleet *safety.Fleet, trino *turn.Planner, request Eviction) Answer {
	set, ordinal := snap.Slot(request.Pod)
	verdict := Answer{Set: set, Reason: snap.Unknown}
	if !snap.Unknown.None() {
		return verdict
	}
	if answer, isStandby := evictStandby(snap, request); isStandby {
		return answer
	}
	if set == nil {
		return withoutSlot(snap, request.Pod)
	}
	if slices.Contains(set.Unowned, ordinal) {
		verdict.Reason = model.Because(model.CodePodDown, "waiting for %s to adopt pod %s, which it does not own; if it never will, delete the pod", set.Name, request.Pod.Name)
		return verdict
	}
	pod := set.At(ordinal)
	if pod != nil && pod.Name != request.Pod.Name {
		return verdict // The slot only bears the name of a pod that has gone.
	}
	// With another pod's UID, the API server itself will turn the request down.
	if pod == nil || pod.Terminating || request.isForAnother(pod) {
		return verdict
	}
	req := safety.Request{Set: set, Ordinal: ordinal, Eviction: true}
	byTurn, no := trino.Removal(fleet, ledger, req)
	if !pod.Ready && !byTurn && no.None() {
		verdict.Held = !request.DryRun && (!snap.Broken(pod) || trino.Active(set.Cluster, pod)) && holdUnready(snap, ledger, fleet, set, pod)
		return verdict
	}
	if old := ledger.Hold(set.Pod(ordinal)); old != nil && old.UID == pod.UID {
		verdict.Reason = heldAlready(snap, old)
		return verdict
	}

	asked := lastEviction(ledger, pod)
	if !goesOn(snap, asked) {
		asked = nil
	}
	if byTurn {
		no = untilDrained(snap, ledger, fleet, req, asked)
	} else {
		no = no.Or(askInService(snap, ledger, fleet, req))
	}
	if maxWait := snap.RulesOf(set.Cluster.Key).Evictions.MaxWait; !no.None() && maxWait > 0 && asked != nil && snap.Now.Sub(asked.First) >= maxWait {
		verdict.Overdue, no = no, model.Reason{}
	}
	if no.None() && !request.DryRun {
		no = hold(ledger, ordinal, set.NewHold(pod, model.CauseEviction, snap.Now))
		if verdict.Held = no.None(); verdict.Held {
			fleet.Take(set, ordinal)
			ledger.Last = model.CauseEviction
			if t := ledger.Turn(set.Cluster.Key); t != nil && (byTurn || set.Role == model.Coordinator) {
				t.Restarted, t.Cleared = true, time.Time{}
			}
		}
	}
	verdict.Reason, verdict.Refused = no, Eviction{Pod: request.Pod, UID: pod.UID}
	verdict.Record = !no.None() && !request.DryRun && (asked == nil || !recent(snap, asked.Last, evictionRefresh))
	return verdict
}

// withoutSlot lets a stranger go. A set's spare pod may be counted at any moment, and no hold could record its eviction.
func withoutSlot(snap *model.Snapshot, key model.Key) Answer {
	for _, set := range snap.Sets {
		spare := func(pod *model.Pod) bool { return pod.Name == key.Name && !snap.Broken(pod) }
		//guard:spare-pod
		if set.Namespace == key.Namespace && slices.ContainsFunc(set.Surplus, spare) {
			return Answer{Set: set, Reason: model.Because(model.CodeRestarting, "pod %s replaces one that has not gone yet, or %s is scaling down", key.Name, set.Name)}
		}
	}
	return Answer{}
}

// holdUnready keeps the slot of a pod down that is starting or at work, though its eviction needs no room. Should the pod turn
// Ready first, the API server retries its delete without asking again, and others must not count on that pod.
func holdUnready(snap *model.Snapshot, ledger *model.Ledger, fleet *safety.Fleet, set *model.Set, pod *model.Pod) bool {
	key := set.Pod(pod.Ordinal)
	down, _ := fleet.Slot(set, pod.Ordinal)
	switch old := ledger.Hold(key); {
	case old == nil || old.UID != pod.UID:
	case old.Cause != model.CauseEviction || recent(snap, old.At, evictionRetries):
		return false
	default:
		// An earlier eviction's hold could lapse before this one is carried out.
		down.Excused = old.Excused
	}
	next := set.NewHold(pod, model.CauseEviction, snap.Now)
	if next.Excused = down.Excused; !hold(ledger, pod.Ordinal, next).None() {
		return false
	}
	fleet.Take(set, pod.Ordinal)
	return true
}

func recent(snap *model.Snapshot, at time.Time, life time.Duration) bool {
	age := snap.Now.Sub(at)
	return age > -timer.Skew && age < life
}

// heldAlready admits the retries of an eviction for a while, without renewing its hold.
func heldAlready(snap *model.Snapshot, hold *model.Hold) model.Reason {
	switch {
	case hold.Cause != model.CauseEviction:
		return model.Because(model.CodeRestarting, "pod %s is about to be restarted anyway", hold.Pod.Name)
		//guard:eviction-retries=true
	case recent(snap, hold.At, evictionRetries):
		return model.Reason{}
	}
	return model.Because(model.CodeEvictionHeld, "an earlier eviction of pod %s was allowed but did not happen; the pod counts as down for up to %s more", hold.Pod.Name, evictionLapse)
}

// askInService leaves the room that the loop has reserved.
func askInService(snap *model.Snapshot, ledger *model.Ledger, fleet *safety.Fleet, req safety.Request) model.Reason {
	if next, ordinal := snap.Slot(ledger.Reserved); next != nil && (next != req.Set || ordinal != req.Ordinal) {
		fleet = fleet.Suppose(func(*model.Set, safety.Down) bool { return false })
		fleet.Reserve(next, ordinal)
	}
	return fleet.Ask(req)
}

// untilDrained refuses until the leader has found the pod's cluster out of the gateway and idle.
func untilDrained(snap *model.Snapshot, ledger *model.Ledger, fleet *safety.Fleet, req safety.Request, asked *model.RefusedEviction) model.Reason {
	if t := ledger.Turn(req.Set.Cluster.Key); t != nil {
		//guard:coordinator-eviction=true
		if t.Step == model.StepRestart && recent(snap, t.Cleared, model.ClearedLife) {
			req.Standing = standing(t)
			return fleet.Ask(req)
		}
	}
	format := "%s %s may go once cluster %s is out of the gateway and idle"
	if trino := snap.Rules.Trino; trino == nil || trino.Gateway == nil {
		format = "%s %s may go at a moment when cluster %s is idle"
	}
	no := model.Because(model.CodeTurn, format, req.Set.Role, req.Set.PodName(req.Ordinal), req.Set.Cluster.Name)
	if asked != nil {
		no.Detail = asked.Why
	}
	return no
}
