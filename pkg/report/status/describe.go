package status

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/report/marks"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// These bound what servers and annotations can add to a status.
const (
	maxSentence = 400
	maxWarnings = 20
	maxDrains   = 20
)

// Why says what a pass left its group waiting for: the plan's reason, unless a request failed.
func Why(result controller.Result) model.Reason {
	if result.Err != nil && result.Plan.Snapshot.Unknown.None() {
		return model.Because(model.CodeRequestFailed, "%v", result.Err)
	}
	return result.Plan.Reason
}

// describe says how a group stands after a pass. A reason that was there before keeps its time.
func describe(result controller.Result, before *Group) *Group {
	p, snap := result.Plan, result.Plan.Snapshot
	g := &Group{
		Name: snap.Group, Clusters: make([]Cluster, len(p.Clusters)),
		Reason:         dated(Why(result), before.Reason, snap.Now),
		PausedByConfig: snap.Rules.Paused, SoakSeconds: snap.Rules.Soak.Seconds(), MaxClustersOut: snap.Rules.MaxClustersOut,
		After: snap.Rules.After, Upstream: new(promotion.Of(snap)),
	}
	earlier := make(map[model.Key]Cluster, len(before.Clusters))
	for _, c := range before.Clusters {
		earlier[c.Key()] = c
	}
	marked := marks.Of(p)
	for i, c := range p.Clusters {
		if g.Clusters[i] = describeCluster(p, c, earlier[c.Key]); snap.Unknown.None() {
			g.Clusters[i].Health = marked[c.Key].Health
		}
	}
	g.judge()
	g.addWarnings(p, before.Warnings)
	for _, asked := range p.Ledger.Evictions[:min(len(p.Ledger.Evictions), maxDrains)] {
		g.Drains = append(g.Drains, Drain{Pod: asked.Pod, Since: stamp(asked.First)})
	}
	return g
}

// addWarnings leaves out what is said already. A stall is a cluster's state.
func (g *Group) addWarnings(p *plan.Plan, before []Reason) {
	said := map[string]bool{g.Reason.Text: true}
	for _, c := range g.Clusters {
		said[c.Reason.Text] = said[c.Reason.Text] || c.State == Stalled || c.Reason.Code == model.CodeStalled
	}
	for _, warning := range p.Warnings {
		text := cut(warning.Text)
		if said[text] {
			continue
		}
		if said[text] = true; len(g.Warnings) == maxWarnings {
			g.MoreWarnings++
			continue
		}
		var known Reason
		if i := slices.IndexFunc(before, func(r Reason) bool { return r.Text == text }); i >= 0 {
			known = before[i]
		}
		if warning.Set != nil && warning.Set.Cluster != nil {
			warning.Reason = warning.For(warning.Set.Cluster.Key)
		}
		g.Warnings = append(g.Warnings, dated(warning.Reason, known, p.Snapshot.Now))
	}
}

// judge sets the group's state from its reason and its clusters.
func (g *Group) judge() {
	g.State = stateOf(g.Reason.Code)
	if g.State != Unknown && slices.ContainsFunc(g.Clusters, func(c Cluster) bool { return c.State == Stalled }) {
		g.State = Stalled
	}
}

func describeCluster(p *plan.Plan, c *plan.Cluster, before Cluster) Cluster {
	snap := p.Snapshot
	out := Cluster{
		Namespace: c.Namespace, Name: c.Name, Available: c.Available, HandsOver: c.HandsOver, TakesTurns: snap.Contacts(c.Cluster), PausedByConfig: snap.RulesOf(c.Key).Paused,
		Reason: dated(snap.Unknown.Or(c.Reason), before.Reason, snap.Now), Sets: make([]Set, len(c.Sets)),
		Stage: placeOf(snap, c), ChangedConfigMaps: changedConfigMaps(c),
		Queries: queriesOf(snap, c), KeepsQueries: c.KeepQueriesUntil.After(snap.Now), IdleTimeoutSeconds: idleTimeoutOf(snap, c),
	}
	rules := snap.RulesOf(c.Key)
	if out.Windows = len(rules.Windows) > 0; out.TakesTurns && rules.Trino.Canary != nil {
		out.CanarySeconds = rules.Trino.Canary.For.Seconds()
	}
	out.Verdict, out.HeldBy, out.Crashing = describeVerdict(&p.Ledger, c.Cluster), c.Held.Cluster, dated(c.Crashing, before.Crashing, snap.Now)
	if freeze, frozen := rules.Freezes.At(snap.Now); frozen {
		out.FrozenUntil = freeze.Until
	}
	if state := p.Ledger.Cluster(c.Key); state != nil {
		out.LostCatalogs = state.Comeback.Lost
	}
	if out.State = stateOf(out.Reason.Code); out.State != Unknown && (c.Stalled || out.failed()) {
		out.State = Stalled
	}
	// The stored ledger, since a dry run's plan has turns and holds that never happen.
	if turn := snap.Ledger.Turn(c.Key); turn != nil {
		out.Step, out.StepSince, out.OutOfGateway, out.Parked = turn.Step, stamp(turn.Since), Out(turn), turn.Parked
	}
	if c.ExpediteUntil.After(snap.Now) {
		out.ExpeditedUntil = c.ExpediteUntil
	}
	for i, s := range c.Sets {
		var known Reason
		if j := slices.IndexFunc(before.Sets, func(old Set) bool { return old.Name == s.Name }); j >= 0 {
			known = before.Sets[j].Reason
		}
		out.Sets[i] = Set{
			Name: s.Name, Role: s.Role, Start: s.Start, Pods: letters(snap, s), Paused: s.Paused, AtOnce: p.AtOnce(s),
			Pause: s.Pause(snap.Now), PausedByConfig: s.PausedByConfig, NotResumable: s.NotResumable,
			Names: podNames(s), Labelled: labelled(s), Reason: dated(s.Reason, known, snap.Now), Basis: basis(s.SetObject), ConfigMaps: watchedConfigMaps(s),
			After: slices.DeleteFunc(slices.Clone(s.After), func(key model.Key) bool { return snap.Set(key) == nil }),
		}
		out.Images = append(out.Images, release.Without(s.Template.Images, out.Images)...)
	}
	return out
}

// Out reports a turn that keeps its cluster from getting queries through the gateway.
func Out(turn *model.Turn) bool { return len(turn.Ours) > 0 }

func stateOf(code model.Code) State { return State(reasons.StateOf(code)) }

func letters(snap *model.Snapshot, s *plan.Set) string {
	out := make([]byte, len(s.Slots))
	for i, pod := range s.Slots {
		_, requested := slices.BinarySearch(s.Requested, s.Start+i)
		switch up := s.Up(pod, snap.Now); {
		case pod == nil:
			out[i] = render.PodMissing
		case pod.Terminating:
			out[i] = render.PodRestarting
		case !up && (requested || s.Outdated(pod)):
			out[i] = render.PodBroken
		case !up:
			out[i] = render.PodDown
		case s.Outdated(pod):
			out[i] = render.PodOutdated
		case requested:
			out[i] = render.PodRequested
		default:
			out[i] = render.PodCurrent
		}
	}
	for _, down := range s.Down {
		// A replacement that has been unready for long is no longer just restarting.
		if down.Held && snap.Ledger.Hold(s.Pod(down.Ordinal)) != nil && !snap.Broken(s.At(down.Ordinal)) {
			out[down.Ordinal-s.Start] = render.PodRestarting
		}
	}
	return string(out)
}

func podNames(s *plan.Set) (names []string) {
	for i := range s.Names {
		names = append(names, s.PodName(s.Start+i))
	}
	return names
}

func labelled(s *plan.Set) (places []int) {
	for _, ordinal := range s.Requested {
		if pod := s.At(ordinal); s.Outdated(pod) && pod.Ready {
			places = append(places, ordinal-s.Start)
		}
	}
	return places
}

// basis changes with all that a person can change about a set and the daemon minds.
// Labels and annotations do not move the generation, and a re-created set starts it afresh.
func basis(set *model.SetObject) string {
	sum := sha256.Sum256(fmt.Append(nil, set.UID, " ", set.Generation, set.Labels, set.Annotations))
	return fmt.Sprintf("%x", sum[:8])
}

func dated(reason model.Reason, before Reason, now time.Time) Reason {
	if reason.None() {
		return Reason{}
	}
	reason.Text, reason.Detail = cut(reason.Text), cut(reason.Detail)
	if before.Code == reason.Code && (before.Text == reason.Text || before.Text == "") {
		return Reason{Reason: reason, Since: before.Since}
	}
	return Reason{Reason: reason, Since: stamp(now)}
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

func cut(text string) string {
	if short := fmt.Sprintf("%.*s", maxSentence, text); short != text {
		return short + "…"
	}
	return text
}
