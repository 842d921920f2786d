package plan

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// This file says when a cluster gets a standby, and makes it. standbys_checks.go judges it, takeover.go and standin.go
// put it to use, and standbys_removal.go ends it.

// standbyRetry is the pause after a write for a standby that has failed.
const standbyRetry = 5 * time.Second

// versions has one for each set of a cluster.
type versions map[string]model.Version

func (c *Cluster) versions(of func(*Set) model.Version) versions {
	all := make(versions, len(c.Sets))
	for _, s := range c.Sets {
		all[s.Name] = of(s)
	}
	return all
}

func (c *Cluster) targets() versions {
	return c.versions(func(s *Set) model.Version { return s.Target })
}

// present is what a cluster's pods come back on when they are not renewed. Its workers must be of its coordinator's release.
func (c *Cluster) present() versions {
	if slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Role == model.Coordinator && s.changes() && s.pin().Alike(s.Target) }) {
		return c.targets()
	}
	return c.versions((*Set).pin)
}

func (v versions) alike(other versions) bool { return maps.EqualFunc(v, other, model.Version.Alike) }

func runs(sb *model.Standby, v versions) bool { return v.alike(sb.Sets) }

// standbyOf returns the settings of a cluster that can have a standby at all, or nil.
func (p *planner) standbyOf(c *Cluster) *config.Standby {
	unguarded := slices.ContainsFunc(c.Sets, func(s *Set) bool { return !s.OnDelete })
	if !p.snap.Standbys.Possible || !p.snap.Contacts(c.Cluster) || c.Replicas(model.Coordinator) > 1 || c.workerless() || unguarded {
		return nil
	}
	return p.snap.RulesOf(c.Key).Trino.Standby
}

// unproved is the gate that keeps a release from every real pod until a standby has passed with it, or cannot be had.
func (p *planner) unproved(s *Set, _ []*model.Pod) model.Reason {
	c, settings := s.cluster, p.standbyOf(s.cluster)
	differs := func(s *Set) bool { return s.Replicas > 0 && !s.Target.Alike(s.good()) }
	if settings == nil || settings.Implied && p.successorOf(c) == nil || c.course.Waived() || !slices.ContainsFunc(c.Sets, differs) {
		return model.Reason{}
	}
	// Its own pods have no users, and a turn that stays out for them would wait for ever.
	if p.inTurn(c) && p.unfit(c) {
		return model.Reason{}
	}
	for i := range p.ledger.Standbys {
		//guard:standby-proves-first=true
		if sb := &p.ledger.Standbys[i]; sb.Cluster == c.Key && sb.Outcome != "" && runs(sb, c.targets()) {
			return model.Reason{}
		}
	}
	c.unproved = true
	return model.Because(model.CodeStandby, "cluster %s tries its release on a standby first", c.Name)
}

// tryOnStandby asks for the standby that the gate waits for. It is of the use that the cluster's restart will have for it.
func (p *planner) tryOnStandby(c *Cluster) model.Reason {
	use := model.UseProve
	switch standsIn, unknown := p.standsIn(c); {
	case !unknown.None():
		return unknown
	case standsIn:
		use = model.UseStandIn
	case p.successorOf(c) != nil && coordinatorRolls(c):
		use = model.UseTakeOver
	}
	_, no := p.want(c, use, c.targets())
	return no
}

// withStandby is asked before a turn begins. It says what the standby that takes the turn's place, or its users, waits for.
func (p *planner) withStandby(c *Cluster, jobs []job) model.Reason {
	v := c.present()
	if jobs[0].renews {
		v = c.targets()
	}
	succeeded := p.successorOf(c)
	// A pod that has its hold, or is broken, goes the ordinary way.
	if i := slices.IndexFunc(jobs, func(j job) bool { return j.set == succeeded && !j.unsent && j.pod.Ready }); i >= 0 {
		return p.takeOver(c, jobs[i], v)
	}
	standsIn, unknown := p.standsIn(c)
	if !standsIn || p.lacksRole(c) {
		return unknown
	}
	return p.standIn(c, v)
}

// standby finds a cluster's standby that is still of use, or that could not be had.
func (p *planner) standby(c *Cluster, use model.StandbyUse, v versions) *model.Standby {
	for i := range p.ledger.Standbys {
		sb := &p.ledger.Standbys[i]
		// One that has taken over is the cluster's own coordinator, and is no standby for its next restart.
		spent := sb.Step == model.StandbyLeaves || use == model.UseTakeOver && sb.Step == model.StandbyServes && !c.hasCoordinator(sb.Replaces)
		if sb.Cluster == c.Key && sb.Use == use && runs(sb, v) && (!spent || sb.Outcome == model.Unable) {
			return sb
		}
	}
	return nil
}

// want returns a standby that has passed, or says what that waits for. With neither, the cluster must do without.
func (p *planner) want(c *Cluster, use model.StandbyUse, v versions) (*model.Standby, model.Reason) {
	sb := p.standby(c, use, v)
	switch {
	case sb == nil:
		return nil, p.openStandby(c, use, v)
	case sb.Outcome == model.Unable:
		return nil, model.Reason{}
	}
	if p.wanted[sb.ID] = true; sb.Step == model.StandbyStarts {
		return nil, c.standbyChecks.Or(starting(c))
	}
	return sb, model.Reason{}
}

// unstaffed says why a standby that has passed cannot have users now.
func (p *planner) unstaffed(c *Cluster, sb *model.Standby) model.Reason {
	//guard:standby-has-workers=true
	if p.trino.Staffed(p.trino.Shadow(c.Cluster, sb)) {
		return model.Reason{}
	}
	return model.Because(model.CodeStandby, "waiting for the standby of cluster %s to count its workers", c.Name)
}

func starting(c *Cluster) model.Reason {
	return model.Because(model.CodeStandby, "starting a standby for cluster %s", c.Name)
}

// openStandby puts it into the ledger before any of its pods exists.
func (p *planner) openStandby(c *Cluster, use model.StandbyUse, v versions) model.Reason {
	sb := model.Standby{Cluster: c.Key, Use: use, Step: model.StandbyStarts, Since: p.snap.Now, Sets: v, Replicas: map[string]int{}}
	for _, s := range c.Sets {
		if len(p.lacksCopies(s)) > 0 {
			s.awaitsCopies = true
			return copying(s)
		}
		if sb.Replicas[s.Name] = min(1, s.Replicas); use == model.UseStandIn && s.Role == model.Worker {
			sb.Replicas[s.Name] = p.standbyOf(c).Workers.Ceil(s.Replicas)
		}
	}
	// One that should have left, and still gets queries, shows that the gateway would not take the next either.
	lingers := func(other model.Standby) bool {
		backends, _ := p.trino.BackendsOf(&other)
		routed := other.Step == model.StandbyLeaves && slices.ContainsFunc(backends, func(b model.Backend) bool { return b.Active })
		return other.Cluster == c.Key && (routed || p.justGivenUp(&other))
	}
	if !c.unsettled.None() || slices.ContainsFunc(p.ledger.Standbys, lingers) || !p.listed(c) {
		return c.unsettled.Or(starting(c))
	}
	sum := sha256.Sum256(fmt.Append(nil, c.Key, len(p.ledger.Standbys), " ", p.snap.Now.UnixNano()))
	sb.ID = fmt.Sprintf("%x", sum[:5])
	p.ledger.Standbys, p.wanted[sb.ID] = append(p.ledger.Standbys, sb), true
	return starting(c)
}

// justGivenUp reports one that has gone with no result. The next waits a moment, since it may meet the same end.
func (p *planner) justGivenUp(sb *model.Standby) bool {
	return sb.Step == model.StandbyLeaves && sb.Outcome == "" && !p.timers.Reached(sb.Since.Add(standbyRetry))
}

// holdsByStandby reports a cluster that the others queue behind, so that a group has one standby at a time.
func (p *planner) holdsByStandby(c *Cluster) bool {
	return p.snap.Contacts(c.Cluster) && slices.ContainsFunc(p.ledger.Standbys, func(sb model.Standby) bool {
		return sb.Cluster == c.Key && sb.Step != model.StandbyLeaves && !p.timers.Reached(sb.Since.Add(p.snap.RulesOf(c.Key).Trino.IdleTimeout))
	})
}

func (p *planner) moveStandby(sb *model.Standby, step model.StandbyStep) {
	if sb.Step != step {
		sb.Step, sb.Since = step, p.snap.Now
	}
}

// doWithout has the cluster restart as it would with no standby.
func (p *planner) doWithout(sb *model.Standby, why string) {
	sb.Outcome, sb.Why = model.Unable, brief(why)
	p.moveStandby(sb, model.StandbyLeaves)
}

// writeFor adds a write, unless the standby's last one has only just failed.
func (p *planner) writeFor(sb *model.Standby, write model.StandbyWrite, format string, args ...any) {
	if last := p.snap.Readings.StandbyTries[sb.ID]; last.Err == "" || p.timers.Reached(last.At.Add(standbyRetry)) {
		write.Standby, write.Text = *sb, fmt.Sprintf(format, args...)
		p.Standbys = append(p.Standbys, write)
	}
}

// makePods makes those that a standby lacks. Its workers need their coordinator's address.
func (p *planner) makePods(c *Cluster, sb *model.Standby) {
	head := p.headOf(sb)
	for _, s := range c.Sets {
		write := model.StandbyWrite{Action: model.StandbyMake, Set: s.Set}
		if s.Role == model.Worker {
			if head == nil || head.IP == "" {
				continue
			}
			write.Coordinator = head.Pod
		} else if sb.Coordinator != "" {
			continue
		}
		for i := range sb.Replicas[s.Name] {
			write.Name = sb.PodName(s.Name, i)
			switch pod := p.snap.Standbys.Named(sb.ID, write.Name); {
			case pod == nil && len(p.Standbys) < maxCopies && s.Observed():
				p.writeFor(sb, write, "make pod %s of the standby of cluster %s", write.Name, c.Name)
			case pod != nil && pod.Ended:
				p.drop(sb, pod, false)
			}
		}
	}
}

// headOf returns a standby's coordinator, unless that is on its way out.
func (p *planner) headOf(sb *model.Standby) *model.StandbyPod {
	pods := p.snap.Standbys.Of(sb.ID)
	if i := slices.IndexFunc(pods, func(pod *model.StandbyPod) bool { return pod.Role == model.Coordinator && !pod.Terminating }); i >= 0 {
		return pods[i]
	}
	return nil
}

// hasCoordinator reports one of the cluster's own that is not terminating.
func (c *Cluster) hasCoordinator(uid string) bool {
	return c.hasPod(func(s *Set, pod *model.Pod) bool { return s.Role == model.Coordinator && pod.UID == uid })
}
