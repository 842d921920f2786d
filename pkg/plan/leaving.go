package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
	"github.com/trino-rollout/trino-rollout/pkg/workload/adopt"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
)

// seeOff lets the leaving sets go, all at once: until the last of them has rolled, it needs the others to stand in.
func (p *planner) seeOff() {
	var leaving []*Set
	var names []string
	var busy *Cluster
	for _, s := range p.sets {
		if s.Departs() {
			if leaving, names = append(leaving, s), append(names, s.String()); busy == nil && !p.hasNothingLeft(s.cluster) {
				busy = s.cluster
			}
		}
	}
	if len(leaving) == 0 {
		return
	}
	// One sync drops the label set by set, and a later write of it may bring a template.
	due := p.timers.Lasted(timer.Departing.Of(names...), p.snap.Config.Settle) && !p.lingers()
	//guard:let-go-when-done
	if busy != nil {
		for _, s := range leaving {
			s.untidy = s.untidy.Or(p.departsAfter(s, busy))
		}
		return
	}
	// The copies go first everywhere: nobody follows the ConfigMaps of workers whose coordinator has left. The sets follow
	// in the same pass, since without copies nothing pins their pods.
	var drops, last []model.SetWrite
	settled := true
	for _, s := range leaving {
		s.untidy, settled = model.Because(model.CodeDeparting, "letting %s go", s.Name), due && p.mayWrite(s) && settled
		if s.DepartsForGood() && s.mayCopy() {
			drops = append(drops, copies.Tidy(s.Set, nil)...)
		}
		last = append(last, model.SetWrite{Set: s.Set, Action: model.ActionLetGo, Text: "let " + s.Name + " go, as its owner asked", Target: s.Object(), ResourceVersion: s.ResourceVersion})
	}
	if settled {
		p.Writes = slices.Concat(p.Writes, drops, last)
	}
}

// lingers reports that the leaving sets are to stay a while. It goes by the ledger alone, on which all leaders agree.
func (p *planner) lingers() bool {
	return len(p.ledger.Turns) > 0 || slices.ContainsFunc(p.sets, func(s *Set) bool {
		return s.Departs() && !s.cluster.is(model.StateGood) && !s.cluster.is(model.StateUnchecked)
	})
}

func (p *planner) departsAfter(s *Set, busy *Cluster) model.Reason {
	awaited, code := busy.Key, model.CodeQueued
	if len(p.ledger.Turns) > 0 {
		awaited = p.ledger.Turns[0].Cluster
	}
	if awaited == s.cluster.Key {
		code = model.CodeDeparting
	}
	return model.Because(code, "%s is let go once cluster %s is done", s.Name, awaited.Name)
}

// hasNothingLeft reports a cluster that Kubernetes would leave alone, and on which no turn relies.
func (p *planner) hasNothingLeft(c *Cluster) bool {
	unfinished := func(s *Set) bool {
		return !s.untidy.None() || len(s.Requested) > 0 || adopt.Releasable(s.SetObject, s.Pods(), *p.ledger) != nil
	}
	return c.unsettled.None() && promotion.Unproven(p.ledger, c.Cluster) == "" && p.inFlight(c, anyHold).None() && !slices.ContainsFunc(c.Sets, unfinished)
}
