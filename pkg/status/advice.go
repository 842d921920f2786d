package status

import (
	"github.com/trino-rollout/trino-rollout/pkg/internal/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Advice returns the next thing to do about a code, or "" for one that this version does not know.
func Advice(code model.Code) string { return reasons.Advice(code) }

func (r *Reason) advise() { r.Next = reasons.AdviceFor(r.Reason) }

func (s *Status) advise() {
	for i := range s.Daemon.Problems {
		s.Daemon.Problems[i].advise()
	}
	for i := range s.Groups {
		g := &s.Groups[i]
		g.Reason.advise()
		for j := range g.Warnings {
			g.Warnings[j].advise()
		}
		for j := range g.Clusters {
			c := &g.Clusters[j]
			c.Reason.advise()
			for k := range c.Sets {
				c.Sets[k].Reason.advise()
			}
		}
	}
}
