package observe

import (
	"context"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
	"github.com/trino-rollout/trino-rollout/pkg/trino/exam"
)

// examine runs one check of a release.
func (s *Servers) examine(ctx context.Context, cfg *config.Trino, q model.Question, own trino.Coordinator) (model.Finding, error) {
	subject := exam.Subject{Exam: *q.Exam, Settings: own.Config, Own: own}
	s.mu.Lock()
	for _, peer := range q.Exam.Peers {
		subject.Others = append(subject.Others, addressee(cfg, peer, s.memories[peer.UID].Memory))
	}
	s.mu.Unlock()
	return s.examiner.Answer(ctx, q.Topic, subject)
}
