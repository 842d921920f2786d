package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// standbyPatience lets an autoscaler bring a node, or a gateway check a backend.
const standbyPatience = 5 * time.Minute

func (p *planner) standbyPatience(c *Cluster) time.Duration {
	return min(standbyPatience, p.snap.RulesOf(c.Key).ProgressDeadline)
}

// trackStandbys follows their pods, and judges those that are starting. It leaves a failure to the cluster's attempt.
func (p *planner) trackStandbys() {
	p.adoptStrays()
	for i := range p.ledger.Standbys {
		sb := &p.ledger.Standbys[i]
		c, head := p.cluster(sb.Cluster), p.headOf(sb)
		switch {
		// A handover that was under way may have come before the standby's removal.
		case head != nil && head.Joined:
			p.moveStandby(sb, model.StandbyServes)
		case !unused(sb):
		// Its workers know its coordinator by address, so the next standby starts afresh.
		case c == nil || !p.snap.Contacts(c.Cluster) || sb.Coordinator != "" && (head == nil || head.UID != sb.Coordinator || head.Ended):
			p.moveStandby(sb, model.StandbyLeaves)
		default:
			if head != nil {
				sb.Coordinator = head.UID
			}
			p.judgeStandby(c, sb)
		}
	}
}

func (p *planner) judgeStandby(c *Cluster, sb *model.Standby) {
	shadow := p.trino.Shadow(c.Cluster, sb)
	if sb.Step == model.StandbyReady {
		if !p.trino.Staffed(shadow) && p.timers.Lasted(timer.Unstaffed.Of(sb.ID), p.snap.Config.RepairAfter) {
			p.moveStandby(sb, model.StandbyLeaves)
		}
		return
	}
	// Only a release on trial can be refused.
	onTrial := c.attempt().Forward() && !c.course.Waived() && runs(sb, c.attempt().Wanted.Sets) && !runs(sb, c.course.Good.Sets)
	found := p.standbyStarts(c, sb, shadow)
	if found.Outcome == model.Passed && !c.course.Waived() {
		found = p.standbyWorks(c, sb, shadow, onTrial)
	}
	switch found.Outcome {
	case model.Passed:
		sb.Outcome = model.Passed
		p.moveStandby(sb, model.StandbyReady)
	case model.Pending:
		c.standbyChecks = model.Because(model.CodeStandby, "checking the standby of cluster %s", c.Name).With("%s", found.Waiting.Text)
	case model.Failed:
		//guard:standby-refuses
		if found.Why = brief("on a standby, " + found.Why); onTrial {
			c.standbyFailed, c.standbyRan = found, sb.Sets
			return
		}
		fallthrough
	default:
		p.doWithout(sb, found.Why)
	}
}

func pending(waiting model.Reason) release.Result {
	return release.Result{Outcome: model.Pending, Waiting: waiting}
}

func unable(why string) release.Result { return release.Result{Outcome: model.Unable, Why: why} }

// standbyStarts passes once its coordinator counts its workers. What may be the standby's own trouble is Unable.
func (p *planner) standbyStarts(c *Cluster, sb *model.Standby, shadow *model.Cluster) release.Result {
	last, found := p.snap.Readings.StandbyTries[sb.ID], release.Result{Outcome: model.Passed}
	for _, set := range shadow.Sets {
		for i, pod := range set.Slots {
			lasted := func(d time.Duration) bool { return p.timers.Lasted(timer.NotStarted.Of(sb.ID, set.Names[i]), d) }
			switch deadline := p.snap.RulesOf(c.Key).ProgressDeadline; {
			case pod == nil && last.Err != "" && (last.Refused || lasted(p.standbyPatience(c))):
				return unable(last.Err)
			case pod == nil:
			case pod.Ready:
				if !slices.Contains(sb.Started, pod.Name) {
					sb.Started = append(slices.Clip(sb.Started), pod.Name)
				}
				continue
			// That may be its node's doing, so another standby is tried.
			case pod.Failure == "" && slices.Contains(sb.Started, pod.Name):
				if lasted(p.snap.Config.RepairAfter) {
					p.moveStandby(sb, model.StandbyLeaves)
				}
			case pod.Unschedulable:
				if lasted(p.standbyPatience(c)) {
					return unable("no node has room for pod " + pod.Name)
				}
			default:
				if why := p.failsToStart(pod, deadline); why != "" {
					found = failed(model.CheckStart, why)
					found.Set = set.Name
					return found
				}
			}
			found = pending(model.Because(model.CodeStandby, "waiting for pod %s to be Ready", set.Names[i]))
		}
	}
	switch {
	case found.Outcome == model.Pending || p.trino.Staffed(shadow):
		return found
	case p.timers.Lasted(timer.Unstaffed.Of(sb.ID), p.snap.Config.RepairAfter):
		return unable(p.trino.Unlisted(shadow).Or(model.Because(model.CodeNotCounted, "its coordinator counts none of its workers")).Text)
	}
	p.trino.Watch(shadow)
	return pending(model.Because(model.CodeNotCounted, "waiting for its coordinator to count its workers"))
}

// standbyWorks runs the checks that need no user. The cluster itself is the peer that they compare with.
func (p *planner) standbyWorks(c *Cluster, sb *model.Standby, shadow *model.Cluster, onTrial bool) release.Result {
	since, exam := p.timers.Since(timer.StandbyCheck.Of(p.trino.Run(shadow))), p.exam(c)
	if onTrial {
		exam.Release = c.attempt().Wanted.ID
	}
	if p.snap.RulesOf(c.Key).Trino.Hook != nil {
		if found := p.callHook(shadow, exam, since); found.Outcome != model.Passed {
			return awaited(found)
		}
	}
	if no := p.trino.Probe(shadow, since, "has a standby, and"); no.Code == model.CodeProbeFailed {
		return p.standbyFailsProbe(c, sb, shadow, no)
	} else if !no.None() {
		return pending(no)
	}
	if !onTrial || !p.trino.Serves(c.Cluster) || !p.trino.HadWorkers(c.Cluster) {
		return release.Result{Outcome: model.Passed}
	}
	if found := p.standbyHasCatalogs(c, shadow, since); found.Outcome != model.Passed || p.snap.RulesOf(c.Key).Trino.Rehearse == nil {
		return found
	}
	switch found := p.trino.Rehearse(shadow, c.Cluster, exam, rehearsalEvery, since); {
	//guard:standby-is-rehearsed
	case found.Value.Outcome == model.Failed:
		return failed(model.CheckRehearsal, found.Value.Note)
	case found.At.IsZero() || found.Err != "" && !p.timers.Reached(since.Add(p.standbyPatience(c))):
		return pending(model.Because(model.CodeJudging, "rehearsing users' queries"))
	}
	// What could not be judged here is judged on the cluster itself.
	return release.Result{Outcome: model.Passed}
}

// awaited has a hook without a verdict keep the standby waiting, as it would the cluster.
func awaited(found release.Result) release.Result {
	if found.Outcome == model.Failed {
		return found
	}
	return pending(found.Waiting)
}

func (p *planner) standbyFailsProbe(c *Cluster, sb *model.Standby, shadow *model.Cluster, no model.Reason) release.Result {
	end := p.timers.Since(timer.ProbeFailing.Of(sb.ID)).Add(min(probeGraceInTurn, p.snap.Config.RepairAfter))
	if !p.timers.Reached(end) || p.trino.Probe(shadow, end, "").Code != model.CodeProbeFailed {
		return pending(no)
	}
	switch passed, waiting := p.trino.Passes(c.Cluster, end); {
	case !waiting.None():
		return pending(waiting)
	// A lagging cache may show a coordinator that has been replaced.
	case !passed && !p.listed(c):
		return pending(no)
	//guard:standby-fails-alone
	case !passed:
		return unable("the probe fails on it, and on the cluster too")
	}
	return probeFailure(no)
}

// standbyHasCatalogs keeps those that live only in the coordinator's memory from going with it.
func (p *planner) standbyHasCatalogs(c *Cluster, shadow *model.Cluster, since time.Time) release.Result {
	passed, listing := release.Result{Outcome: model.Passed}, model.Because(model.CodeJudging, "comparing its catalogs with the cluster's")
	// Whether users miss a catalog that a release may have meant to remove is for the rehearsal to say.
	if slices.ContainsFunc(c.attempt().Wanted.Changes, release.Configures) {
		return passed
	}
	own := p.askCatalogs(c, true, catalogsEvery, since)
	if own.At.IsZero() {
		return pending(listing)
	}
	names := slices.Concat(own.Value.Catalogs, own.Value.Hidden)
	found := p.trino.Examine(shadow, model.TopicCatalogs, model.Exam{Cluster: c.Key, Catalogs: names}, catalogsEvery, own.At)
	switch gone := release.Without(names, slices.Concat(found.Value.Catalogs, found.Value.Hidden)); {
	case found.At.IsZero():
		return pending(listing)
	//guard:standby-keeps-catalogs
	case found.Good() && len(gone) > 0:
		return failed(model.CheckCatalogs, "the coordinator lacks these catalogs: "+strings.Join(gone, ", "))
	}
	return passed
}
