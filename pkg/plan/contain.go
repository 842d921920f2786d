package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func (p *planner) isolates(cluster model.Key) bool {
	return p.snap.RulesOf(cluster).OnBadRelease == config.IsolateBadRelease
}

// refuse calls a cluster's release bad.
func (p *planner) refuse(c *Cluster, check model.Check, why string) {
	v := c.verdict
	p.enter(v, model.VerdictBad)
	v.Failed, v.Accepted = check, ""
	if note(v, check, brief(why)); undoing(c, v) && v.Release != v.Bad.Release {
		return // What it went back to fails too. The release to keep from the others is still the first.
	}
	v.Bad = model.Refusal{Release: v.Release, Since: p.snap.Now, Check: check, Why: v.Notes[check], Sets: v.Sets, Changes: v.Changes, Waiting: map[model.Key]string{}}
	for _, other := range p.Clusters {
		switch {
		case other == c || other.verdict == nil:
		case other.superseded:
			v.Bad.Waiting[other.Key] = other.ReleaseID()
		case other.verdict.Open():
			v.Bad.Waiting[other.Key] = other.verdict.Release
		}
	}
	if p.snap.RulesOf(c.Key).OnBadRelease == config.UndoBadRelease {
		v.Bad.Undo = p.snap.Now
	}
}

// mended returns what is left of a refusal once a later release has proved good. A revert of one cluster must not
// send the others into what it fled from.
func mended(c *Cluster, bad model.Refusal) model.Refusal {
	return model.Refusal{
		Release: bad.Release, Since: bad.Since, Check: bad.Check, Why: bad.Why, Mended: true,
		Changes: slices.DeleteFunc(slices.Clone(bad.Changes), c.has),
	}
}

// refusal describes a cluster whose present release is bad.
func (p *planner) refusal(c *Cluster) model.Reason {
	v := c.verdict
	why := v.Bad.Why
	if v.Release != v.Bad.Release {
		why = v.Notes[v.Failed]
	}
	if !c.notUndone.None() {
		return c.notUndone.With("%s", why)
	}
	reason := model.Because(model.CodeBadRelease, "release %s of cluster %s is bad: %s", v.Release, c.Name, why)
	if !c.stays.None() {
		return reason.With("%s", c.stays.Text)
	}
	return reason
}

// contain takes a cluster with a bad release out of the gateway, tells of it, and forgets it once nothing is left to hold.
func (p *planner) contain(c *Cluster) {
	v := c.verdict
	holds := false
	for _, other := range p.Clusters {
		if no := p.heldBy(c, other); !no.None() {
			holds = true
			p.warnOfScaling(other, c)
			p.undoStray(other, c)
		}
		//guard:stray-keeps-its-cause
		if strayed(other.verdict, v.Bad) {
			holds = true
		}
	}
	switch {
	case v.Refused():
		c.stays = p.withdraw(c)
		if !c.superseded && !c.unsure {
			p.warn(c.Sets[len(c.Sets)-1].Set, p.refusal(c))
		}
	case holds:
	case v.Bad.Mended:
		v.Bad = model.Refusal{}
	case v.State == model.VerdictUndone && !c.superseded && !c.unsure && ownerWentBack(c, v):
		p.enter(v, model.VerdictGood)
		v.Bad = model.Refusal{}
	}
}

// withdraw says why a cluster that runs a bad release is not on its way out of the gateway.
func (p *planner) withdraw(c *Cluster) model.Reason {
	if !c.reached() || !p.snap.Contacts(c.Cluster) || p.phase(c).is(hasTurn) {
		return model.Reason{}
	}
	// Two that left at once could each count on the other.
	//guard:leave-one-at-a-time
	if i := slices.IndexFunc(p.ledger.Turns, func(t model.Turn) bool { return t.Step == model.StepLeave && !t.Parked }); i >= 0 {
		return model.Because(model.CodeQueued, "it leaves the gateway after cluster %s", p.ledger.Turns[i].Cluster.Name)
	}
	t, no := p.trino.Withdraw(p.fleet, c.Cluster)
	if no.None() && len(t.Backends) > 0 {
		p.ledger.Turns = append(p.ledger.Turns, t)
	}
	return no
}

// heldBy says why the bad release of one cluster keeps another from its own.
func (p *planner) heldBy(bad, c *Cluster) model.Reason {
	refusal, own := bad.verdict.Bad, c.verdict
	if c == bad || refusal.None() || !own.Open() || own.Bad.Stands() || !c.outdated() {
		return model.Reason{}
	}
	isolated := p.isolates(bad.Key)
	held := model.Because(model.CodeHeld, "cluster %s is held, since release %s of cluster %s was bad", c.Name, refusal.Release, bad.Name)
	for _, change := range refusal.Changes {
		//guard:same-change-is-held
		if slices.Contains(own.Changes, change) && (!isolated || isImage(change) && !refusal.Mended) {
			return held.With("it has the same change: %s", model.FieldName(change))
		}
	}
	//guard:waiting-change-is-held
	if refusal.Waiting[c.Key] == own.Release && !isolated {
		return held.With("it had a change waiting then")
	}
	return model.Reason{}
}

// warnOfScaling tells of the one way in which a held cluster still gets its release.
func (p *planner) warnOfScaling(c, bad *Cluster) {
	for _, s := range c.Sets {
		if s.Workload == nil && slices.ContainsFunc(s.due, func(pod *model.Pod) bool { return pod.Revision != s.Revision }) {
			p.warn(s.Set, model.Because(model.CodeBadTemplate, "cluster %s is held by the bad release of cluster %s, but a pod that a scale-up or an eviction makes there gets the new template", c.Name, bad.Name))
			return
		}
	}
}

// committed reports a turn that has restarted a pod for its release, and so must finish.
func (p *planner) committed(c *Cluster) bool {
	return p.phase(c).is(midRestart) && c.verdict != nil && c.verdict.Restarted
}

// badRelease keeps a bad release from the rest of its own cluster, and from the others.
func (p *planner) badRelease(s *Set, _ []*model.Pod) model.Reason {
	c := s.cluster
	//guard:bad-release-stops
	if c.verdict.Refused() {
		return p.refusal(c)
	}
	for _, bad := range p.watched {
		// The fix may need a peer to stand in, and one that is broken can be mended only by its own release.
		rescue := p.phase(bad).is(mending) && (!undoing(bad, bad.verdict) || c.verdict.Open() && onGoodTemplates(c, c.verdict)) && p.needsItsRelease(c)
		if no := p.heldBy(bad, c); !no.None() && !p.committed(c) && !rescue {
			return no
		}
	}
	return model.Reason{}
}

// beingJudged lets one release be judged at a time. A fix goes to the cluster that needs it before it goes to any other.
func (p *planner) beingJudged(s *Set, _ []*model.Pod) model.Reason {
	c, phase := s.cluster, p.phase(s.cluster)
	if p.committed(c) {
		return model.Reason{}
	}
	together := p.together(c)
	// A turn that has waited for a long query, or began for something else, finds that another cluster has gone ahead.
	for _, key := range p.ledger.Rolling {
		other := p.cluster(key)
		if other == nil || other == c || phase.is(mending) || together {
			continue
		}
		// Without a turn, the queue says as much, unless the other has lost its place there.
		//guard:one-turn-restarts
		if (phase.is(hasTurn) || p.current == nil && (other.tainted() || p.phase(other).is(overdue))) && p.restarting(other, c) {
			return awaitsVerdict(other)
		}
	}
	for _, other := range p.watched {
		v := other.verdict
		switch {
		case other == c:
			if !c.checking.None() && !phase.is(hasTurn) {
				return c.checking
			}
		case together && !other.checking.None():
		case phase.is(mending), phase.is(expedited) && v.State == model.VerdictCanary:
		//guard:one-release-at-a-time
		case !other.checking.None():
			return awaitsVerdict(other)
		case phase.is(expedited) || p.isolates(other.Key) || p.downForLong(other) || p.needsItsRelease(c):
		case v.Bad.Stands() && (v.Open() || other.superseded) && !slices.ContainsFunc(other.Sets, func(s *Set) bool { return s.Paused }):
			// The other may be waiting for this one to work, or for its turn to pass a check that only the fix can.
			if stuck := phase.is(inTurn) && c.awaitsFix(); !stuck && !p.useless(c) {
				return model.Because(model.CodeAwaitsVerdict, "waiting for cluster %s to recover from its bad release", other.Name)
			}
		}
	}
	return model.Reason{}
}

func (p *planner) beingJudgedMeanwhile(s *Set, pods []*model.Pod) model.Reason {
	if !p.phase(s.cluster).is(overdue) {
		return model.Reason{}
	}
	return p.beingJudged(s, pods)
}

// needsItsRelease reports a cluster that is out of order, as one is whose workers have come back on a newer version.
func (p *planner) needsItsRelease(c *Cluster) bool {
	if p.phase(c).is(setAside | midRestart) {
		return true
	}
	return p.mismatched(c) || p.brokenHalfWay(c)
}

func (p *planner) mismatched(c *Cluster) bool {
	return p.snap.Contacts(c.Cluster) && !p.trino.Uncounted(c.Cluster).None()
}

// brokenHalfWay reports a cluster that has part of its release and can run no query. The rest costs it nothing.
func (p *planner) brokenHalfWay(c *Cluster) bool {
	return c.touched() && p.useless(c)
}

func (p *planner) useless(c *Cluster) bool {
	return p.snap.Contacts(c.Cluster) && p.trino.Useless(c.Cluster)
}

func awaitsVerdict(c *Cluster) model.Reason {
	return model.Because(model.CodeAwaitsVerdict, "waiting for the verdict on the release of cluster %s", c.Name)
}

// restarting reports a cluster that is getting a release which has yet to be checked, so that next must wait.
func (p *planner) restarting(c, next *Cluster) bool {
	if !p.checked(c) || !c.verdict.Open() || !c.verdict.Restarted || p.phase(c).is(setAside|pausedMidTurn) {
		return false
	}
	if p.committed(c) && p.inTurn(c) || !p.inFlight(c, renews).None() {
		return true
	}
	// Between two waves it may be waiting for a person, or for next to serve.
	if c.pausedSet() != nil || p.halfGiven(next) || p.mismatched(next) && p.useless(next) {
		return false
	}
	// A turn that came for something else does not overtake it.
	//guard:no-release-by-the-way
	if t := p.ledger.Turn(next.Key); t != nil && t.Cause != model.CauseRollout && c.rolls() {
		return true
	}
	// Nor does any, while old pods or a turn keep its check from beginning.
	return c.tainted() || !c.verdict.Waved && p.holdsQueue(c)
}
