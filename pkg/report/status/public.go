package status

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Public returns what may be shown without a login: no name of a Trino user, and no text of Trino's.
// It copies field by field, so a new one is withheld until it is added here.
func (s Status) Public() Status {
	v, d := vocabularyOf(s), s.Daemon
	return Status{
		Running: s.Running, PublishedAt: s.PublishedAt, Stale: s.Stale, Groups: each(s.Groups, v.group),
		Daemon: Daemon{
			Version: d.Version, Identity: d.Identity, Namespace: d.Namespace, Watching: d.Watching, Config: d.Config, DryRun: d.DryRun,
			Problems: each(d.Problems, v.reason), Groups: d.Groups, Adopts: d.Adopts, Requests: d.Requests, Locks: d.Locks,
			Deployments: d.Deployments, AdoptsDeployments: d.AdoptsDeployments, NoWebhooks: d.NoWebhooks,
			Sites: each(d.Sites, func(site Site) Site {
				return Site{Name: site.Name, Unknown: v.reason(site.Unknown), Groups: site.Groups}
			}),
		},
	}
}

func each[T any](items []T, convert func(T) T) []T {
	out := slices.Clone(items)
	for i, item := range out {
		out[i] = convert(item)
	}
	return out
}

func (v vocabulary) group(g Group) Group {
	out := Group{
		Name: g.Name, Site: g.Site, State: g.State, Reason: v.reason(g.Reason), Clusters: each(g.Clusters, v.cluster), Warnings: each(g.Warnings, v.reason),
		MoreWarnings: g.MoreWarnings, Drains: g.Drains, Recent: g.Recent, PausedByConfig: g.PausedByConfig, SoakSeconds: g.SoakSeconds, StepSeconds: g.StepSeconds,
		After: g.After, MaxClustersOut: g.MaxClustersOut, Abridged: g.Abridged,
	}
	if u := g.Upstream; u != nil {
		out.Upstream = &model.Upstream{Waiting: v.word(u.Waiting), Images: u.Images, ID: u.ID, Follows: u.Follows}
	}
	return out
}

func (v vocabulary) cluster(c Cluster) Cluster {
	out := Cluster{
		Namespace: c.Namespace, Name: c.Name, State: c.State, Reason: v.reason(c.Reason), Health: c.Health, Available: c.Available, TakesTurns: c.TakesTurns,
		HandsOver: c.HandsOver, Step: c.Step, StepSince: c.StepSince, OutOfGateway: c.OutOfGateway, ExpeditedUntil: c.ExpeditedUntil, Verdict: c.Verdict.public(),
		PausedByConfig: c.PausedByConfig, Stage: c.Stage, Windows: c.Windows, CanarySeconds: c.CanarySeconds, ChangedConfigMaps: c.ChangedConfigMaps, KeepsQueries: c.KeepsQueries,
		Crashing: v.reason(c.Crashing), HeldBy: c.HeldBy, Images: c.Images, FrozenUntil: c.FrozenUntil, Parked: c.Parked, IdleTimeoutSeconds: c.IdleTimeoutSeconds, Sets: each(c.Sets, v.set),
	}
	if q := c.Queries; q != nil {
		out.Queries = &Queries{Unfinished: q.Unfinished, Oldest: each(q.Oldest, func(r model.Running) model.Running { return model.Running{ID: r.ID, Since: r.Since} })}
	}
	return out
}

func (v vocabulary) set(s Set) Set {
	return Set{
		Name: s.Name, Role: s.Role, Pods: s.Pods, Start: s.Start, Names: s.Names, Labelled: s.Labelled, Reason: v.reason(s.Reason),
		Paused: s.Paused, Pause: s.Pause, PausedByConfig: s.PausedByConfig, NotResumable: s.NotResumable, AtOnce: s.AtOnce, After: s.After,
		RestartSeconds: s.RestartSeconds, Basis: s.Basis, ConfigMaps: s.ConfigMaps,
	}
}

// public names the check that failed, and has none of what the checks found.
func (v Verdict) public() Verdict {
	out := Verdict{
		Release: v.Release, State: v.State, Since: v.Since, Until: v.Until, Changes: v.Changes, Dropped: v.Dropped, Refused: v.Refused, Check: v.Check,
		Undoable: v.Undoable, Undoing: v.Undoing, Spreading: v.Spreading, Ruled: v.Ruled, CheckReport: model.CheckReport{Checks: v.Checks},
	}
	if v.Check == model.CheckAbort {
		out.Why = "it was aborted"
	} else if v.Check != "" {
		out.Why = "it failed its " + string(v.Check)
	}
	return out
}
