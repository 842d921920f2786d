package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
)

// Verdict is how far the judging of a cluster's latest release has got.
type Verdict struct {
	Release string             `json:"release"`
	State   model.VerdictState `json:"state"`
	Since   time.Time          `json:"since"`
	// Until is the end of its canary.
	Until time.Time `json:"until,omitzero"`
	// Notes says what each check found, or could not tell.
	Notes map[model.Check]string `json:"notes,omitempty"`
	// Refused names a bad release that still holds the group: this one, or an earlier. Check and Why are about that.
	Refused string      `json:"refused,omitempty"`
	Check   model.Check `json:"check,omitempty"`
	Why     string      `json:"why,omitempty"`
	// Undoable means that the daemon knows earlier templates, and Undoing that they have been asked for.
	Undoable bool `json:"undoable,omitempty"`
	Undoing  bool `json:"undoing,omitempty"`
	// Ruled is the time in the last abort, undo or promote that the daemon has seen.
	Ruled time.Time `json:"ruled,omitzero"`
}

func describeVerdict(v *model.Verdict) Verdict {
	if v == nil {
		return Verdict{}
	}
	out := Verdict{
		Release: v.Release, State: v.State, Since: stamp(v.Since), Until: stamp(v.Until), Notes: v.Notes, Ruled: v.Ruled,
		Refused: v.Bad.Release, Check: v.Bad.Check, Why: v.Bad.Why, Undoing: v.Bad.Stands() && !v.Bad.Undo.IsZero(),
	}
	for name, good := range v.Good {
		out.Undoable = out.Undoable || good.Revision != cmp.Or(v.Sets[name].Revision, good.Revision)
	}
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
		return Reason{Reason: undoing.With("%s", c.Reason.Text), Since: c.Reason.Since, Next: reasons.Advice(model.CodeUndone)}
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
	case v.Undoing:
		return []string{"undoing a bad release"}
	case !v.Until.IsZero():
		return []string{"canary until " + v.Until.Format(time.RFC3339)}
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
