package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// The phrases that the tables and the page share.

// Sentence is the reason in full; in an abridged status, its code.
func (r Reason) Sentence() string {
	if r.Text == "" {
		return string(r.Code)
	}
	return r.String()
}

func (p Progress) String() string { return fmt.Sprintf("%d/%d", p.Done, p.Total) }

// Summary answers whether the group is finished.
func (g Group) Summary() string {
	pods := g.Progress()
	if g.State == Unknown && len(g.Clusters) == 0 {
		return "so its clusters cannot be shown"
	}
	if but := g.Caveat(); but != "" {
		return "up to date, but " + but
	}
	if g.State == Done {
		return fmt.Sprintf("up to date and in service: %s, %s", plural(len(g.Clusters), "cluster"), plural(pods.Total, "pod"))
	}
	done := g.count(func(c Cluster) bool { return c.State == Done })
	summary := fmt.Sprintf("not finished: %d of %s and %d of %s are up to date", done, plural(len(g.Clusters), "cluster"), pods.Done, plural(pods.Total, "pod"))
	if held := g.count(Cluster.held); held > 0 {
		summary += fmt.Sprintf("; %s held", plural(held, "cluster"))
	}
	return summary
}

func (g Group) count(picks func(Cluster) bool) (n int) {
	for _, c := range g.Clusters {
		if picks(c) {
			n++
		}
	}
	return n
}

func (c Cluster) held() bool { return c.HeldBy != model.Key{} }

func (c Cluster) paused() bool {
	return slices.ContainsFunc(c.Sets, func(s Set) bool { return s.Paused })
}

// Caveat says why a group that is done may not be as its reader expects.
func (g Group) Caveat() string {
	var all []string
	some := func(picks func(Cluster) bool, what string) {
		if n := g.count(picks); n > 0 {
			all = append(all, fmt.Sprintf("%d of %s %s", n, plural(len(g.Clusters), "cluster"), what))
		}
	}
	if g.State != Done {
		return ""
	}
	some(func(c Cluster) bool { return !c.Available || c.scaledAway(model.Coordinator) }, "cannot take queries")
	if off := g.Inactive(); off != "" && len(all) == 0 {
		all = append(all, off)
	}
	some(Cluster.paused, "paused")
	return strings.Join(all, "; ")
}

// AllWarnings counts those that are left out too.
func (g Group) AllWarnings() int { return len(g.Warnings) + g.MoreWarnings }

// Crashing names a pod whose container does not run, unless the lead does.
func (g Group) Crashing() Reason {
	if i := slices.IndexFunc(g.Clusters, func(c Cluster) bool { return !c.Crashing.None() }); i >= 0 && g.Clusters[i].Crashing.Detail != g.Lead().Detail {
		return g.Clusters[i].Crashing
	}
	return Reason{}
}

// Changes has a line for each change that the group's clusters are at, with their names.
func (g Group) Changes() []string { return g.alike(Cluster.Change) }

// alike has a line for each thing that there is to say of some clusters.
func (g Group) alike(say func(Cluster) string) (lines []string) {
	for _, alike := range render.Gather(g.Clusters, say) {
		var names []string
		for _, c := range alike.Items {
			names = append(names, g.Label(c))
		}
		slices.Sort(names)
		lines = append(lines, abridge(names)+": "+alike.Sentence)
	}
	return lines
}

// Change says what the cluster's release brings, for as long as that is news.
func (c Cluster) Change() string {
	if c.Verdict.State == model.VerdictGood && !c.Verdict.Spreading {
		return ""
	}
	return strings.Join(c.Verdict.Changes, ", ")
}

// Inactive names a backend that is off though no turn holds it out, or is empty.
func (g Group) Inactive() string {
	if i := slices.IndexFunc(g.Warnings, func(w Reason) bool { return w.Code == model.CodeBackendInactive }); i >= 0 {
		return g.Warnings[i].Text
	}
	return ""
}

// Lead is the reason to show first: a stall, if there is one, since the group cannot finish before it is mended.
func (g Group) Lead() Reason {
	if i := slices.IndexFunc(g.Clusters, func(c Cluster) bool { return c.State == Stalled }); i >= 0 && g.State == Stalled && g.Reason.Code != model.CodeHalted {
		return g.Clusters[i].whyStalled()
	}
	return g.Reason
}

// Label names a cluster of the group, with its namespace where the group spans several.
func (g Group) Label(c Cluster) string {
	if slices.ContainsFunc(g.Clusters, func(other Cluster) bool { return other.Namespace != c.Namespace }) {
		return c.Key().String()
	}
	return c.Name
}

// Flags lists what is special about a cluster now.
func (c Cluster) Flags() []string {
	flags := c.Verdict.flags()
	switch {
	case c.OutOfGateway:
		flags = append(flags, "out of the gateway")
	case c.scaledAway(model.Coordinator):
		flags = append(flags, "coordinator scaled to 0")
	case c.scaledAway(model.Worker):
		flags = append(flags, "workers scaled to 0")
	case !c.Available && c.Progress().Total > 0:
		flags = append(flags, "unavailable")
	}
	if c.held() && c.Reason.Code != model.CodeHeld {
		flags = append(flags, "held")
	}
	if i := slices.IndexFunc(c.Sets, func(s Set) bool { return s.Paused }); i >= 0 && c.Reason.Code != model.CodePaused {
		flags = append(flags, c.Sets[i].pauseFlag())
	}
	if !c.FrozenUntil.IsZero() && c.Reason.Code != model.CodeFrozen {
		flags = append(flags, "frozen until "+c.FrozenUntil.Format(time.RFC3339))
	}
	if !c.ExpeditedUntil.IsZero() {
		flags = append(flags, "expedited until "+c.ExpeditedUntil.UTC().Format(time.RFC3339))
	}
	if c.KeepsQueries {
		flags = append(flags, "keeps its queries")
	}
	return append(flags, c.releaseFlags()...)
}

func (s Set) pauseFlag() string {
	flag := "paused"
	if !s.Pause.Until.IsZero() {
		flag += " until " + s.Pause.Until.Format(time.RFC3339)
	}
	return strings.TrimSuffix(flag+": "+s.Pause.Reason, ": ")
}

// scaledAway reports a role that has a set, and no replica in any.
func (c Cluster) scaledAway(role model.Role) bool {
	sets := slices.DeleteFunc(slices.Clone(c.Sets), func(s Set) bool { return s.Role != role })
	return len(sets) > 0 && sum(sets).Total == 0
}

// Counts spells out the pods that are not up to date and up.
func (s Set) Counts() string {
	var parts []string
	add := func(word string, letters ...rune) {
		if n := s.count(letters...); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, word))
		}
	}
	add("outdated", render.PodOutdated)
	if n := len(s.Labelled); n > 0 && s.count(render.PodOutdated) >= n {
		parts[0] += fmt.Sprintf(" (%d labelled)", n)
	}
	add("labelled", render.PodRequested)
	add("restarting", render.PodRestarting)
	add("down", render.PodDown, render.PodBroken)
	add("missing", render.PodMissing)
	return strings.Join(parts, ", ")
}

// Line says which daemon a status is from.
func (d Daemon) Line() string {
	line := fmt.Sprintf("daemon %s in namespace %s, version %s, config %s, watching %s", d.Identity, d.Namespace, d.Version, d.Config, strings.Join(d.Watching, ","))
	if d.DryRun {
		line += ", dry run"
	}
	return line
}

// Absent is the sentence for a status whose daemon does not run.
func (s Status) Absent() string {
	return fmt.Sprintf("no daemon is running in namespace %s; -n names the daemon's namespace. A dry run publishes no status: see its page, or run `trino-rollout doctor`", s.Daemon.Namespace)
}

// Empty says why there is no group to show.
func (s Status) Empty() string {
	if s.Daemon.Identity == "" {
		return "The daemon has not published a status yet."
	}
	return "No set in the watched namespaces has the label " + model.LabelGroup + ", or is adopted."
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
