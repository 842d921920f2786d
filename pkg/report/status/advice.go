package status

import (
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
)

func (r *Reason) advise() { r.Next = reasons.AdviceFor(r.Reason) }

func (s *Status) advise() { s.eachReason((*Reason).advise) }

func (s *Status) eachReason(visit func(*Reason)) {
	for i := range s.Daemon.Problems {
		visit(&s.Daemon.Problems[i])
	}
	for i := range s.Daemon.Sites {
		visit(&s.Daemon.Sites[i].Unknown)
	}
	for i := range s.Groups {
		g := &s.Groups[i]
		visit(&g.Reason)
		for j := range g.Warnings {
			visit(&g.Warnings[j])
		}
		for j := range g.Clusters {
			c := &g.Clusters[j]
			visit(&c.Reason)
			for k := range c.Sets {
				visit(&c.Sets[k].Reason)
			}
		}
	}
}
