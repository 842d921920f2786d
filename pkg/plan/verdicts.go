package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// This file follows each cluster's release from its arrival to its verdict. checks.go tests it, contain.go keeps a bad
// one from the other clusters, and undo.go goes back.

// standingOfRelease is what one plan knows of a cluster's release.
type standingOfRelease struct {
	// verdict points into the ledger. It is nil until Kubernetes has caught up with the cluster's sets.
	verdict *model.Verdict
	// superseded means that a newer release has arrived, and has not settled yet.
	// unsure means that one may have: Kubernetes has yet to catch up with a write, if only an autoscaler's.
	superseded, unsure bool
	// checking is the check that is under way. No other cluster starts meanwhile.
	checking model.Reason
	// stays is why a cluster with a bad release is still in the gateway, and notUndone why it still has that release.
	stays, notUndone model.Reason
}

func (p *planner) trackVerdicts() {
	verdicts := make([]model.Verdict, 0, len(p.Clusters))
	for _, c := range p.Clusters {
		if v := p.follow(c, p.ledger.Verdict(c.Key)); v != nil {
			verdicts = append(verdicts, *v)
			c.verdict = &verdicts[len(verdicts)-1]
		}
	}
	p.ledger.Verdicts = verdicts
	for _, c := range p.Clusters {
		if c.verdict != nil {
			p.obey(c)
			p.judge(c)
			p.undo(c)
		}
	}
	for _, c := range p.Clusters {
		if c.verdict != nil && !c.verdict.Bad.None() {
			p.contain(c)
		}
		if c.verdict != nil && !c.verdict.Bad.None() || !c.checking.None() {
			p.watched = append(p.watched, c)
		}
	}
}

// follow returns the verdict on the cluster's newest release that has settled.
func (p *planner) follow(c *Cluster, old *model.Verdict) *model.Verdict {
	switch c.unsure = slices.ContainsFunc(c.Sets, func(s *Set) bool { return !s.Observed() }); {
	case old == nil && c.unsure:
		return nil
	case old == nil:
		return p.firstVerdict(c)
	case !slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.newer(old.Sets) }), halfUndone(c, old):
		return old
	case !c.unsettled.None():
		c.superseded = true
		return old
	}
	v := p.newVerdict(c)
	v.Good, v.Bad, v.Ruled, v.Accepted = old.Sets, old.Bad, old.Ruled, old.Accepted
	if old.State != model.VerdictGood {
		// A first release that was aborted has none before it, and is still all that the sets can go back to together.
		if len(old.Good) > 0 {
			v.Good = old.Good
		}
		if old.Restarted || old.Bad.Stands() {
			// Its queries no longer show how it fared on a good release.
			v.Sample, v.Before = old.Sample, old.Before
		}
	}
	v.Good = withNewcomers(c, v.Good, old.Sets)
	v.Changes = changes(c, v, old)
	switch {
	//guard:known-bad-release
	case v.Bad.Stands() && v.Bad.Release == v.Release:
		v.State, v.Failed = model.VerdictBad, v.Bad.Check
	case old.Open() && !old.Restarted && !v.Bad.Stands() && maps.Equal(v.Sets, v.Good) && !c.outdated():
		v.State = model.VerdictGood // It was reverted before it began.
	case !undoing(c, v):
		v.Bad.Undo, v.Bad.Tried, v.Bad.Restored = time.Time{}, time.Time{}, false
	}
	return v
}

func (p *planner) newVerdict(c *Cluster) *model.Verdict {
	v := &model.Verdict{Cluster: c.Key, Release: c.ReleaseID(), State: model.VerdictPending, Since: p.snap.Now, Sets: map[string]model.Version{}}
	for _, s := range c.Sets {
		v.Sets[s.Name] = s.Wanted()
	}
	return v
}

// firstVerdict takes what a cluster's pods are running for good.
func (p *planner) firstVerdict(c *Cluster) *model.Verdict {
	v := p.newVerdict(c)
	if t := p.ledger.Turn(c.Key); slices.Contains(p.ledger.Rolling, c.Key) || t != nil && t.Restarted && t.Cause == model.CauseRollout {
		v.Restarted = true // By a daemon that kept no verdicts.
	} else if !c.outdated() {
		v.State = model.VerdictGood
		return v
	}
	v.Good = maps.Clone(v.Sets)
	for _, s := range c.Sets {
		if good, ok := s.running(); ok {
			v.Good[s.Name] = good
		}
	}
	v.Changes = changes(c, v, nil)
	return v
}

// running returns the release of the set's outdated pods, if it has any.
func (s *Set) running() (model.Version, bool) {
	i := slices.IndexFunc(s.Slots, s.Outdated)
	if i < 0 {
		return model.Version{}, false
	}
	release := model.Version{Revision: s.Slots[i].Revision, Config: s.Config}
	if !s.ToRestart[s.Slots[i].UID] {
		release.Restart = s.Wanted().Restart
	}
	return release, true
}

// withNewcomers adds what the sets run that have joined the cluster since. An undo would otherwise leave them behind.
func withNewcomers(c *Cluster, known, before map[string]model.Version) map[string]model.Version {
	all := map[string]model.Version{}
	for _, s := range c.Sets {
		// Its old pods may all be restarting just now.
		if last, ok := before[s.Name]; ok && s.newer(before) {
			all[s.Name] = last
		}
		//guard:newcomers-are-undone
		if good, ok := s.running(); ok {
			all[s.Name] = good
		}
	}
	maps.Copy(all, known)
	return all
}

// newer reports that the set has something that a release lacked. A restart's annotation that has gone is nothing new.
func (s *Set) newer(release map[string]model.Version) bool {
	now, then := s.Wanted(), release[s.Name]
	return now.Revision != then.Revision || now.Config != then.Config || now.Restart > then.Restart
}

func (c *Cluster) outdated() bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Old > 0 })
}

// unrolled reports pods that are up and have yet to get the release, whoever is to restart them.
func (c *Cluster) unrolled() bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool { return len(s.due) > 0 })
}

// reached reports that the release runs on a pod of the cluster, however that came about.
func (c *Cluster) reached() bool {
	return c.verdict.Restarted || slices.ContainsFunc(c.Sets, (*Set).reached)
}

func (c *Cluster) reachedWorkers() bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Role == model.Worker && s.reached() })
}

func (s *Set) reached() bool {
	v := s.cluster.verdict
	return s.moved && (s.newer(v.Good) || v.Bad.Stands() && s.newer(v.Bad.Sets))
}

// restartsFor notes that a pod is being restarted for the cluster's release.
func (p *planner) restartsFor(c *Cluster) {
	if v := c.verdict; v.Open() {
		// Without a coordinator nothing has shown that the old workers pass. Should one come, they may be what fails.
		//guard:unprobed-before
		if !v.Restarted && p.snap.IsTrino(c.Cluster) && !p.snap.Contacts(c.Cluster) {
			v.FailedBefore = true
		}
		if v.Restarted = true; v.State == model.VerdictCanary {
			v.Waved = true
			p.enter(v, model.VerdictPending)
		}
	}
}

func (p *planner) enter(v *model.Verdict, state model.VerdictState) {
	v.State, v.Since, v.Until, v.Failed = state, p.snap.Now, time.Time{}, ""
}

// reopen has a refused release judged again, without the finding that refused it.
func (p *planner) reopen(v *model.Verdict) {
	note(v, v.Failed, "")
	p.enter(v, model.VerdictPending)
}

func note(v *model.Verdict, check model.Check, text string) {
	notes := map[model.Check]string{}
	maps.Copy(notes, v.Notes)
	if notes[check] = text; text == "" {
		delete(notes, check)
	}
	v.Notes = notes
}

// obey carries out a person's ruling, once.
func (p *planner) obey(c *Cluster) {
	v, ruling := c.verdict, c.Ruling
	// A ruling on another release stays on its sets, and must not wake when that release comes back.
	if !ruling.At.After(v.Ruled) {
		return
	}
	if v.Ruled = ruling.At; ruling.Release != v.Release {
		return
	}
	switch ruling.Order {
	case model.OrderAbort, model.OrderUndo:
		if !v.Refused() && !undoing(c, v) {
			p.refuse(c, model.CheckAbort, "somebody ran `trino-rollout "+string(ruling.Order)+"`")
		} else if v.Refused() {
			// A probe that passes again no longer lifts it.
			v.Failed = model.CheckAbort
		}
		v.Bad.Stray = false
		if ruling.Order == model.OrderUndo {
			v.Bad.Undo, v.Bad.Tried, v.Bad.Restored = p.snap.Now, time.Time{}, false
		}
	case model.OrderPass:
		if v.State == model.VerdictCanary {
			note(v, model.CheckCanary, "ended by `trino-rollout promote`")
			p.passed(c)
		}
	case model.OrderAccept:
		if v.Accepted = v.Bad.Release; v.Bad.None() || v.Refused() {
			v.Accepted = v.Release
			p.enter(v, model.VerdictPending)
		} else if v.State == model.VerdictUndone {
			p.enter(v, model.VerdictGood)
		}
		v.Bad = model.Refusal{}
	}
}

// passed ends the checks of a first wave, or of the whole release.
func (p *planner) passed(c *Cluster) {
	switch v := c.verdict; {
	case c.unrolled():
		v.Waved = true
		p.enter(v, model.VerdictPending)
	case undoing(c, v):
		p.enter(v, model.VerdictUndone)
	default:
		p.enter(v, model.VerdictGood)
		if v.Bad.Stands() {
			v.Bad = mended(c, v.Bad)
		}
	}
}

// verdictReason says what keeps a cluster from being done besides its pods, and whether that comes before all else.
func (p *planner) verdictReason(c *Cluster) (_ model.Reason, leads bool) {
	switch v := c.verdict; {
	case v == nil || c.superseded || c.unsure && !v.Open():
		return c.unsettled, false
	case v.Refused():
		return p.refusal(c), true
	case v.State == model.VerdictUndone:
		return model.Because(model.CodeUndone, "cluster %s is back on its last good release, since %s was bad: %s", c.Name, v.Bad.Release, v.Bad.Why), true
	case !c.checking.None():
		return c.checking, !p.phase(c).is(hasTurn)
	case v.Open():
		return judging(c), false
	}
	return model.Reason{}, false
}

// awaitCheck covers the plan in which a turn ends unchecked. The check that the turn put off begins only with the next.
func (p *planner) awaitCheck(c *Cluster) {
	if c == nil || !p.checked(c) || !c.checking.None() || p.phase(c).is(setAside) {
		return
	}
	//guard:check-follows-the-turn
	if v := c.verdict; v.Open() && v.Restarted && !c.betweenChecks() {
		if c.checking = judging(c); !slices.Contains(p.watched, c) {
			p.watched = append(p.watched, c)
		}
	}
}

func judging(c *Cluster) model.Reason {
	return model.Because(model.CodeJudging, "checking the release of cluster %s", c.Name)
}
