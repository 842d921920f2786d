package observe

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/gateway"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
	"github.com/trino-rollout/trino-rollout/pkg/trino/exam"
)

// Servers asks one group's coordinators and gateway beside the loop, and remembers what they last said.
type Servers struct {
	// answered is called after each answer.
	answered func()

	mu       sync.Mutex
	config   *config.Config
	askings  map[subject]*asking
	readings model.Readings
	// memories outlast a pause in the questions, so that it costs no download.
	memories map[string]memory
	examiner exam.Examiner
}

// memoryLife is how long a coordinator is remembered after the last question to it.
const memoryLife = 10 * time.Minute

type memory struct {
	*trino.Memory
	wanted time.Time
}

type subject struct {
	topic model.Topic
	uid   string
}

// asking is the latest request on a subject. The answer to one that has been dropped is discarded.
type asking struct {
	began, ended time.Time
	cancel       context.CancelFunc
	memory       *trino.Memory
	// done is closed once the answer has been kept.
	done chan struct{}
}

// NewServers returns a Servers that has asked nothing yet.
func NewServers(answered func()) *Servers { return &Servers{answered: answered} }

// Readings returns the answers given under a config. A new config starts with none, so that all is checked again.
func (s *Servers) Readings(cfg *config.Config) model.Readings {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.config != cfg {
		for _, a := range s.askings {
			a.cancel()
		}
		s.config, s.askings, s.memories = cfg, map[subject]*asking{}, map[string]memory{}
		s.readings = model.Readings{Coordinators: map[string]model.Report{}, Refused: map[string]string{}}
	}
	return model.Readings{Gateway: s.readings.Gateway, Coordinators: maps.Clone(s.readings.Coordinators), Refused: maps.Clone(s.readings.Refused)}
}

// Ask sends the questions that are due without waiting, and returns when the next one is; zero for never.
func (s *Servers) Ask(ctx context.Context, cfg *config.Trino, questions []model.Question) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	var next time.Time
	wanted := map[string]bool{}
	for _, q := range questions {
		wanted[q.UID] = true
		s.memories[q.UID] = memory{cmp.Or(s.memories[q.UID].Memory, new(trino.Memory)), now}
		switch last := s.askings[subject{q.Topic, q.UID}]; {
		case last != nil && last.ended.IsZero():
		case last == nil || last.began.Before(q.NotBefore) || q.Every > 0 && !now.Before(last.ended.Add(q.Every)):
			ctx, cancel := context.WithCancel(ctx)
			a := &asking{began: now, cancel: cancel, memory: s.memories[q.UID].Memory, done: make(chan struct{})}
			s.askings[subject{q.Topic, q.UID}] = a
			go s.ask(ctx, cmp.Or(q.Trino, cfg), q, a)
		case q.Every > 0 && (next.IsZero() || last.ended.Add(q.Every).Before(next)):
			next = last.ended.Add(q.Every)
		}
	}
	for key, a := range s.askings {
		if key.uid != "" && !wanted[key.uid] {
			a.cancel()
			delete(s.askings, key)
			delete(s.readings.Coordinators, key.uid)
		}
	}
	maps.DeleteFunc(s.memories, func(_ string, m memory) bool { return now.Sub(m.wanted) > memoryLife })
	s.examiner.Forget(now)
	return next
}

// Await returns once none of these questions is still on its way, or ctx has ended.
func (s *Servers) Await(ctx context.Context, questions []model.Question) {
	for _, q := range questions {
		s.mu.Lock()
		a := s.askings[subject{q.Topic, q.UID}]
		s.mu.Unlock()
		if a != nil && a.done != nil {
			select {
			case <-a.done:
			case <-ctx.Done():
			}
		}
	}
}

func reading[T any](a *asking, value T, err error) model.Reading[T] {
	if err != nil {
		return model.Reading[T]{At: a.began, Err: err.Error()}
	}
	return model.Reading[T]{At: a.began, Value: value, Took: time.Since(a.began)}
}

// addressee is the pod that a question goes to. cfg is its group's settings.
func addressee(cfg *config.Trino, q model.Question, memory *trino.Memory) trino.Coordinator {
	return trino.Coordinator{Config: cmp.Or(q.Trino, cfg), IP: q.IP, Ports: q.Ports, DNSName: q.DNSName, Memory: memory}
}

func (s *Servers) ask(ctx context.Context, cfg *config.Trino, q model.Question, a *asking) {
	defer a.cancel()
	defer close(a.done)
	coordinator := addressee(cfg, q, a.memory)
	var keep func(*model.Report)
	switch q.Topic {
	case model.TopicBackends:
		backends, err := gateway.Backends(ctx, cfg.Gateway)
		if backends != nil {
			// One backend's problem must not hide the others.
			err = nil
		}
		keep = func(*model.Report) { s.readings.Gateway = reading(a, backends, err) }
	case model.TopicStarted:
		started, err := coordinator.Started(ctx)
		keep = func(r *model.Report) { r.Started = reading(a, started, err) }
	case model.TopicQueries:
		ask := coordinator.Load
		if q.Draining {
			ask = coordinator.Remaining
		}
		queries, asOf, err := ask(ctx, q.NotBefore)
		running := a.memory.Running()
		keep = func(r *model.Report) {
			r.Running = running
			if r.Queries = reading(a, queries, err); asOf.Before(a.began) {
				r.Queries.At = asOf
			}
		}
	case model.TopicIdentity:
		identity, err := coordinator.Identity(ctx, q.URL)
		keep = func(r *model.Report) { r.Identity = reading(a, identity, err) }
	case model.TopicStopping:
		stopping, err := coordinator.Stopping(ctx)
		keep = func(r *model.Report) { r.Stopping = reading(a, stopping, err) }
	case model.TopicWorkers:
		nodes, err := coordinator.Workers(ctx)
		keep = func(r *model.Report) { r.Workers = reading(a, nodes, err) }
	case model.TopicProbe:
		err := coordinator.Probe(ctx)
		keep = func(r *model.Report) { r.Probe = reading(a, struct{}{}, err) }
	default:
		found, err := s.examine(ctx, cfg, q, coordinator)
		keep = func(r *model.Report) { r.Findings = model.With(r.Findings, q.Topic, reading(a, found, err)) }
	}
	s.mu.Lock()
	if s.askings[subject{q.Topic, q.UID}] == a {
		a.ended = time.Now()
		report := s.readings.Coordinators[q.UID]
		if keep(&report); q.UID != "" {
			s.readings.Coordinators[q.UID] = report
		}
	}
	s.mu.Unlock()
	s.answered()
}

// AwaitLull asks a coordinator without pause, and reports true at a moment at which it runs no query.
func (s *Servers) AwaitLull(ctx context.Context, q model.Question) bool {
	s.mu.Lock()
	known := s.memories[q.UID].Memory
	s.mu.Unlock()
	return addressee(nil, q, known).AwaitLull(ctx)
}

// Switched notes how a switch went, and forgets all that the gateway said before it.
func (s *Servers) Switched(change model.Switch, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readings.Gateway = model.Reading[[]model.Backend]{}
	key := subject{topic: model.TopicBackends}
	delete(s.askings, key)
	delete(s.readings.Refused, change.Backend)
	if err != nil {
		// The next attempt follows the next reading, which now waits its interval.
		now := time.Now()
		s.askings[key] = &asking{began: now, ended: now, cancel: func() {}}
		s.readings.Refused[change.Backend] = err.Error()
	}
}
