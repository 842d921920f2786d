package turn

import (
	"maps"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// hookPatience is how long the kubelet and a hook may take to ask for a worker's shutdown.
const hookPatience = 15 * time.Second

// TrackShutdowns judges preStop hooks by how their workers stop. A FailedPreStopHook Event says nothing: every good
// shutdown leaves one, as the waiting hook dies with Java.
func (p *Planner) TrackShutdowns(ledger *model.Ledger) {
	failed := map[model.Key]model.FailedShutdown{}
	for _, cluster := range p.snap.Clusters {
		for _, set := range cluster.Sets {
			if known, ok := ledger.FailedShutdowns[set.Key]; ok {
				failed[set.Key] = known
			}
		}
		if !p.snap.Contacts(cluster) {
			continue
		}
		blamed := map[model.Key]model.FailedShutdown{}
		for set, pod := range workerPods(cluster) {
			if !pod.Terminating || pod.Hook != "" {
				continue
			}
			known := failed[set.Key]
			switch fault, disproves := p.shutdown(set, pod); {
			case fault != "" && pod.UID == known.UID:
				// What went wrong first is the cause: a worker that stays ACTIVE is killed in the end.
				blamed[set.Key] = known
			case fault != "" && blamed[set.Key].Fault == "":
				blamed[set.Key] = model.FailedShutdown{Fault: fault, UID: pod.UID, Revision: pod.Revision}
			case disproves == known.Fault:
				delete(failed, set.Key)
			}
		}
		maps.Copy(failed, blamed)
	}
	ledger.FailedShutdowns = failed
}

// shutdown says which fault a terminating worker shows, or else which it shows its hook not to have.
func (p *Planner) shutdown(set *model.Set, pod *model.Pod) (fault, disproves model.HookFault) {
	switch {
	case pod.Exit == model.ExitBySignal:
		return model.HookCutShort, ""
	case pod.Exit == model.ExitByItself:
		return "", model.HookCutShort
	// A Trino that is starting calls itself ACTIVE too.
	case !pod.Ready:
		return "", ""
	}
	since := p.timers.Since(timer.Terminating.Of(pod.UID))
	report := p.snap.Readings.Coordinators[pod.UID]
	every := 2 * closely
	if report.Stopping.Value {
		every = once
	} else if report.Stopping.Err != "" || report.Stopping.At.After(since.Add(hookPatience)) {
		every = loosely
	}
	switch stopping := p.askCoordinator(coordinator{set, pod.Name, pod}, model.TopicStopping, every, time.Time{}).Stopping; {
	case stopping.Good() && stopping.Value:
		return "", model.HookIgnored
	//guard:terminating-yet-active
	case stopping.Good() && stopping.At.After(since.Add(hookPatience)):
		return model.HookIgnored, ""
	}
	return "", ""
}

// Doomed names a terminating worker that goes on taking tasks, and will be killed within idleTimeout.
func (p *Planner) Doomed(ledger *model.Ledger, cluster *model.Cluster) model.Reason {
	if len(ledger.FailedShutdowns) == 0 || !p.snap.Contacts(cluster) {
		return model.Reason{}
	}
	drain := p.snap.RulesOf(cluster.Key).Trino.IdleTimeout
	for set, pod := range workerPods(cluster) {
		working := pod.Terminating && pod.Ready && ledger.FailedShutdowns[set.Key].Fault == model.HookIgnored
		if working && p.timers.Reached(pod.GraceEnds.Add(-drain)) && !p.timers.Reached(pod.GraceEnds) {
			return model.Because(model.CodeWorkerDraining, "cluster %s stays out of the gateway until worker %s, which does not shut down, is killed", cluster.Name, pod.Name)
		}
	}
	return model.Reason{}
}

// HookWarning says why the next workers of a set would fail their tasks as they stop.
func HookWarning(ledger *model.Ledger, set *model.Set) model.Reason {
	const effect = ", so its workers restart only out of the gateway or at a quiet moment, and a scale-down fails their queries"
	switch failed := ledger.FailedShutdowns[set.Key]; {
	case set.Role != model.Worker:
	case set.Template.Hook != "":
		return model.Because(model.CodeNoPreStop, "%s "+set.Template.Hook.Describe()+effect, set.Name)
	// A newer template may be the fix.
	case failed.Fault != "" && failed.Revision == set.Revision:
		return model.Because(model.CodePreStopFailed, "%s "+failed.Fault.Describe()+effect, set.Name)
	}
	return model.Reason{}
}
