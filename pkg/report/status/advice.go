package status

import (
	"fmt"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// This file gives each reason its next step, for the subcommands, the page and the notices.

// adviser knows the clusters of one daemon.
type adviser struct {
	namespace string
	clusters  map[model.Key]*Cluster
	// named finds those of other groups, whose refusals name no namespace. held lists whom each one's refusals hold.
	named map[string]*Cluster
	held  map[*Cluster][]string
}

func (s *Status) adviser() adviser {
	a := adviser{namespace: s.Daemon.Namespace, clusters: map[model.Key]*Cluster{}, named: map[string]*Cluster{}, held: map[*Cluster][]string{}}
	groups := s.here().Groups
	for _, g := range groups {
		for i := range g.Clusters {
			c := &g.Clusters[i]
			if a.clusters[c.Key()] = c; c.Verdict.Refused != "" {
				a.named[c.Name] = c
			}
		}
	}
	for _, g := range groups {
		for _, c := range g.Clusters {
			if by := a.cluster(c.HeldBy); by != nil {
				a.held[by] = append(a.held[by], c.Name)
			}
		}
	}
	return a
}

func (a adviser) cluster(key model.Key) *Cluster {
	if key.Namespace == "" {
		return a.named[key.Name]
	}
	return a.clusters[key]
}

// Spreads names the clusters that would get a release which its own cluster has dropped, if that one were promoted.
func (s Status) Spreads(c Cluster) []string {
	a := s.adviser()
	return a.spreads(a.cluster(c.Key()))
}

func (a adviser) spreads(c *Cluster) []string {
	if c == nil || !c.Verdict.Dropped {
		return nil
	}
	return a.held[c]
}

func (a adviser) next(r model.Reason) string {
	c := a.cluster(r.Cluster)
	if c == nil {
		return reasons.AdviceFor(r, reasons.Daemon{Namespace: a.namespace})
	}
	r.Cluster = c.Key()
	daemon := reasons.Daemon{Namespace: a.namespace, Can: c.can}
	switch spreads := a.spreads(c); {
	case r.Code == model.CodeHeld && len(spreads) > 0:
		return reasons.Complete(fmt.Sprintf("Sync the revert or the fix to the held clusters too. To send the refused change to %s all the same, run `trino-rollout promote CLUSTER --spread`.", abridge(spreads)), r, daemon)
	case r.Code == model.CodePaused && !c.can("resume"):
		return "Lift its pause: " + c.notResumable() + "."
	// The steps of an undo ask nothing of anybody.
	case c.Verdict.Undoing && r.Text == c.Reason.Text:
		r = c.whyStalled().Reason
	}
	return reasons.AdviceFor(r, daemon)
}

// can reports whether a subcommand would be carried out for the cluster.
func (c *Cluster) can(subcommand string) bool {
	switch v := c.Verdict; subcommand {
	case "undo":
		return v.Undoable && !v.Undoing && v.State != model.VerdictUndone
	case "forget":
		return c.Parked
	case "resume":
		return c.notResumable() == ""
	case "promote":
		order, _ := c.Promotion()
		return order != "" || c.Stage.Unapproved != ""
	}
	return true
}

func (c *Cluster) notResumable() string {
	if i := slices.IndexFunc(c.Sets, func(s Set) bool { return s.NotResumable != "" }); i >= 0 {
		return c.Sets[i].NotResumable
	}
	return ""
}

// Promotion returns the check that `promote` would overrule, if any, and the words for that.
func (c Cluster) Promotion() (_ model.Order, done string) {
	unproven := slices.Contains([]model.Code{model.CodeProbeFailed, model.CodeCheckUnable, model.CodeHookFailed}, c.Reason.Code)
	switch v := c.Verdict; {
	case len(c.LostCatalogs) > 0:
		return model.OrderAccept, "goes on without its lost catalogs"
	case v.State == model.VerdictCanary:
		return model.OrderPass, "has its canary ended"
	case v.Refused != "" || unproven && v.State != model.VerdictGood:
		return model.OrderAccept, "accepted"
	}
	return "", ""
}

// Next is the step that a status would give for a reason about one cluster of a plan.
func Next(p *plan.Plan, c *plan.Cluster, reason model.Reason, namespace string) string {
	cluster := describeCluster(p, c, Cluster{})
	return adviser{namespace: namespace, clusters: map[model.Key]*Cluster{c.Key: &cluster}}.next(reason.For(c.Key))
}

func (s *Status) advise() {
	here := s.adviser()
	s.eachReason(func(g *Group, r *Reason) {
		// A command from here would reach the wrong daemon.
		if g != nil && g.Site != "" {
			r.Next = reasons.AdviceFor(model.Reason{Code: r.Code, Detail: r.Detail}, reasons.Daemon{})
		} else if !r.None() {
			r.Next = here.next(r.Reason)
		}
	})
	for i := range s.Groups {
		s.Groups[i].dropRivalAdvice()
	}
}

// dropRivalAdvice leaves a group that needs a person with one next step. Its warnings follow from that trouble, or can wait.
func (g *Group) dropRivalAdvice() {
	for i := 0; i < len(g.Warnings) && g.State == Stalled; i++ {
		g.Warnings[i].Next = ""
	}
}

// eachReason passes no group with the daemon's own.
func (s *Status) eachReason(visit func(*Group, *Reason)) {
	for i := range s.Daemon.Problems {
		visit(nil, &s.Daemon.Problems[i])
	}
	for i := range s.Daemon.Sites {
		visit(nil, &s.Daemon.Sites[i].Unknown)
	}
	for i := range s.Groups {
		g := &s.Groups[i]
		visit(g, &g.Reason)
		for j := range g.Warnings {
			visit(g, &g.Warnings[j])
		}
		for j := range g.Clusters {
			c := &g.Clusters[j]
			visit(g, &c.Reason)
			visit(g, &c.Crashing)
			for k := range c.Sets {
				visit(g, &c.Sets[k].Reason)
			}
		}
	}
}
