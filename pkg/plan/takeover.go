package plan

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// This file has a standby's coordinator take the place of the cluster's own, where there is no gateway. It lends the
// cluster its workers until the real ones have followed.

// adoptionPatience is how long a successor may share its Services with a coordinator that the ReplicaSet prefers.
const adoptionPatience = 10 * time.Second

// successorOf returns the set whose pod a standby can take over from, or nil. Only a ReplicaSet adopts a pod of any name.
func (p *planner) successorOf(c *Cluster) *Set {
	i := slices.IndexFunc(c.Sets, func(s *Set) bool { return s.Role == model.Coordinator && s.Replicas > 0 })
	if i < 0 || p.standbyOf(c) == nil || p.snap.Rules.Trino.Gateway != nil || c.Sets[i].Kind() != model.KindDeployment {
		return nil
	}
	return c.Sets[i]
}

// handsOver reports a cluster whose coordinator, should it have to restart, is going to get a successor.
func (p *planner) handsOver(c *Cluster) bool {
	without := func(sb model.Standby) bool { return sb.Cluster == c.Key && sb.Outcome == model.Unable }
	return p.successorOf(c) != nil && p.ledger.Turn(c.Key) == nil && !slices.ContainsFunc(p.ledger.Standbys, without)
}

// takeOver says what the handover waits for. It is none where the cluster must take an ordinary turn.
func (p *planner) takeOver(c *Cluster, j job, v versions) model.Reason {
	sb, no := p.want(c, model.UseTakeOver, v)
	if sb == nil {
		return no
	}
	handing := model.Because(model.CodeStandby, "handing cluster %s over to its new coordinator", c.Name)
	if sb.Step == model.StandbyServes {
		return handing
	}
	if no := p.unstaffed(c, sb); !no.None() {
		return no
	}
	look, busy := p.trino.Lull(c.Cluster, p.snap.Readings.StandbyTries[sb.ID].At, sb.Since)
	//guard:handover-asks-the-rule
	if no := p.fleet.Ask(j.request(safety.Serving)).Or(p.trino.Drained(j.set.Set, j.pod)); !no.None() {
		return no
	}
	//guard:handover-waits-for-users
	if !busy.None() {
		return busy
	}
	if no := p.prepareFor(j); !no.None() || !j.set.Workload.Makes(v[j.set.Name].Revision) || !p.listed(c) {
		return no.Or(handing)
	}
	sb.Replaces, p.ledger.Last = j.pod.UID, j.cause
	p.fleet.Reserve(j.set.Set, j.pod.Ordinal)
	head := p.headOf(sb)
	p.writeFor(sb, model.StandbyWrite{
		Action: model.StandbyHandOver, Pod: head, Set: j.set.Set, Replaces: model.Restart{Set: j.set.Set, Pod: j.pod, Cause: j.cause}, Look: look,
	}, "have pod %s take over from %s", head.Name, j.pod.Name)
	return handing
}

// endTakeOver sees to the coordinator first. Until that is settled, a late handover may yet need the workers.
func (p *planner) endTakeOver(c *Cluster, sb *model.Standby) model.Reason {
	if head := p.headOf(sb); head != nil {
		p.settleSuccessor(c, sb, head)
		return model.Reason{}
	}
	if c != nil && sb.Sets == nil && sb.Coordinator == "" {
		// The ledger had lost it, so only a coordinator can tell whose workers these are.
		var waiting model.Reason
		if sb.Coordinator, waiting = p.trino.Borrower(c.Cluster, p.snap.Standbys.Of(sb.ID)); !waiting.None() {
			return waiting
		}
	}
	atWork := c != nil && p.snap.Contacts(c.Cluster) && c.hasCoordinator(sb.Coordinator)
	//guard:lent-workers-stay
	if atWork && sb.Step == model.StandbyServes && (p.workersFollow(c) || !p.trino.KeepsAWorker(p.fleet, c.Cluster)) {
		return model.Because(model.CodeStandby, "the workers of a standby serve cluster %s until its own have joined", c.Name)
	}
	if c != nil && !p.listed(c) {
		return model.Reason{}
	}
	var no model.Reason
	p.moveStandby(sb, model.StandbyLeaves)
	for _, pod := range p.snap.Standbys.Of(sb.ID) {
		//guard:lent-worker-goes-gently
		if atWork && pod.Hook != "" && pod.Ready && !pod.Terminating {
			if no = p.trino.Quiet(c.Cluster, sb.Since); !no.None() {
				continue
			}
		}
		p.drop(sb, pod, atWork)
	}
	return no
}

func (p *planner) settleSuccessor(c *Cluster, sb *model.Standby, head *model.StandbyPod) {
	rival := c != nil && c.hasPod(func(s *Set, pod *model.Pod) bool { return s.Role == model.Coordinator && pod.UID != head.UID })
	switch {
	case !head.Joined:
		p.drop(sb, head, false)
	case c != nil && !p.listed(c):
	case head.OwnerUID != "" && !rival:
		p.writeFor(sb, model.StandbyWrite{Action: model.StandbyUnlabel, Pod: head}, "leave pod %s to its ReplicaSet", head.Name)
	// Its ReplicaSet has gone. Two coordinators behind one Service would each fail the other's queries.
	case head.OwnerUID == "" && (rival || c == nil) && p.timers.Lasted(timer.Unadopted.Of(head.UID), adoptionPatience):
		p.drop(sb, head, true)
	}
}

// workersFollow reports a cluster whose workers are about to be restarted, or are on their way back.
func (p *planner) workersFollow(c *Cluster) bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool {
		held := reasons.Is(s.gate.Code, reasons.Long|reasons.GivesWay)
		return s.Role == model.Worker && (s.rolls() && !held || !p.inFlightOf(s, renews).None() && !p.phase(c).is(setAside))
	})
}
