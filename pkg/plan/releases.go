package plan

import (
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
)

// This file runs each cluster's state machine. census.go and checks.go give it its inputs, undo.go goes back, and
// arbiter.go says whose go it is.

// maxFirstReads bounds the sets whose first sight is read live, since all reads of a pass have seconds to end in.
const maxFirstReads = 16

// standingOfRelease is what one plan knows of a cluster's release.
type standingOfRelease struct {
	// course points into the ledger. Until the cluster has been seen at rest, its state is one that is not stored.
	course release.Course
	pods   release.Census
	// superseded means that the pods are not being compared with the stored attempt's target: the owner has changed
	// something that has yet to settle, or this plan has changed the target.
	superseded bool
	// finished means that this plan has found its release good.
	finished bool
	// checking is what its check waits for.
	checking model.Reason
	// stays is why a cluster with a bad release is still in the gateway.
	stays model.Reason
	// comeback is what a coordinator that has restarted has yet to show, and hooked why the hook has given no verdict.
	comeback, hooked model.Reason
}

func (c *Cluster) attempt() *model.Attempt { return &c.course.Attempt }

// Changing reports a write to its sets that has yet to settle, or that Kubernetes has yet to see. That may be a fix.
func (c *Cluster) Changing() bool { return c.superseded || !c.Observed() }

func (c *Cluster) is(state model.State) bool { return c.attempt().State == state }

// begun reports an attempt that has touched the cluster.
func (c *Cluster) begun() bool { return !c.attempt().Begun.IsZero() }

// toBegin reports a release that has yet to touch the cluster, with its go or without.
func (c *Cluster) toBegin() bool { return c.attempt().Forward() && c.attempt().Open() && !c.begun() }

// Observed reports that Kubernetes has seen the last write to each of its sets.
func (c *Cluster) Observed() bool {
	return !slices.ContainsFunc(c.Sets, func(s *Set) bool { return !s.Observed() })
}

// loadStates leaves the ledger a state for each cluster that has or can have one, and for no other.
func (p *planner) loadStates() {
	states := make([]model.ClusterState, 0, len(p.Clusters))
	for _, c := range p.Clusters {
		c.course = release.Course{Ledger: p.ledger, Now: p.snap.Now, Undoes: p.undoes(c), Skew: p.snap.Config.SyncSkew, Sets: c.Cluster.Sets}
		if old := p.ledger.Cluster(c.Key); old != nil {
			states = append(states, *old)
		} else if c.Observed() && p.known() {
			states = append(states, model.ClusterState{Cluster: c.Key})
		} else {
			c.course.ClusterState = &model.ClusterState{Cluster: c.Key}
			continue
		}
		c.course.ClusterState = &states[len(states)-1]
	}
	if p.known() {
		p.ledger.Clusters = states
	}
}

func (p *planner) trackReleases() {
	for _, c := range p.Clusters {
		p.follow(c)
		p.nameUnseen(c)
	}
	for _, c := range p.Clusters {
		c.pods = p.census(c)
		switch p.trackComeback(c); {
		case c.superseded:
		case c.Observed():
			p.judge(c)
		default:
			// An autoscaler's write looks the same as a new template for a moment, and must not cancel a check.
			c.checking = p.test(c).Waiting
		}
	}
	p.echoRefusals()
	for _, c := range p.Clusters {
		c.Held = p.held(c)
	}
	p.forgetRefusals()
}

// follow brings a cluster's state up to what its owner has settled on.
func (p *planner) follow(c *Cluster) {
	if !c.Observed() {
		return
	}
	first := len(c.course.Good.Sets) == 0
	p.enlist(c)
	switch a := c.attempt(); {
	case first && a.UnderWay():
		// A daemon that kept no releases began it.
		a.Wanted = c.course.Wanted(c.Cluster)
		c.course.Pins = a.Wanted.Sets
	case !c.wantsMore():
		if a.State == model.StateWaiting && a.Wanted.Unnamed {
			again := c.course.Wanted(c.Cluster)
			if !slices.Equal(a.Wanted.Changes, again.Changes) {
				c.course.Arrive(nil, slices.DeleteFunc(slices.Clone(again.Changes), func(change string) bool { return release.Shared([]string{change}, a.Wanted.Changes) != "" }))
			}
			again.ID, again.Sets = a.Wanted.ID, a.Wanted.Sets
			a.Wanted = again
		}
	case first || c.unsettled.None():
		c.course.Follow(c.course.Wanted(c.Cluster), p.stalledInAttempt(c))
	default:
		c.superseded = true
	}
	p.noteRetarget(c)
}

// wantsMore reports that the owner wants something which the cluster's state does not have yet.
func (c *Cluster) wantsMore() bool {
	latest := c.course.Latest().Sets
	return slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Wanted().Adds(latest[s.Name]) })
}

// enlist takes what a set runs at first sight for good, and forgets the sets that have gone.
func (p *planner) enlist(c *Cluster) {
	good := &c.course.Good
	if len(good.Sets) == len(c.Sets) && !slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.good() == model.Version{} }) {
		return
	}
	if len(good.Sets) == 0 {
		c.course.Basis, c.course.Since = model.BasisFound, p.snap.Now
	}
	sets := make(map[string]model.Version, len(c.Sets))
	for _, s := range c.Sets {
		if sets[s.Name] = s.good(); s.good() == (model.Version{}) {
			// A cache that lags may lack the only pod that shows what the set ran.
			if sets[s.Name] = s.Running(); len(p.Confirm) < maxFirstReads {
				p.fresh(s.Key)
			}
		}
	}
	good.Sets = sets
	if a := c.attempt(); c.is(model.StateGood) && !c.wantsMore() {
		good.ID = c.ReleaseID()
	} else if a.Wanted.Sets != nil {
		// A set that joins with nothing to restart leaves the attempt as it is.
		wanted := maps.Clone(sets)
		maps.Copy(wanted, a.Wanted.Sets)
		if a.Wanted.Sets = wanted; !c.wantsMore() {
			c.course.Rename(c.ReleaseID())
		}
	}
}

func (s *Set) good() model.Version { return s.cluster.course.Good.Sets[s.Name] }

// noteRetarget leaves a cluster to the next plan once its target is no longer the one that its pods were compared with.
func (p *planner) noteRetarget(c *Cluster) {
	if slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Target != c.attempt().TargetOf(s.Set) }) {
		c.superseded, c.unsettled = true, model.Because(model.CodeSettling, "cluster %s is changing course", c.Name)
		p.retargeted = c.unsettled
	}
}

// judge moves a cluster's attempt on, as far as its pods and its checks allow.
func (p *planner) judge(c *Cluster) {
	passes := c.course.Obey(c.Ruling)
	for p.noteRetarget(c); !c.superseded; p.noteRetarget(c) {
		found := release.Result{Outcome: model.Passed}
		if passes {
			found.Report.Record(model.CheckCanary, model.Unable, "ended by `trino-rollout promote`")
		} else {
			found = p.test(c)
		}
		c.checking = found.Waiting
		from, checks := *c.attempt(), p.checks(c)
		to := release.Next(&from, checks, c.pods, found.Outcome)
		if to == from.State {
			return
		}
		//guard:state-needs-a-live-list
		if !passes && !p.listed(c) {
			return
		}
		if from.State == model.StateGood && c.asksRestart() {
			// A restart's labels follow its annotation.
			c.course.Follow(model.Release{ID: c.course.Good.ID, Sets: c.course.Good.Sets, Changes: []string{release.RestartChange}}, false)
		} else {
			c.course.Move(to, checks, found)
			p.warnUnchecked(c, found.Report)
		}
		if c.is(model.StateGood) && from.Forward() {
			p.ledger.Soak, c.finished = model.Soak{Cluster: c.Key}, true
		}
		if c.checking, c.pods, passes = (model.Reason{}), p.census(c), false; to == model.StateRefused {
			return
		}
	}
}

func (c *Cluster) asksRestart() bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool {
		return slices.ContainsFunc(s.due, func(pod *model.Pod) bool { return s.ToRestart[pod.UID] })
	})
}

// listed has all of a cluster's pods read live, and reports whether they were. A lagging cache can hide any of them.
func (p *planner) listed(c *Cluster) bool {
	all := true
	for _, s := range c.Sets {
		all = p.fresh(s.Key) && all
	}
	return all
}

// releaseReason says what keeps a cluster from being done besides its pods, and whether that comes before all else.
func (p *planner) releaseReason(c *Cluster) (_ model.Reason, leads bool) {
	switch a := c.attempt(); {
	case c.superseded || !c.Observed() && !a.Open():
		// It may be the fix, and `wait` must not fail the very sync that brings that.
		return c.unsettled, c.superseded && (a.State == model.StateRefused || a.Back != nil)
	case a.State == model.StateRefused:
		return p.refusal(c), true
	case a.State == model.StateUndone:
		return undone(c), true
	case !c.checking.None():
		return c.checking, !p.phase(c).is(hasTurn | setAside)
	case a.Open():
		return judging(c), false
	}
	return model.Reason{}, false
}

func judging(c *Cluster) model.Reason {
	return model.Because(model.CodeJudging, "checking the release of cluster %s", c.Name)
}
