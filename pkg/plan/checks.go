package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

const (
	// A probe may fail this long before it refuses a release. A cold coordinator needs more, and has no users yet.
	probeGraceInTurn    = time.Minute
	probeGraceInService = 10 * time.Second

	// How often a check is run again.
	sampleEvery    = 5 * time.Minute
	rehearsalEvery = time.Minute
	canaryEvery    = 2 * time.Second
	promQLEvery    = 5 * time.Second
)

// judge moves a cluster's verdict on by what the checks have found.
func (p *planner) judge(c *Cluster) {
	v, t := c.verdict, p.ledger.Turn(c.Key)
	switch {
	case c.superseded:
		// Its last release is still unproven. One that never settles loses its place, as it does in the queue.
		if v.Open() && v.Restarted && p.checked(c) && !p.phase(c).is(setAside) && !p.restless(c) {
			c.checking = c.unsettled
		}
	case v.Refused() && p.pardoned(c):
		p.reopen(v)
		v.Bad = model.Refusal{}
	case v.Refused() && p.probeSeesOthers(c):
		p.reopen(v)
	case v.Refused():
		p.retryProbe(c)
	case !v.Open():
		if c.rolls() {
			// A restart's labels follow its annotation, and a pod that was down may come back outdated.
			v.Restarted, v.Waved, v.Sample = false, false, ""
			p.enter(v, model.VerdictPending)
		}
	case !p.checked(c) || !c.reached():
		// A pod that is being evicted is not due, yet it is still to get the release.
		//guard:held-pod-is-unjudged
		evicting := !p.inFlight(c, anyHold).None()
		if t == nil && !c.unsure && !evicting && !p.missed(c) && p.finished(c) {
			p.passed(c)
		}
	case v.State == model.VerdictCanary:
		p.canary(c)
	case c.tainted() || c.taintedByHeld():
	case c.betweenChecks():
		if t == nil {
			p.watch(c, p.began(c))
		}
	case t != nil:
		if t.Step == model.StepVerify && p.inTurn(c) {
			p.check(c, p.trino.Verify(p.fleet, c.Cluster), probeGraceInTurn)
		}
	// New workers may fail for want of a coordinator of their version, which gets its turn first.
	//guard:coordinator-before-verdict
	case coordinatorOutdated(c.Cluster):
	case v.Restarted && c.unrolled() && p.away(c).None() && !c.reachedWorkers():
		// Its first wave has been scaled away, so the next is the first. A lagging cache shows the same.
		for _, s := range c.Sets {
			//guard:wave-is-really-gone
			if len(s.due) > 0 && !p.fresh(s.Pod(s.due[0].Ordinal)) {
				c.checking = judging(c)
			}
		}
		v.Restarted = !c.checking.None()
	case p.finished(c) && !p.missed(c), v.Restarted && c.unrolled() && p.inFlight(c, renews).None():
		v.Restarted = true
		p.check(c, p.probeInService(c), probeGraceInService)
	}
}

// probeInService passes only with every pod back: the one that is away may be the only one with the release.
func (p *planner) probeInService(c *Cluster) model.Reason {
	//guard:probe-needs-every-pod
	if away := p.away(c); !away.None() {
		return p.trino.Probe(c.Cluster, p.began(c)).Or(away)
	}
	return p.trino.Probe(c.Cluster, p.timers.Since(stretch(timer.Whole, c.verdict)))
}

// away names a pod of the cluster that is restarting, down and not tolerated, or too new to be sent work.
func (p *planner) away(c *Cluster) model.Reason {
	no := p.inFlight(c, anyHold)
	for _, s := range c.Sets {
		no = no.Or(p.fleet.Blocker(s.Set, model.CodePodDown, "the release is checked with every pod up"))
	}
	//guard:probe-needs-counted-workers
	if no.None() && p.ledger.Turn(c.Key) == nil {
		return p.trino.Registering(c.Cluster)
	}
	return no
}

// checked reports a cluster whose release has checks to pass.
func (p *planner) checked(c *Cluster) bool {
	return c.verdict != nil && p.snap.Contacts(c.Cluster) && !c.verdict.Waived()
}

// betweenChecks reports a cluster whose first wave has passed, and whose last has yet to go.
func (c *Cluster) betweenChecks() bool { return c.verdict.Waved && c.unrolled() }

// tainted reports pods that still run an earlier release which fails, or has not proved good. A check now would blame their fix.
func (c *Cluster) tainted() bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool { return slices.ContainsFunc(s.due, s.taints) })
}

// taintedByHeld also counts the pods that are down by the rule and still at work, as after an eviction that came to nothing.
func (c *Cluster) taintedByHeld() bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool {
		return s.Old > len(s.due) && slices.ContainsFunc(s.Slots, func(pod *model.Pod) bool { return s.Outdated(pod) && pod.Ready && !pod.Terminating && s.taints(pod) })
	})
}

// taints is for an outdated pod.
func (s *Set) taints(pod *model.Pod) bool {
	v := s.cluster.verdict
	return v.FailedBefore || pod.Revision != v.Good[s.Name].Revision || v.Bad.Stands() && pod.Revision == s.Revision
}

func anyHold(*model.Hold) bool { return true }

func renews(hold *model.Hold) bool { return hold.Rollout || hold.Cause == model.CauseRepair }

// finished reports that every pod that counts has the release, and is up.
func (p *planner) finished(c *Cluster) bool {
	return !c.unrolled() && p.inFlight(c, renews).None() && !p.podsDown(c)
}

// podsDown leaves out the slots that were taken down on purpose.
func (p *planner) podsDown(c *Cluster) bool {
	for _, s := range c.Sets {
		for _, down := range p.fleet.Down(s.Set) {
			if !down.Held && !down.Excused {
				return true
			}
		}
	}
	return false
}

// missed reports a cluster that looks finished only because its last old worker or coordinator is down and tolerated.
func (p *planner) missed(c *Cluster) bool {
	if !p.checked(c) || !p.lacksRole(c) {
		return false
	}
	// Its pod may have gone already, and the next will have the release.
	//guard:release-awaits-its-pod
	toCome := slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.newer(c.verdict.Good) && p.roleIsDown(s) })
	return c.outdated() || toCome
}

// lacksRole reports a cluster without one worker or coordinator up, which `tolerateUnavailable` can hide.
func (p *planner) lacksRole(c *Cluster) bool { return slices.ContainsFunc(c.Sets, p.roleIsDown) }

func (p *planner) roleIsDown(s *Set) bool {
	return s.Replicas > 0 && p.fleet.Up(s.cluster.Cluster, s.Role) == 0
}

// downForLong reports a cluster that is set aside for its pods. That may be its own trouble, and is no verdict.
func (p *planner) downForLong(c *Cluster) bool {
	stall := p.ledger.Stall(c.Key)
	return stall != nil && len(stall.Pods) > 0
}

// stretch names the present state of a verdict in a timer.
func stretch(kind timer.Kind, v *model.Verdict) timer.Key {
	return kind.Of(v.Cluster.String(), v.Release, strconv.FormatInt(v.Since.UnixNano(), 10), string(v.State))
}

// began returns since when we have been checking without a break. Older answers do not count.
func (p *planner) began(c *Cluster) time.Time {
	return p.timers.Since(stretch(timer.Checking, c.verdict))
}

// check goes on from the probe, of which no is the result, to the rehearsal and the canary.
func (p *planner) check(c *Cluster, no model.Reason, grace time.Duration) {
	v, rules := c.verdict, p.snap.RulesOf(c.Key)
	overdue := p.timers.Reached(p.began(c).Add(rules.ProgressDeadline))
	if no.None() {
		no = p.rehearse(c)
	}
	switch {
	case v.Refused():
		return
	case no.None() && rules.Trino.Canary != nil:
		p.enter(v, model.VerdictCanary)
		p.canary(c)
		return
	case no.None():
		p.passed(c)
		return
	case p.downForLong(c):
		return
	case c.outdated() && p.phase(c).is(hasTurn):
		// Half a release proves nothing: the check may be failing for want of the other half.
		if !p.phase(c).is(setAside | pausedMidTurn) {
			c.checking = no
		}
		return
	}
	blamed := false
	if no.Code == model.CodeProbeFailed && !p.isolates(c.Key) && !p.lacksRole(c) {
		since := p.timers.Since(stretch(timer.ProbeFailing, v))
		//guard:probe-fails-alone=true
		if p.trino.FailsAlone(c.Cluster, since) {
			blamed = p.timers.Reached(since.Add(min(grace, p.snap.Config.RepairAfter)))
		}
	}
	// Pods that are down may be the cluster's own trouble, and one that has just come up needs a moment to be counted.
	whole := p.away(c).None() && !p.lacksRole(c) && p.timers.Lasted(stretch(timer.Whole, v), min(grace, rules.ProgressDeadline/2))
	//guard:failed-probe-is-bad
	if blamed || overdue && whole {
		_, cause, _ := strings.Cut(no.Text, "the probe fails")
		if no.Code == model.CodeProbeFailed {
			p.refuse(c, model.CheckProbe, "the probe fails"+cause)
		} else {
			p.refuse(c, model.CheckProbe, fmt.Sprintf("it was not verified within %s: %s", rules.ProgressDeadline, no))
		}
		return
	}
	c.checking = no
}

// probeSeesOthers reports a refusal that the probe can never take back, since pods of another bad release fail it too.
func (p *planner) probeSeesOthers(c *Cluster) bool {
	v := c.verdict
	if v.Failed != model.CheckProbe || !c.rolls() || !c.tainted() {
		return false
	}
	if v.Release != v.Bad.Release {
		return undoing(c, v) // A lagging cache hid a pod of the release that is being undone.
	}
	// Either such a pod was hidden too, or the owner has come back from its release. Then only a cluster that is out has nothing to lose.
	return v.Bad.Undo.IsZero() && c.hasUnproven() && (v.Since.Equal(v.Bad.Since) || c.reached() && p.phase(c).is(hasTurn))
}

// retryProbe takes back a refusal by the probe once that passes: what it lacked may have been outside the cluster.
func (p *planner) retryProbe(c *Cluster) {
	v, t := c.verdict, p.ledger.Turn(c.Key)
	if v.Failed != model.CheckProbe || !c.reached() || !p.snap.Contacts(c.Cluster) || !v.Bad.Undo.IsZero() && !onGoodTemplates(c, v) {
		return
	}
	switch {
	// Without workers it is verified with no probe, and an autoscaler takes those of a cluster that is out.
	//guard:no-pardon-without-workers
	case c.workerless():
		return
	// Half a release may never have all its workers counted.
	case (t == nil || c.unrolled()) && p.trino.Probe(c.Cluster, p.began(c)).None():
	case t != nil && t.Step == model.StepVerify && p.trino.Verify(p.fleet, c.Cluster).None():
	default:
		return
	}
	// A rehearsal that could not be run was put down to the probe too.
	if no := p.rehearse(c); no.None() && v.Failed == model.CheckProbe {
		if p.reopen(v); v.Bad.Release == v.Release {
			v.Bad = model.Refusal{}
		}
	}
}

func (p *planner) examine(c *Cluster, topic model.Topic, every time.Duration, since time.Time) model.Reading[model.Finding] {
	v := c.verdict
	return p.trino.Examine(c.Cluster, topic, model.Exam{Cluster: c.Key, Sample: v.Sample, Before: v.Before, Since: v.Since}, every, since)
}

// sample has a cluster's queries looked at before its release begins. One that cannot be asked still gets its fix.
func (p *planner) sample(c *Cluster) model.Reason {
	v, settings := c.verdict, p.snap.RulesOf(c.Key).Trino
	if !p.checked(c) || !v.Open() || settings.Rehearse == nil && settings.Canary == nil || !p.trino.Serves(c.Cluster) || c.workerless() {
		return model.Reason{}
	}
	starts := slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.rolls() && s.gate.None() })
	if !starts || v.Restarted || v.Bad.Stands() || v.Sample != "" && v.Sample != v.Release {
		return model.Reason{}
	}
	v.Sample = v.Release
	found := p.examine(c, model.TopicSample, sampleEvery, p.timers.Since(stretch(timer.Sampling, v)))
	if found.At.IsZero() {
		return model.Because(model.CodeTurn, "taking a sample of the queries of cluster %s", c.Name)
	}
	v.Before = found.Value.Tally
	return model.Reason{}
}

// baseline runs the probe before workers restart in service. If it fails already, their first wave cannot be judged by it.
func (p *planner) baseline(c *Cluster) model.Reason {
	v := c.verdict
	starts := slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.rolls() && s.gate.None() })
	if !starts || !p.checked(c) || !v.Open() || v.Restarted || c.reachedWorkers() || coordinatorRolls(c) || !v.FailedBefore && c.tainted() {
		return model.Reason{}
	}
	if c.reached() && slices.ContainsFunc(v.Changes, isImage) {
		return model.Reason{} // A coordinator of a new version sends the old workers nothing.
	}
	passed, waiting := p.trino.PassedBefore(c.Cluster, v.Release)
	if waiting.None() {
		//guard:failed-before
		v.FailedBefore = !passed
	}
	return waiting
}

func (c *Cluster) workerless() bool {
	return c.Cluster.Sets[0].Role == model.Worker && c.Replicas(model.Worker) == 0
}

func (p *planner) rehearse(c *Cluster) model.Reason {
	if p.snap.RulesOf(c.Key).Trino.Rehearse == nil {
		return model.Reason{}
	}
	if c.workerless() {
		p.record(c, model.CheckRehearsal, model.Finding{Blind: true, Note: "it is scaled to no workers, without which Trino validates nothing"})
		return model.Reason{}
	}
	waiting := model.Because(model.CodeJudging, "rehearsing users' queries on cluster %s", c.Name)
	switch found := p.examine(c, model.TopicRehearsal, rehearsalEvery, p.timers.Since(stretch(timer.Rehearsing, c.verdict))); {
	case found.Err != "":
		return model.Because(model.CodeTrinoUnknown, "cannot rehearse on cluster %s: %s", c.Name, found.Err)
	case found.At.IsZero():
		return waiting
	//guard:rehearsal-refuses
	case found.Value.Bad != "":
		p.refuse(c, model.CheckRehearsal, found.Value.Bad)
		return waiting
	default:
		p.record(c, model.CheckRehearsal, found.Value)
	}
	return model.Reason{}
}

func (p *planner) record(c *Cluster, check model.Check, found model.Finding) {
	if note(c.verdict, check, found.Note); found.Blind {
		p.warn(c.Sets[len(c.Sets)-1].Set, model.Because(model.CodeUnchecked, "release %s of cluster %s passes its %s unchecked: %s", c.verdict.Release, c.Name, check, found.Note))
	}
}

// canary watches a cluster for the set time. The time starts again whenever it has been out of service.
func (p *planner) canary(c *Cluster) {
	v, settings := c.verdict, p.snap.RulesOf(c.Key).Trino.Canary
	if settings == nil {
		p.passed(c)
		return
	}
	no := model.Because(model.CodeCanary, "cluster %s is on its canary", c.Name)
	if p.phase(c).is(hasTurn) || !p.trino.Serves(c.Cluster) {
		v.Until, no = time.Time{}, no.With("it begins once the cluster is in service")
	} else {
		if v.Until.IsZero() {
			v.Until = p.snap.Now.Add(settings.For)
		}
		// An answer must show the canary's end; the clock alone does not.
		since, over := p.began(c), p.timers.Reached(v.Until)
		if over {
			since = p.timers.Since(stretch(timer.CanaryOver, v))
		}
		found, unknown := p.watch(c, since)
		switch {
		case v.Refused():
			return
		//guard:canary-needs-answers
		case !unknown.None():
			no = unknown
		case over && len(found) > 0 && !p.podsDown(c):
			for _, check := range []model.Check{model.CheckCanary, model.CheckPromQL} {
				p.record(c, check, found[check])
			}
			p.passed(c)
			return
		default:
			no = no.With("until %s", v.Until.UTC().Format(time.RFC3339))
		}
	}
	if !p.phase(c).is(setAside) {
		c.checking = no
	}
}

// watch refuses a release that is failing in service. It returns the findings once every check has one.
func (p *planner) watch(c *Cluster, since time.Time) (_ map[model.Check]model.Finding, unknown model.Reason) {
	settings := p.snap.RulesOf(c.Key).Trino.Canary
	if settings == nil {
		return nil, unknown
	}
	checks := []model.Check{model.CheckCanary}
	readings := []model.Reading[model.Finding]{p.examine(c, model.TopicCanary, canaryEvery, since)}
	if settings.PromQL != nil {
		checks, readings = append(checks, model.CheckPromQL), append(readings, p.examine(c, model.TopicPromQL, promQLEvery, since))
	}
	found := map[model.Check]model.Finding{}
	for i, reading := range readings {
		switch {
		//guard:canary-refuses
		case reading.Value.Bad != "":
			p.refuse(c, checks[i], reading.Value.Bad)
			return nil, unknown
		case reading.Err != "":
			unknown = model.Because(model.CodeCanaryUnknown, "the canary of cluster %s cannot be judged: %s", c.Name, reading.Err)
		case reading.Good():
			found[checks[i]] = reading.Value
		}
	}
	if len(found) < len(checks) {
		return nil, unknown
	}
	return found, unknown
}

// firstWave says why no more workers are restarted in service: those that went first have yet to be checked.
func (p *planner) firstWave(c *Cluster) model.Reason {
	//guard:first-wave
	if v := c.verdict; p.checked(c) && v.Open() && v.Restarted && !v.Waved && !c.tainted() {
		return p.inFlight(c, renews).Or(c.checking).Or(judging(c))
	}
	return model.Reason{}
}

// proof adds to a turn's work what its cluster's release must still show before it rejoins.
func (p *planner) proof(c *Cluster, work turn.Work) turn.Work {
	switch v := c.verdict; {
	case v == nil:
	case v.Refused() && c.reached():
		work.Refused = p.refusal(c)
	case c.superseded:
		work.Unproven, work.Waived = c.unsettled, v.Waived()
	case v.Waived():
		work.Waived = true
	case v.State == model.VerdictPending && c.reached() && !c.betweenChecks() && !c.tainted():
		work.Unproven = c.checking.Or(judging(c))
	}
	return work
}
