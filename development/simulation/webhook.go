package simulation

import (
	"context"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

const (
	// webhookTimeout is also the time between a drain's attempts.
	webhookTimeout = 10 * time.Second
	// requestLife is how long the API server may still carry out a request.
	requestLife = 50 * time.Second
)

// drain is a client that evicts one pod, and tries again until it gives up.
type drain struct {
	pod     *pod
	replica *replica
	until   time.Duration
	// delay lies between the webhook's yes and the eviction. With turnedDown, the API server then says no.
	delay      time.Duration
	turnedDown bool
	dryRun     bool
}

func (w *world) startDrain(d drain) {
	w.drains++
	w.attempt(&d)
}

func (w *world) attempt(d *drain) {
	if d.pod == nil || d.pod.terminating || d.pod.gone || w.now > d.until {
		w.drains--
		return
	}
	r := d.replica
	d.replica = r.other()
	w.after(webhookTimeout, func() { w.attempt(d) })
	if r.present() {
		t := r.newTask("webhook")
		t.run(func() { t.admit(d) })
	}
}

// abandoned reports that the API server no longer waits for this answer. The webhook then notes nothing.
func (t *task) abandoned() bool { return t.world.now-t.began.at >= webhookTimeout }

// admit does what the webhook does: a no from the caches is final, and a yes counts once it is stored.
func (t *task) admit(d *drain) {
	w, ctx, key := t.world, context.Background(), keyOf(d.pod.name)
	requests := []plan.Eviction{{Pod: key, DryRun: d.dryRun}}
	var verdict plan.Answer
	var readings model.Readings
	decide := func(snap *model.Snapshot) model.Change {
		snap.Readings = readings
		change, verdicts := plan.Evictions(snap, requests)
		verdict = verdicts[0]
		return change
	}
	cached := t.observer.Cached(t.replica.config, group)
	if decide(cached); verdict.Reason.None() && cached.Rules.Trino != nil {
		readings = t.hear(cached, requests)
	}
	if change := decide(cached); verdict.Reason.None() {
		if outcome, _ := t.ledger.Commit(ctx, cached, change.Confirm, decide); !outcome.Stored || t.abandoned() {
			return
		}
	}
	if verdict.Reason.None() {
		if !t.dead && !d.dryRun {
			w.evict(t, d)
		}
		return
	}
	w.logf("%s refuses to evict %s: %s", t, d.pod, verdict.Reason)
	w.reached["eviction refused"]++
	if d.pod.refused == 0 {
		d.pod.refused = t.began.at
	}
	if verdict.Record {
		refused := []plan.Eviction{verdict.Refused}
		_, _ = t.ledger.Commit(ctx, cached, nil, func(live *model.Snapshot) model.Change { return plan.RecordEvictions(live, refused) })
	}
}

// hear asks Trino what a review needs to know. A slow answer comes too late for it.
func (t *task) hear(snap *model.Snapshot, requests []plan.Eviction) model.Readings {
	s := &servers{task: t}
	for range 3 {
		snap.Readings = s.Readings(snap.Config)
		for _, q := range plan.EvictionQuestions(snap, requests) {
			if t.world.now >= t.world.slowAnswers {
				s.send(q)
			}
		}
	}
	return s.readings
}

func (w *world) evict(t *task, d *drain) {
	p := d.pod
	if p.aside() && !p.gone {
		w.logf("%s admits the eviction of %s", t, p)
		w.judge.evictsSpare(t, p)
		w.stopSpare(p, w.Fleet.Stop.duration())
	}
	if !p.alive() {
		return
	}
	w.logf("%s admits the eviction of %s", t, p)
	w.reached[anAction+"admit an eviction"]++
	free := w.judge.needsNoHold(t, p)
	if d.turnedDown {
		return
	}
	w.after(d.delay, func() {
		if free {
			w.terminate(p)
		} else if p.alive() {
			w.judge.disrupt(p)
		}
	})
}
