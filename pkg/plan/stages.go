package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
)

// frontier is a cluster of the first stage that the later ones must wait for, if there is one.
type frontier struct {
	*Cluster
	why model.Reason
}

// trackStages runs each stage's soak, and finds the frontier.
func (p *planner) trackStages() {
	before, soaks := p.ledger.StageSoaks, map[model.Key]time.Time{}
	if p.ledger.StageSoaks = nil; len(p.snap.Rules.Stages) == 0 {
		return
	}
	for _, c := range p.Clusters {
		c.stage = p.snap.Rules.StageOf(c.Namespace, c.Name)
		since, soaking := before[c.Key]
		var no model.Reason
		if lacks := promotion.Unproven(p.ledger, c.Cluster); lacks != "" {
			soaks[c.Key], no = time.Time{}, model.Because(model.CodeStage, "waiting for stage %d to finish", c.stage+1).With("cluster %s %s", c.Name, lacks)
		} else if soaking || c.finished {
			if since, no = p.soakStage(c, since); !no.None() {
				soaks[c.Key] = since
			}
		} else if !c.Observed() {
			no = model.Because(model.CodeStage, "waiting for stage %d to finish", c.stage+1).With("cluster %s has just changed", c.Name)
		}
		// A stage that is still rolling says more than the soak of one of its clusters.
		if f := p.frontier; !no.None() && (f.Cluster == nil || c.stage < f.stage || c.stage == f.stage && f.why.Code == model.CodeSoak && no.Code == model.CodeStage) {
			p.frontier = frontier{c, no}
		}
	}
	p.ledger.StageSoaks = soaks
	p.warnOfUnusedStages()
}

// soakStage returns since when a finished cluster has been healthy, and says why that is not long enough.
func (p *planner) soakStage(c *Cluster, since time.Time) (time.Time, model.Reason) {
	// A pod that is evicted during the soak is no fault, but the soak begins only once every pod has come up.
	//guard:stage-soak-needs-health
	if p.unhealthy(c) || since.IsZero() && !p.inFlight(c, anyHold).None() {
		return time.Time{}, model.Because(model.CodeSoak, "the soak of stage %d starts once cluster %s is healthy", c.stage+1, c.Name)
	}
	if since.IsZero() {
		since = p.snap.Now
	}
	if stages := p.snap.Rules.Stages; c.stage < len(stages) {
		if end := since.Add(stages[c.stage].Soak); !p.timers.Reached(end) {
			return since, model.Because(model.CodeSoak, "stage %d is soaking: cluster %s until %s", c.stage+1, c.Name, end.UTC().Format(time.RFC3339))
		}
	}
	return since, model.Reason{}
}

// warnOfUnusedStages catches a misspelt name, which would let its cluster go last and without approval.
func (p *planner) warnOfUnusedStages() {
	stages := p.snap.Rules.Stages
	i := slices.IndexFunc(p.Clusters, func(c *Cluster) bool { return c.stage == len(stages) })
	if i < 0 {
		return
	}
	var unused []string
	for _, stage := range stages {
		for _, pattern := range stage.Clusters {
			if !slices.ContainsFunc(p.Clusters, func(c *Cluster) bool { return config.Names(pattern, c.Namespace, c.Name) }) {
				unused = append(unused, fmt.Sprintf("%q", pattern))
			}
		}
	}
	if len(unused) > 0 {
		p.warn(nil, model.Because(model.CodeStageUnused, "no stage names cluster %s, which so goes last, and no cluster matches %.200s", p.Clusters[i].Name, strings.Join(unused, ", ")))
	}
}

func (p *planner) earlierStage(s *Set, _ []*model.Pod) model.Reason {
	c, f := s.cluster, p.frontier
	// Of those that the stage may be waiting for, the earliest goes.
	sooner := func(other *Cluster) bool {
		return f.stage < other.stage && other.stage < c.stage && other.toBegin() && p.outOfOrder(other)
	}
	//guard:stage-order
	if f.Cluster != nil && f.stage < c.stage && (!p.breaksCircle(c, f.Cluster) || slices.ContainsFunc(p.Clusters, sooner)) {
		return f.why
	}
	return model.Reason{}
}

func (p *planner) approval(s *Set, _ []*model.Pod) model.Reason {
	//guard:stage-approval
	if c := s.cluster; promotion.Unapproved(p.snap, c.Cluster) {
		return model.Because(model.CodeApproval, "stage %d needs approval", c.stage+1)
	}
	return model.Reason{}
}
