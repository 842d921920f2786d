package turn

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// This file is for a cluster that users can reach while it restarts.

// Exposed reports a cluster that would still get queries during its turn, by the gateway's last answer.
func (p *Planner) Exposed(cluster *model.Cluster) bool {
	_, exposed := p.leavable(cluster)
	return exposed
}

// Quiet is Idle for such a cluster, which has been waited for since then.
func (p *Planner) Quiet(cluster *model.Cluster, since time.Time) model.Reason {
	return p.neverIdle(cluster, p.Idle(cluster), since, "idle for "+p.quietPeriod(cluster).String())
}

// neverIdle stops promising an end to a wait that only the users can end. Its words stay the same while queries come and go.
func (p *Planner) neverIdle(cluster *model.Cluster, busy model.Reason, since time.Time, what string) model.Reason {
	if busy.Code != model.CodeBusy || !p.timers.Reached(since.Add(3*p.quietPeriod(cluster))) {
		return busy
	}
	no := model.Because(model.CodeNeverIdle, "cluster %s has not been %s since %s, and waits until it is", cluster.Name, what, since.UTC().Format(time.RFC3339))
	if running := Running(p.snap, cluster); len(running) > 0 && p.snap.Now.Sub(running[0].Since) > time.Minute {
		return no.With("the oldest query is %s", running[0].Describe(p.snap.Now))
	}
	return no
}

// Lull says why a handover is not worth trying now. An answer must be newer than the last try. look is how to ask once more,
// and is zero where no query can run.
func (p *Planner) Lull(cluster *model.Cluster, tried, since time.Time) (look model.Question, no model.Reason) {
	load, asOf, unknown := p.queries(cluster, time.Time{})
	p.askForTransactions(cluster, load)
	c, up := p.serving(cluster)
	if !unknown.None() || !up {
		return look, unknown.Or(model.Because(model.CodeTurn, "waiting for the coordinator of cluster %s to be up", cluster.Name))
	}
	if load.Unfinished > 0 && p.stranded(cluster) {
		return look, model.Reason{}
	}
	if work := load.Work(p.snap.Now); work != "" || !asOf.After(tried) {
		busy := model.Because(model.CodeBusy, "waiting for a moment at which cluster %s runs no query, to hand it over to its new coordinator", cluster.Name)
		return look, p.neverIdle(cluster, busy, since, "without a query")
	}
	return p.question(c, model.TopicQueries), model.Reason{}
}

// Outversioned reports a worker that its coordinator lists with another version than one that it gives work to.
func (p *Planner) Outversioned(cluster *model.Cluster, pod *model.Pod) bool {
	r := p.roster(cluster, loosely, time.Time{})
	//guard:only-other-versions-go-freely=true
	return r != nil && (r.outversioned[pod.Name] || r.outversioned[pod.IP])
}

// Split reports a cluster that has such workers beside those at work.
func (p *Planner) Split(cluster *model.Cluster) bool {
	r := p.roster(cluster, loosely, time.Time{})
	return r != nil && slices.ContainsFunc(r.uncounted, func(pod *model.Pod) bool { return p.Outversioned(cluster, pod) })
}

// stranded reports a cluster whose queries all wait for a worker that is not going to come. They keep nothing busy.
func (p *Planner) stranded(cluster *model.Cluster) bool {
	load, _, unknown := p.queries(cluster, time.Time{})
	r := p.roster(cluster, 2*closely, time.Time{})
	//guard:running-query-is-not-stranded
	if !unknown.None() || load.Unfinished > load.Waiting {
		return false
	}
	if r == nil || r.active > 0 || len(r.uncounted) == 0 {
		return false
	}
	// A coordinator with no active worker lists none, so they are asked themselves. One that is of its version may yet register.
	c := coordinators(cluster)[0]
	own := p.askCoordinator(c, model.TopicIdentity, once, time.Time{}).Identity
	if slices.ContainsFunc(r.uncounted, func(pod *model.Pod) bool {
		theirs := p.askCoordinator(coordinator{c.set, pod.Name, pod}, model.TopicIdentity, once, time.Time{}).Identity
		return !own.Good() || !theirs.Good() || own.Value.Version == theirs.Value.Version
	}) {
		return p.persists(cluster, timer.TwoVersions, cluster.String()+r.uncounted[len(r.uncounted)-1].UID)
	}
	return true
}

// whileReachable says how much of a busy cluster's reason stands. Half way to another version, it waits for no more than it must.
func (p *Planner) whileReachable(turn *model.Turn, cluster *model.Cluster, busy model.Reason, costless bool) model.Reason {
	load, _, _ := p.queries(cluster, time.Time{})
	if costless || load.Work(p.snap.Now) == "" && p.Split(cluster) {
		return model.Reason{}
	}
	if turn.Step != model.StepDrain {
		return busy
	}
	return p.neverIdle(cluster, busy, turn.Since, "idle for "+p.quietPeriod(cluster).String())
}
