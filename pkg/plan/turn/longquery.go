package turn

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Running lists a cluster's oldest unfinished queries, as its coordinators last gave them.
func Running(snap *model.Snapshot, cluster *model.Cluster) []model.Running {
	var all []model.Running
	for _, c := range coordinators(cluster) {
		if c.pod != nil && snap.Readings.Coordinators[c.pod.UID].Queries.Known(snap.Now) {
			all = append(all, snap.Readings.Coordinators[c.pod.UID].Running...)
		}
	}
	slices.SortFunc(all, model.OldestFirst)
	return all[:min(len(all), model.MaxRunning)]
}

// busyWith counts a cluster's queries, and names the oldest.
func (p *Planner) busyWith(busy model.Reason, cluster *model.Cluster, unfinished int) model.Reason {
	if running := Running(p.snap, cluster); len(running) > 0 {
		return busy.With("unfinished queries: %d; the oldest is %s", unfinished, running[0].Describe(p.snap.Now))
	}
	return busy.With("unfinished queries: %d", unfinished)
}

// proceeds reports a cluster whose turn goes on at idleTimeout, and fails the queries that still run.
func (p *Planner) proceeds(cluster *model.Cluster) bool {
	return cluster.FailsQueries(p.snap.Now) || !p.keepsQueries(cluster) && p.snap.RulesOf(cluster.Key).Trino.ProceedOnIdleTimeout
}

func (p *Planner) keepsQueries(cluster *model.Cluster) bool {
	//guard:keep-queries
	return p.snap.Now.Before(cluster.KeepQueriesUntil)
}

// DrainOverdue reports a turn that has waited for its cluster's queries for idleTimeout, and goes on waiting.
func (p *Planner) DrainOverdue(turn *model.Turn, cluster *model.Cluster) bool {
	trino := p.snap.RulesOf(cluster.Key).Trino
	return turn.Step == model.StepDrain && trino != nil && p.timers.Reached(turn.Since.Add(trino.IdleTimeout)) && !p.proceeds(cluster)
}

// WatchQueries keeps a cluster's queries in view before its turn, so that `expedite` can name them.
func (p *Planner) WatchQueries(cluster *model.Cluster) {
	for _, c := range coordinators(cluster) {
		p.askCoordinator(c, model.TopicQueries, loosely, time.Time{})
	}
}

// Listed reports whether a draining cluster's coordinators list their queries, or else whether one fails to.
// Neither holds before the first answer.
func (p *Planner) Listed(cluster *model.Cluster) (listed, failed bool) {
	_, _, unknown := p.queries(cluster, time.Time{})
	return unknown.None(), unknown.Code == model.CodeTrinoUnknown
}
