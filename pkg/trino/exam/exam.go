// Package exam runs the checks that judge a release by its users' queries: the rehearsal, the canary and PromQL.
//
// It is the only holder of query texts. They stay in memory, go nowhere but back to Trino, and are in no Finding or error.
package exam

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// sampleLife is how long a sample that no check has used is kept.
const sampleLife = 24 * time.Hour

// Coordinator is what the checks ask of one.
type Coordinator interface {
	History(ctx context.Context, each func(trino.Query)) error
	Validate(ctx context.Context, q trino.Query) (errorName string, err error)
}

// Subject is one check of one cluster.
type Subject struct {
	model.Exam
	Settings *config.Trino
	Own      Coordinator
	// Others has a coordinator for each of the Exam's Peers.
	Others []Coordinator
}

// Examiner remembers what each cluster's queries were like before its release. The zero value is ready for use.
type Examiner struct {
	mu      sync.Mutex
	samples map[model.Key]*sample
}

// sample is never changed once it is kept, but for used.
type sample struct {
	name string
	used time.Time
	// valid has passed validation, and sound has the shapes that ran and never failed.
	valid []trino.Query
	sound map[shape]bool
	// problem is why none could be validated.
	problem error
	// borrowed means that it was taken on a peer.
	borrowed bool
}

// Answer runs the check that a topic stands for.
func (e *Examiner) Answer(ctx context.Context, topic model.Topic, s Subject) (model.Finding, error) {
	switch topic {
	case model.TopicSample:
		return e.takeSample(ctx, s)
	case model.TopicRehearsal:
		return e.rehearse(ctx, s)
	case model.TopicCanary:
		return e.canary(ctx, s)
	}
	return askPrometheus(ctx, s.Settings.Canary.PromQL, s.Cluster)
}

func (e *Examiner) keep(s Subject, taken sample) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.samples == nil {
		e.samples = map[model.Key]*sample{}
	}
	taken.name, taken.used = s.Sample, time.Now()
	e.samples[s.Cluster] = &taken
}

// recall returns the zero sample where a new leader has none, or only that of an earlier release.
func (e *Examiner) recall(s Subject) sample {
	e.mu.Lock()
	defer e.mu.Unlock()
	known := e.samples[s.Cluster]
	if known == nil || known.name != s.Sample || s.Sample == "" {
		return sample{}
	}
	known.used = time.Now()
	return *known
}

// Forget drops the samples that have long been out of use.
func (e *Examiner) Forget(now time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.samples, func(_ model.Key, s *sample) bool { return now.Sub(s.used) > sampleLife })
}
