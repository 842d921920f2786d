package plan

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// standbyLinger keeps a standby through a moment in which its cluster's restart is not asked for.
const standbyLinger = 30 * time.Second

// adoptStrays takes the standbys into the ledger that only their pods or backends tell of. Users may be on them.
func (p *planner) adoptStrays() {
	adopt := func(id string, cluster model.Key, use model.StandbyUse) {
		if p.ledger.Standby(id) == nil {
			p.ledger.Standbys = append(p.ledger.Standbys, model.Standby{ID: id, Cluster: cluster, Use: use, Step: model.StandbyServes, Since: p.snap.Now})
		}
	}
	for _, pod := range p.snap.Standbys.Pods {
		//guard:stray-standby-is-removed
		if !pod.Terminating {
			adopt(pod.ID, pod.Cluster, pod.Use)
		}
	}
	for id, cluster := range p.trino.StandIns() {
		adopt(id, cluster.Key, model.UseStandIn)
	}
}

// tendStandbys comes after all that may want one. It makes their pods, and removes those that have done their work.
func (p *planner) tendStandbys() {
	var kept []model.Standby
	for i := range p.ledger.Standbys {
		sb := &p.ledger.Standbys[i]
		c := p.cluster(sb.Cluster)
		if p.tend(c, sb) {
			kept = append(kept, *sb)
		}
		if sb.Outcome == model.Unable && c != nil {
			p.warn(c.lastSet(), model.Because(model.CodeNoStandby, "cluster %s restarts without a standby: %s", c.Name, sb.Why))
		}
	}
	p.ledger.Standbys = kept
	for _, c := range p.Clusters {
		c.HandsOver = p.handsOver(c)
	}
}

// tend reports whether the standby stays in the ledger.
func (p *planner) tend(c *Cluster, sb *model.Standby) bool {
	if unused(sb) {
		proved := sb.Use == model.UseProve && sb.Step == model.StandbyReady
		refused := c.standbyFailed.Outcome != "" && c.course.Refused() != nil
		if !proved && !refused && !p.outlived(c, sb) {
			p.makePods(c, sb)
			c.standby = c.standby.Or(c.standbyChecks).Or(starting(c))
			return true
		}
		p.moveStandby(sb, model.StandbyLeaves)
	}
	var waiting model.Reason
	switch sb.Use {
	case model.UseTakeOver:
		waiting = p.endTakeOver(c, sb)
	case model.UseStandIn:
		waiting = p.endStandIn(c, sb)
	default:
		p.dropAll(sb)
	}
	backends, _ := p.trino.BackendsOf(sb)
	if !waiting.None() || len(backends) > 0 || slices.ContainsFunc(p.snap.Standbys.Of(sb.ID), func(pod *model.StandbyPod) bool { return !pod.Terminating }) {
		waiting = waiting.Or(model.Because(model.CodeStandby, "removing the standby of cluster %s", sb.Cluster.Name).With("%s", p.snap.Readings.StandbyTries[sb.ID].Err))
		if c == nil {
			p.Reason = p.Reason.Or(waiting)
		} else {
			c.standby = c.standby.Or(waiting)
		}
		return true
	}
	// What it has shown counts for as long as the restart that it was made for is to come.
	return p.justGivenUp(sb) || c != nil && (sb.Outcome == model.Unable || sb.Outcome == model.Passed && sb.Use == model.UseProve) && !p.obsolete(c, sb)
}

// obsolete reports a standby of a cluster that has nothing to restart, or is to come back on something else.
func (p *planner) obsolete(c *Cluster, sb *model.Standby) bool {
	if c.superseded || !c.Observed() {
		return false
	}
	evicts := slices.ContainsFunc(p.ledger.Evictions, func(asked model.RefusedEviction) bool {
		set, _ := p.snap.Slot(asked.Pod)
		return set.Cluster == c.Cluster
	})
	renews := slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Old > 0 })
	asks := evicts || slices.ContainsFunc(c.Sets, func(s *Set) bool { return len(s.Requested)+len(p.resized[s.Key]) > 0 })
	return (!renews || !runs(sb, c.targets())) && (!asks || !runs(sb, c.present()))
}

// outlived also reports one whose restart is held up for another cause. Its room is better used meanwhile.
func (p *planner) outlived(c *Cluster, sb *model.Standby) bool {
	// A lagging cache may hide the label that it was made for.
	return !p.wanted[sb.ID] && (p.obsolete(c, sb) || p.timers.Lasted(timer.Unwanted.Of(sb.ID), standbyLinger)) && p.listed(c)
}

func (p *planner) dropAll(sb *model.Standby) {
	for _, pod := range p.snap.Standbys.Of(sb.ID) {
		p.drop(sb, pod, false)
	}
}

func (p *planner) drop(sb *model.Standby, pod *model.StandbyPod, graceful bool) {
	if !pod.Terminating {
		p.writeFor(sb, model.StandbyWrite{Action: model.StandbyDrop, Pod: pod, Graceful: graceful}, "remove pod %s of the standby", pod.Name)
	}
}

// evictStandby leaves the pod to the loop, whose delete cannot cross a handover.
func evictStandby(snap *model.Snapshot, request Eviction) (_ Answer, isStandby bool) {
	pod := standbyPod(snap, request.Pod)
	if pod == nil {
		return Answer{}, false
	}
	sb := snap.Ledger.Standby(pod.ID)
	no := model.Because(model.CodeStandby, "pod %s belongs to a standby of cluster %s, which the daemon removes once no user needs it", pod.Name, pod.Cluster.Name)
	answer := Answer{Reason: no, Refused: request}
	if cluster := snap.Cluster(pod.Cluster); cluster != nil {
		answer.Set, answer.Record = cluster.Sets[len(cluster.Sets)-1], !request.DryRun && sb != nil && unused(sb)
	}
	return answer, true
}

// standbyPod finds one that could be at work.
func standbyPod(snap *model.Snapshot, key model.Key) *model.StandbyPod {
	if i := slices.IndexFunc(snap.Standbys.Pods, func(pod *model.StandbyPod) bool { return pod.Key() == key && !pod.Terminating && !pod.Ended }); i >= 0 {
		return snap.Standbys.Pods[i]
	}
	return nil
}

func unused(sb *model.Standby) bool {
	return sb.Step == model.StandbyStarts || sb.Step == model.StandbyReady
}
