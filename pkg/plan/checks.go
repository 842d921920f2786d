package plan

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

const (
	// A probe may fail this long before it refuses a release. A cold coordinator needs more, and has no users yet.
	probeGraceInTurn    = time.Minute
	probeGraceInService = 10 * time.Second

	// How often a check is run again.
	sampleEvery    = 5 * time.Minute
	rehearsalEvery = time.Minute
)

// checks says what a cluster's release has to pass, besides starting.
func (p *planner) checks(c *Cluster) release.Checks {
	trino := p.snap.RulesOf(c.Key).Trino
	if p.snap.Rules.Trino == nil || !c.HasCoordinatorSet() || c.course.Waived() {
		return release.Checks{}
	}
	return release.Checks{Probe: true, Canary: trino.Canary != nil}
}

// test runs the check that a cluster's state calls for.
func (p *planner) test(c *Cluster) release.Result {
	a, checks := c.attempt(), p.checks(c)
	if c.standbyFailed.Outcome != "" && a.Forward() && a.Open() && c.standbyRan.alike(a.Wanted.Sets) {
		return c.standbyFailed
	}
	var check func(*Cluster, time.Time) release.Result
	switch a.State {
	case model.StateFirstWave, model.StateChecking:
		check = p.prove
	case model.StateCanary:
		check = p.canary
	case model.StateWaiting:
	case model.StateRolling:
		if checks.Canary && a.Forward() && a.Baseline.Passed && !c.pods.InTurn {
			check = p.watchBetweenWaves
		}
	case model.StateRefused:
		if a.Failed == model.CheckStart {
			return p.startsAgain(c)
		} else if a.Failed != model.CheckProbe && a.Forward() {
			return release.Result{}
		}
		check = p.prove
	default:
		return release.Result{}
	}
	if a.State != model.StateRefused {
		for _, check := range []func(*Cluster) release.Result{p.starts, p.keepsRunning} {
			if found := check(c); found.Outcome == model.Failed {
				return found
			}
		}
	}
	if check == nil || !checks.Probe {
		return release.Result{}
	}
	found := release.Result{Outcome: model.Unable}
	if c.pods.Testable() {
		found = release.Weigh(check(c, p.timers.Since(c.stretch(timer.Checking))), c.pods, a.Baseline)
	} else {
		a.Until = time.Time{}
	}
	if a.State != model.StateRolling && (found.Outcome == model.Pending || found.Outcome == model.Unable) {
		found.Waiting = found.Waiting.Or(p.away(c)).Or(judging(c))
	}
	return found
}

// stretch names, in a timer, the present state with its witnesses. Answers from before it do not count.
func (c *Cluster) stretch(kind timer.Kind) timer.Key {
	a := c.attempt()
	return kind.Of(c.String(), a.Wanted.ID, string(a.State), strconv.FormatInt(a.Since.UnixNano(), 10), c.pods.Witnesses)
}

// away names a pod of the cluster that is restarting, down and not tolerated, or too new to be sent work.
func (p *planner) away(c *Cluster) model.Reason {
	no := p.inFlight(c, anyHold)
	for _, s := range c.Sets {
		no = no.Or(p.fleet.Blocker(s.Set, model.CodePodDown, "the release is checked with every pod up"))
	}
	if no.None() && p.snap.Contacts(c.Cluster) {
		return p.trino.Registering(c.Cluster)
	}
	return no
}

// prove runs the checks that need no user, until one does not pass. The hook may make what the others need.
func (p *planner) prove(c *Cluster, since time.Time) release.Result {
	var report model.CheckReport
	hooked := p.hook(c, since)
	found := hooked
	// Where the hook has no cluster to be called for, the probe says why.
	if hooked.Outcome == "" || hooked.Outcome == model.Passed {
		report, found = hooked.Report, p.probe(c, since)
	}
	if found.Outcome == model.Passed {
		report.Record(model.CheckProbe, model.Passed, "")
		found = release.Result{Outcome: model.Pending, Waiting: c.comeback}
		//guard:catalogs-come-back
		if hooked.Outcome == "" || !c.comeback.None() {
			return found
		}
		p.reportCatalogs(c, &report)
		found = p.rehearse(c, &report)
	}
	found.Report = report
	return found
}

// probe fails only on a coordinator that answers, while a peer passes. Anything else may be an outage.
func (p *planner) probe(c *Cluster, since time.Time) release.Result {
	var no model.Reason
	grace, standing, unlisted := probeGraceInService, "has its new release, and", p.trino.Unlisted(c.Cluster)
	switch t := p.ledger.Turn(c.Key); {
	case t == nil || t.Step == model.StepRejoin || t.Step == model.StepRouted || c.pods.Due:
		no = p.trino.Registering(c.Cluster).Or(unlisted)
	case t.Step == model.StepVerify:
		no, grace, standing = p.trino.Verify(p.fleet, c.Cluster), probeGraceInTurn, "stays out, since"
	default:
		return release.Result{Outcome: model.Pending}
	}
	// Listing the workers is a query too, and may fail for the same cause as the probe.
	if no.None() || no.Code == model.CodeProbeFailed || no.Code != model.CodeVerifying && unlisted.Code == model.CodeTrinoUnknown {
		no = p.trino.Probe(c.Cluster, since, standing).Or(no)
	}
	switch {
	case no.None():
		return release.Result{Outcome: model.Passed}
	case no.Code != model.CodeProbeFailed:
		return release.Result{Outcome: model.Pending, Waiting: no}
	}
	if grace = min(grace, p.snap.Config.RepairAfter); p.isolates(c.Key) {
		grace = p.snap.RulesOf(c.Key).ProgressDeadline
	}
	//guard:probe-fails-alone
	if !p.trino.FailsAlone(c.Cluster, p.timers.Since(c.stretch(timer.ProbeFailing))) {
		return release.Result{Outcome: model.Unable, Waiting: no}
	}
	// The failure must be newer than the grace, or an outage that has just ended would look the same.
	end := p.timers.Since(c.stretch(timer.FailingAlone)).Add(grace)
	if !p.timers.Reached(end) || p.trino.Probe(c.Cluster, end, standing).Code != model.CodeProbeFailed {
		return release.Result{Outcome: model.Pending, Waiting: no}
	}
	return probeFailure(no)
}

func probeFailure(no model.Reason) release.Result {
	_, cause, _ := strings.Cut(no.Text, "the probe fails")
	return failed(model.CheckProbe, "the probe fails"+cause)
}

func failed(check model.Check, why string) release.Result {
	return release.Result{Outcome: model.Failed, Check: check, Why: brief(why)}
}

func (p *planner) exam(c *Cluster) model.Exam {
	a := c.attempt()
	exam := model.Exam{Group: p.snap.Group, Cluster: c.Key, Release: c.course.Good.ID, Before: a.Baseline, Since: a.Since, Until: a.Until}
	if a.Forward() && c.begun() {
		exam.Release = a.Wanted.ID
	}
	return exam
}

func (p *planner) examine(c *Cluster, topic model.Topic, every time.Duration, since time.Time) model.Reading[model.Finding] {
	return p.trino.Compare(c.Cluster, topic, p.exam(c), every, since)
}

func (p *planner) rehearse(c *Cluster, report *model.CheckReport) release.Result {
	settings := p.snap.RulesOf(c.Key).Trino.Rehearse
	if settings == nil {
		return release.Result{Outcome: model.Passed}
	}
	switch found := p.examine(c, model.TopicRehearsal, rehearsalEvery, p.timers.Since(c.stretch(timer.Rehearsing))); {
	case found.Err != "":
		return release.Result{Outcome: model.Unable, Waiting: model.Because(model.CodeTrinoUnknown, "cannot rehearse on cluster %s: %s", c.Name, found.Err)}
	case found.At.IsZero():
		return release.Result{Outcome: model.Pending, Waiting: model.Because(model.CodeJudging, "rehearsing users' queries on cluster %s", c.Name)}
	default:
		return conclude(c, model.CheckRehearsal, found.Value, settings.Implied, report)
	}
}

// conclude turns a check's last word into a result. No evidence is not good evidence: a check that somebody has
// configured waits for what it lacks, and one that is on by default lets the release pass as unchecked.
func conclude(c *Cluster, check model.Check, found model.Finding, implied bool, report *model.CheckReport) release.Result {
	switch {
	//guard:finding-refuses
	case found.Outcome == model.Failed:
		return failed(check, found.Note)
	//guard:configured-check-holds
	case found.Outcome == model.Unable && !implied && !found.Moot:
		return release.Result{Outcome: model.Unable, Waiting: model.Because(model.CodeCheckUnable, "the %s of cluster %s cannot judge its release: %s", check, c.Name, found.Note)}
	case found.Outcome == model.Unable:
		report.Record(check, model.Unable, brief(found.Note))
	default:
		report.Record(check, model.Passed, brief(found.Note))
	}
	return release.Result{Outcome: model.Passed}
}

func (p *planner) warnUnchecked(c *Cluster, report model.CheckReport) {
	for _, check := range report.Ended(model.Unable) {
		p.warn(c.lastSet(), model.Because(model.CodeUnchecked, "release %s of cluster %s goes on unchecked by its %s: %s", c.course.Latest().ID, c.Name, check, report.Notes[model.Check(check)]))
	}
}

// takeBaseline notes how a cluster fares before its release begins, and says what that waits for.
// One that cannot be asked still gets its fix.
func (p *planner) takeBaseline(c *Cluster, inService bool) (waiting model.Reason) {
	starts := slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.rolls() && s.gate.None() })
	if !starts || !c.is(model.StateWaiting) || !p.checks(c).Probe || !p.trino.Serves(c.Cluster) || c.workerless() {
		return waiting
	}
	a, settings := c.attempt(), p.snap.RulesOf(c.Key).Trino
	before := &a.Baseline
	if (settings.Rehearse != nil || settings.Canary != nil) && p.ledger.Refusal(c.Key) == nil && (before.Sample == "" || before.Sample == a.Wanted.ID) {
		before.Sample = a.Wanted.ID
		found := p.examine(c, model.TopicSample, sampleEvery, p.timers.Since(timer.Sampling.Of(c.String(), a.Wanted.ID)))
		if found.At.IsZero() {
			return model.Because(model.CodeTurn, "taking a sample of the queries of cluster %s", c.Name)
		}
		before.Queries, before.Users = found.Value.Before.Queries, found.Value.Before.Users
	}
	if inService && !c.pods.Mixed() {
		var passed bool
		if passed, waiting = p.trino.PassedBefore(c.Cluster, a.Wanted.ID); waiting.None() {
			before.Passed = passed
		}
	}
	return waiting
}
