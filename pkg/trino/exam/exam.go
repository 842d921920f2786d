// Package exam runs the checks that judge a release or a restart: the rehearsal, the canary, PromQL, the catalogs and the hook.
//
// It is the only holder of query texts. They stay in memory, go nowhere but back to Trino, and are in no Finding or error.
package exam

import (
	"context"
	"fmt"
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
	URL() string
	History(ctx context.Context, each func(trino.Query)) error
	Views(ctx context.Context, id string) (texts []string, whole bool, err error)
	Validate(ctx context.Context, q trino.Query) (errorName string, err error)
	Catalogs(ctx context.Context) ([]string, error)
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

// Answer runs the check that a topic stands for. An error is one that may pass by itself.
func (e *Examiner) Answer(ctx context.Context, topic model.Topic, s Subject) (model.Finding, error) {
	check := map[model.Topic]func(context.Context, Subject) (model.Finding, error){
		model.TopicSample: e.takeSample, model.TopicRehearsal: e.rehearse, model.TopicCanary: e.canary,
		model.TopicPromQL: askPrometheus, model.TopicMetrics: findMetrics, model.TopicCatalogs: findCatalogs, model.TopicHook: callHook,
	}[topic]
	found, err := check(ctx, s)
	if trino.PastLimit(err) {
		return finding(model.Unable, "the list of queries cannot be read: %v", err), nil
	}
	return found, err
}

func finding(outcome model.Outcome, format string, args ...any) model.Finding {
	return model.Finding{Outcome: outcome, Note: fmt.Sprintf(format, args...)}
}

func (e *Examiner) keep(s Subject, taken sample) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.samples == nil {
		e.samples = map[model.Key]*sample{}
	}
	taken.name, taken.used = s.Before.Sample, time.Now()
	e.samples[s.Cluster] = &taken
}

// recall returns the zero sample where a new leader has none, or only that of an earlier release.
func (e *Examiner) recall(s Subject) sample {
	e.mu.Lock()
	defer e.mu.Unlock()
	known := e.samples[s.Cluster]
	if known == nil || known.name != s.Before.Sample || known.name == "" {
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
