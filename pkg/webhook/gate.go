package webhook

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// recordPause lets the records of a burst gather, so that their writes do not crowd out the holds'.
const recordPause = 100 * time.Millisecond

// gate takes evictions to the ledger.
type gate struct {
	world   controller.World
	report  *report
	asks    *batches[*ask]
	waiting *batches[plan.Eviction]
	// witnesses has a *witness for each group.
	witnesses sync.Map
}

// ask is an eviction that waits for its verdict.
type ask struct {
	plan.Eviction
	caller  context.Context
	verdict chan plan.Answer
}

func (a *ask) abandoned() bool { return a.caller.Err() != nil }

func newGate(world controller.World, report *report) *gate {
	g := &gate{world: world, report: report}
	g.asks, g.waiting = newBatches(g.commit), newBatches(g.record)
	return g
}

func (g *gate) cached(group string) *model.Snapshot {
	return g.world.Observer.Cached(g.world.Config(), group)
}

// guess is the caches' verdict, of which only a no counts.
func (g *gate) guess(group string, eviction plan.Eviction) plan.Answer {
	_, verdicts := plan.Evictions(g.cached(group), []plan.Eviction{eviction})
	return verdicts[0]
}

func (g *gate) decide(ctx context.Context, group string, eviction plan.Eviction) plan.Answer {
	verdict := g.guess(group, eviction)
	if verdict.Reason.None() {
		verdict = g.confirm(ctx, group, eviction)
	}
	if verdict.Record {
		// A record that is dropped is asked for again by the next retry.
		g.waiting.add(group, verdict.Refused)
		g.report.waits(group, eviction.Pod, verdict)
	}
	return verdict
}

func (g *gate) confirm(ctx context.Context, group string, eviction plan.Eviction) plan.Answer {
	a := &ask{Eviction: eviction, caller: ctx, verdict: make(chan plan.Answer, 1)}
	if !g.asks.add(group, a) {
		return unrecorded("%d evictions of group %s wait for its ledger already", maxWaiting, group)
	}
	select {
	case verdict := <-a.verdict:
		return verdict
	case <-ctx.Done():
		return unrecorded("the ledger of group %s did not answer in time", group)
	}
}

func unrecorded(format string, args ...any) plan.Answer {
	return plan.Answer{Reason: model.Because(model.CodeRequestFailed, format, args...)}
}

func evictionsOf(asks []*ask) []plan.Eviction {
	evictions := make([]plan.Eviction, len(asks))
	for i, a := range asks {
		evictions[i] = a.Eviction
	}
	return evictions
}

// sift refuses those for which an earlier request has left no room, which spares a burst its live reads.
func sift(cached *model.Snapshot, asks []*ask) (hopeful []*ask, pods []model.Key) {
	_, verdicts := plan.Evictions(cached, evictionsOf(asks))
	for i, a := range asks {
		if verdicts[i].Reason.None() {
			hopeful, pods = append(hopeful, a), append(pods, a.Pod)
		} else {
			a.verdict <- verdicts[i]
		}
	}
	return hopeful, pods
}

func (g *gate) commit(group string, asks []*ask) {
	cached := g.cached(group)
	asks = slices.DeleteFunc(asks, (*ask).abandoned)
	if cached.Rules.Trino != nil {
		w, _ := g.witnesses.LoadOrStore(group, newWitness())
		readings := w.(*witness).hear(cached, evictionsOf(asks))
		cached = g.cached(group)
		cached.Readings = readings
	}
	asks, pods := sift(cached, asks)
	if len(asks) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var verdicts []plan.Answer
	outcome, err := g.world.Ledger.Commit(ctx, cached, pods, func(live *model.Snapshot) (change model.Change) {
		// A hold for a caller that has gone would block the group until it lapsed.
		asks = slices.DeleteFunc(asks, (*ask).abandoned)
		change, verdicts = plan.Evictions(live, evictionsOf(asks))
		return change
	})
	g.report.troubles.Note("record evictions of group "+group, err)
	for i, a := range asks {
		if !outcome.Stored {
			a.verdict <- unrecorded("the eviction cannot be recorded in the ledger of group %s: %v", group, err)
			continue
		}
		if verdicts[i].Held {
			g.report.held(group, a.Pod, verdicts[i])
		}
		a.verdict <- verdicts[i]
	}
}

func (g *gate) record(group string, refused []plan.Eviction) {
	cached := g.cached(group)
	decide := func(snap *model.Snapshot) model.Change { return plan.RecordEvictions(snap, refused) }
	if !ledger.Pending(cached, decide(cached)) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := g.world.Ledger.Commit(ctx, cached, nil, decide)
	g.report.troubles.Note("record waiting evictions of group "+group, err)
	time.Sleep(recordPause)
}
