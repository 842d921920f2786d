package status

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
)

// Verdict is how far the judging of a cluster's latest release has got.
type Verdict struct {
	Release string        `json:"release"`
	State   model.Verdict `json:"state"`
	Since   time.Time     `json:"since"`
	// Changes says what the release brings. It has no value but an image.
	Changes []string `json:"changes,omitempty"`
	// Until is the end of its canary.
	Until time.Time `json:"until,omitzero"`
	model.CheckReport
	// Refused names a bad release that still holds the group: this one, or an earlier. Check and Why are about that.
	Refused string      `json:"refused,omitempty"`
	Check   model.Check `json:"check,omitempty"`
	Why     string      `json:"why,omitempty"`
	// Dropped means that the cluster which refused it no longer wants it, so that to accept it would only spread it.
	Dropped bool `json:"dropped,omitempty"`
	// Undoable means that the daemon can give the pods an earlier release, and Undoing that it does.
	Undoable bool `json:"undoable,omitempty"`
	Undoing  bool `json:"undoing,omitempty"`
	// Spreading means that it is good, and that other clusters are still to get it.
	Spreading bool `json:"spreading,omitempty"`
	// Ruled is the time in the last abort, undo or promote that the daemon has seen.
	Ruled time.Time `json:"ruled,omitzero"`
}

func describeVerdict(ledger *model.Ledger, cluster *model.Cluster) Verdict {
	state := ledger.Cluster(cluster.Key)
	if state == nil {
		return Verdict{}
	}
	a, earlier := &state.Attempt, state.Good
	out := Verdict{Release: state.Latest().ID, State: state.Verdict(), Since: stamp(a.Since), Until: stamp(a.Until), CheckReport: state.CheckReport, Ruled: state.Ruled}
	out.Changes = release.Describe(state.Latest())
	if a.State == model.StateGood {
		out.Since, out.Spreading, earlier = stamp(state.Since), release.Spreading(ledger, state), state.Before
	}
	course := release.Course{ClusterState: state, Ledger: ledger, Sets: cluster.Sets}
	for _, r := range ledger.Refusals {
		if r.By == cluster.Key || release.Orphan(ledger, &r) && !course.Holds(&r, false).None() {
			out.Refused, out.Check, out.Why = r.Release.ID, r.Check, r.Why
			out.Undoing = !r.Mended && a.Back != nil
			out.Dropped = r.By != cluster.Key || r.Release.ID != out.Release
		}
	}
	_, whole, differs := release.WayBack(cluster, earlier)
	out.Undoable = whole && differs
	return out
}

// failed reports a cluster whose release will not arrive without a person. A newer one that is settling may be its fix.
func (c Cluster) failed() bool {
	return c.Reason.Code != model.CodeSettling && (c.Verdict.State == model.VerdictBad || c.Verdict.Undoing)
}

// whyStalled names the bad release where the cluster's own reason is only a step of its undo, which asks nothing of anybody.
func (c Cluster) whyStalled() Reason {
	if v, code := c.Verdict, c.Reason.Code; v.Undoing && stateOf(code) == Rolling && code != model.CodeStalled {
		undoing := model.Because(model.CodeUndone, "cluster %s is going back to its last good release, since %s was bad: %s", c.Name, v.Refused, v.Why)
		return Reason{Reason: undoing.With("%s", c.Reason.Text).For(c.Key()), Since: c.Reason.Since, Next: c.Reason.Next}
	}
	return c.Reason
}

// flags lists what is special about a verdict.
func (v Verdict) flags() []string {
	switch {
	case v.State == model.VerdictBad:
		return []string{"bad release"}
	case v.State == model.VerdictUndone:
		return []string{"release undone"}
	case v.State == model.VerdictUnchecked:
		return []string{"release unchecked until it has pods"}
	case v.Undoing:
		return []string{"undoing a bad release"}
	case !v.Until.IsZero():
		return []string{"canary until " + v.Until.Format(time.RFC3339)}
	case len(v.Ended(model.Unable)) > 0:
		return []string{"unchecked by " + strings.Join(v.Ended(model.Unable), " and ")}
	}
	return nil
}

// ClusterOf finds the cluster that a set belongs to.
func (s Status) ClusterOf(set model.Key) (Cluster, bool) {
	for _, g := range s.Groups {
		for _, c := range g.Clusters {
			if c.Namespace == set.Namespace && slices.ContainsFunc(c.Sets, func(s Set) bool { return s.Name == set.Name }) {
				return c, true
			}
		}
	}
	return Cluster{}, false
}
