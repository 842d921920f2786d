package webhook

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

const (
	// answerPatience leaves the ledger most of a review's time. A slower answer serves the caller's next attempt.
	answerPatience = 3 * time.Second
	// questionLife outlasts the pause between two attempts.
	questionLife = time.Minute
)

// witness asks one group's coordinators what its evictions need to know. Only the leader's loop asks them otherwise,
// and any replica may get a review. It serves one batch at a time.
type witness struct {
	servers *observe.Servers
	// asked has when each subject was last wanted. An answer is dropped with its question.
	asked map[model.Question]time.Time
}

func newWitness() *witness {
	return &witness{servers: observe.NewServers(func() {}), asked: map[model.Question]time.Time{}}
}

// hear returns the readings for a batch. One answer can raise the next question.
func (w *witness) hear(snap *model.Snapshot, evictions []plan.Eviction) model.Readings {
	ctx, cancel := context.WithTimeout(context.Background(), answerPatience)
	defer cancel()
	began := time.Now()
	snap.Readings = w.servers.Readings(snap.Config)
	maps.DeleteFunc(w.asked, func(_ model.Question, at time.Time) bool { return began.Sub(at) > questionLife })
	w.ask(snap, nil)
	for news := true; news && ctx.Err() == nil; {
		news = false
		snap.Readings = w.servers.Readings(snap.Config)
		questions := plan.EvictionQuestions(snap, evictions)
		for i, q := range questions {
			subject := model.Question{Topic: q.Topic, UID: q.UID, IP: q.IP, Ports: q.Ports, DNSName: q.DNSName, URL: q.URL, Trino: q.Trino}
			news = news || w.asked[subject] != began
			w.asked[subject], questions[i].Every, questions[i].NotBefore = began, 0, began.Add(-time.Second)
		}
		if news {
			w.ask(snap, questions)
			w.servers.Await(ctx, questions)
		}
	}
	return w.servers.Readings(snap.Config)
}

// ask keeps the earlier questions open, without asking them again.
func (w *witness) ask(snap *model.Snapshot, questions []model.Question) {
	w.servers.Ask(context.Background(), snap.Rules.Trino, slices.AppendSeq(slices.Clone(questions), maps.Keys(w.asked)))
}
