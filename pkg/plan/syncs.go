package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
)

// This file allows for a commit that reaches each cluster at its own time.

// awaitsSync is the gate that keeps a cluster from a change while that may still be on its way to those who must have it first.
func (p *planner) awaitsSync(s *Set, _ []*model.Pod) model.Reason {
	c := s.cluster
	waits := func(from time.Time, change, where string) model.Reason {
		until := from.Add(p.snap.Config.SyncSkew)
		//guard:sync-is-awaited=true
		if change == "" || p.timers.Reached(until) {
			return model.Reason{}
		}
		return model.Because(model.CodeSync, "cluster %s waits until %s at most for %s", c.Name, until.UTC().Format(time.RFC3339), where).With("that is %s", change)
	}
	arrived := c.attempt().Arrived
	for i := range p.ledger.Refusals {
		r := &p.ledger.Refusals[i]
		if p.isolated(r) {
			continue
		}
		change := release.AwaitsFix(r, c.course.ClusterState)
		// Within a group the trial sees to this.
		//guard:fix-is-tried-first-elsewhere
		if change != "" && r.Echoes && release.OnTrial(r, arrived) {
			return model.Because(model.CodeSync, "cluster %s waits for cluster %s of group %s to prove its fix", c.Name, r.By.Name, r.From).With("that is %s", change)
		}
		if no := waits(time.Unix(max(arrived.Unix(), r.Sync.Last), 0), change, "a fix that cluster "+r.By.Name+" has proved"); !no.None() {
			return no
		}
	}
	if !p.snap.Now.Before(arrived.Add(p.snap.Config.SyncSkew)) {
		return model.Reason{}
	}
	change, where := p.unsynced(c)
	return waits(arrived, change, "its change to reach "+where)
}

// unsynced names a change of a cluster's release, and who should have it too.
func (p *planner) unsynced(c *Cluster) (change, where string) {
	for _, name := range p.snap.Rules.After {
		if change = c.course.Lacks(promotion.Find(p.snap, name).Synced); change != "" {
			return change, "group " + name
		}
	}
	// One approval is to cover the whole stage.
	upTo := c.stage
	if promotion.Unapproved(p.snap, c.Cluster) {
		upTo++
	}
	for stage := range upTo {
		if reached, used := p.reachedStage(stage); used {
			if change = c.course.Lacks(reached); change != "" {
				return change, fmt.Sprintf("all of stage %d", stage+1)
			}
		}
	}
	return "", ""
}

// reachedStage returns what has been synced to all clusters of a stage, if that has any.
func (p *planner) reachedStage(stage int) (model.Synced, bool) {
	if p.synced == nil {
		p.synced = map[int]model.Synced{}
		stages := map[int][]*model.Cluster{}
		for _, c := range p.Clusters {
			stages[c.stage] = append(stages[c.stage], c.Cluster)
		}
		for each, clusters := range stages {
			p.synced[each] = release.Reached(p.ledger, clusters)
		}
	}
	reached, used := p.synced[stage]
	return reached, used
}

// echoRefusals copies the refusals of other groups that concern a cluster here. A copy outlives its original, since
// the group that made it cannot tell whom it still holds.
func (p *planner) echoRefusals() {
	copied := func(r model.Refusal) bool { return r.From != "" }
	if !slices.ContainsFunc(p.Clusters, (*Cluster).toBegin) && !slices.ContainsFunc(p.ledger.Refusals, copied) {
		return
	}
	groups, unknown := promotion.Others(p.snap)
	var kept []model.Refusal
	for _, r := range p.ledger.Refusals {
		from := groups[r.From]
		switch i := slices.IndexFunc(from.Refusals, func(original model.Refusal) bool { return sameRefusal(original, r) }); {
		case !copied(r) || unknown(r.From):
		case i >= 0:
			r = echo(from.Refusals[i], r.From)
		case slices.Contains(from.Good, r.Release.ID):
			continue
		case r.Echoes:
			fix := from.Fixes[r.By.Name]
			if r.Echoes = false; !r.Mended {
				r.Mended, r.Fix, r.Release.Changes = true, fix, release.Without(r.Release.Changes, fix)
			}
			if r.Sync.Next == 0 {
				release.Answered(&r, p.snap.Now)
			}
		}
		kept = append(kept, r)
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		for _, original := range groups[name].Refusals {
			r := echo(original, name)
			known := slices.ContainsFunc(kept, func(other model.Refusal) bool { return other.From == name && sameRefusal(other, r) })
			//guard:refusal-crosses-groups
			if !known && slices.ContainsFunc(p.Clusters, func(c *Cluster) bool { return c.toBegin() && p.concerns(&r, c) }) {
				kept = append(kept, r)
			}
		}
	}
	p.ledger.Refusals = kept
}

func sameRefusal(a, b model.Refusal) bool {
	return a.By.Name == b.By.Name && a.Release.ID == b.Release.ID
}

func echo(original model.Refusal, from string) model.Refusal {
	original.From, original.Echoes, original.By.Namespace = from, true, ""
	return original
}
