package turn

import (
	"cmp"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// queries sums the load of the coordinators that could have any, and says when the oldest answer was asked for.
// That time is zero where every coordinator is missing or dead.
func (p *Planner) queries(cluster *model.Cluster, since time.Time) (load model.Queries, asOf time.Time, unknown model.Reason) {
	for _, c := range coordinators(cluster) {
		dead, waiting := c.pod == nil, model.Reason{}
		if p.snap.Broken(c.pod) {
			dead, waiting = p.dead(c)
		}
		if unknown = unknown.Or(waiting); dead || !waiting.None() {
			// A lagging cache shows a coordinator so that has long been back, and busy.
			key := model.Key{Namespace: cluster.Namespace, Name: c.name}
			p.Reads = append(p.Reads, key)
			//guard:live-broken-coordinator
			if !p.snap.Confirmed(key) {
				unknown = unknown.Or(model.Because(model.CodeTurn, "checking that pod %s is really down, and so runs no query", c.name))
			}
			continue
		}
		reading := p.askCoordinator(c, model.TopicQueries, closely, since).Queries
		switch {
		case reading.Err != "":
			unknown = model.Because(model.CodeTrinoUnknown, "cannot see the queries of coordinator %s: %s", c.name, reading.Err)
		case !after(p, reading, since):
			unknown = unknown.Or(model.Because(model.CodeTurn, "waiting for coordinator %s to list its queries", c.name))
		}
		load.Unfinished += reading.Value.Unfinished
		load.Waiting += reading.Value.Waiting
		load.Transactions += reading.Value.Transactions
		load.NoTransactions = cmp.Or(load.NoTransactions, reading.Value.NoTransactions)
		if reading.Value.FetchedBy.After(load.FetchedBy) {
			load.FetchedBy = reading.Value.FetchedBy
		}
		load.Latest += c.pod.UID + reading.Value.Latest
		if asOf.IsZero() || reading.At.Before(asOf) {
			asOf = reading.At
		}
	}
	return load, asOf, unknown
}

// Idle is asked only while the cluster gets no queries, so the quiet period cannot begin before it left.
func (p *Planner) Idle(cluster *model.Cluster) model.Reason {
	load, asOf, unknown := p.queries(cluster, time.Time{})
	p.askForTransactions(cluster, load)
	if !unknown.None() || asOf.IsZero() {
		return unknown
	}
	busy := model.Because(model.CodeBusy, "waiting for cluster %s to be idle for %s", cluster.Name, p.quietPeriod(cluster))
	//guard:wait-for-idle
	if load.Unfinished > 0 {
		return p.busyWith(busy, cluster, load.Unfinished)
	}
	//guard:open-transactions
	if load.Transactions > 0 {
		return busy.With("%s", load.Work(p.snap.Now))
	}
	idleFor := p.quietPeriod(cluster)
	// An answer must show the quiet period's end; the clock alone does not.
	if end := p.timers.Since(timer.Idle.Of(load.Latest)).Add(idleFor); asOf.Before(end) {
		if p.timers.Reached(end) {
			p.queries(cluster, end)
		}
		return busy.With(reasons.Quiet+"that must last %s", idleFor)
	}
	//guard:unfetched-results
	if !p.timers.Reached(load.FetchedBy) {
		return busy.With("%s", load.Work(p.snap.Now))
	}
	return model.Reason{}
}

// askForTransactions adds them to the questions on queries. A coordinator that will not tell must still get its fix.
func (p *Planner) askForTransactions(cluster *model.Cluster, load model.Queries) {
	for _, c := range coordinators(cluster) {
		if c.pod != nil && c.pod.IP != "" {
			q := p.question(c, model.TopicQueries)
			q.Draining = true
			p.ask(q)
		}
	}
	if load.NoTransactions != "" {
		p.warn(cluster, model.Because(model.CodeExposed, "the restart of cluster %s does not wait for open transactions, since it cannot list them: %s", cluster.Name, load.NoTransactions))
	}
}

// drain waits for idle, and then holds the turn at its restart step for as long as that lasts.
func (p *Planner) drain(turn *model.Turn, cluster *model.Cluster, costless bool) model.Reason {
	timeout := p.snap.RulesOf(cluster.Key).Trino.IdleTimeout
	no := p.Idle(cluster)
	//guard:stranded-queries-keep-nothing-busy
	if no.Code == model.CodeBusy && p.stranded(cluster) {
		no = model.Reason{}
	}
	if turn.Exposed && no.Code == model.CodeBusy {
		no = p.whileReachable(turn, cluster, no, costless)
	}
	turn.Forced = turn.Forced && !p.keepsQueries(cluster)
	if !no.None() && !turn.Forced {
		//guard:step-back-needs-a-query
		if turn.Step == model.StepRestart && p.seemsIdle(cluster) {
			return no
		}
		p.move(turn, model.StepDrain)
		if !p.timers.Reached(turn.Since.Add(timeout)) {
			return no
		}
		if !p.proceeds(cluster) {
			p.warn(cluster, model.Because(model.CodeIdleTimeout, "cluster %s has not been idle within %s, and goes on waiting", cluster.Name, timeout).With("%s", no.Detail))
			return no
		}
		turn.Forced = true
	}
	if turn.Forced {
		p.warn(cluster, model.Because(model.CodeIdleTimeout, "cluster %s has not been idle within %s, and restarts with its queries", cluster.Name, timeout).With("%s", no.Detail))
	}
	p.move(turn, model.StepRestart)
	return model.Reason{}
}

// seemsIdle reports a cluster of which we have only had no time yet to see that it is idle, as a new leader has not.
func (p *Planner) seemsIdle(cluster *model.Cluster) bool {
	load, _, unknown := p.queries(cluster, time.Time{})
	overdue := p.timers.Lasted(timer.IdleUnproven.Of(cluster.String()), p.quietPeriod(cluster)+timer.Skew)
	return load.Unfinished+load.Transactions == 0 && unknown.Code != model.CodeTrinoUnknown && !overdue
}

// Confirm has the gateway and the coordinators asked once more, just before a wave. Advance judges their answers.
func (p *Planner) Confirm(turn *model.Turn, cluster *model.Cluster, wave string) model.Reason {
	since := p.timers.Since(timer.Wave.Of(wave))
	confirmed := len(turn.Backends) == 0 || after(p, p.askGateway(closely, since), since)
	//guard:confirm-each-wave=true
	if _, _, unknown := p.queries(cluster, since); confirmed && (unknown.None() || turn.Forced) {
		return model.Reason{}
	}
	return model.Because(model.CodeTurn, "confirming that cluster %s is out of the gateway and idle", cluster.Name)
}
