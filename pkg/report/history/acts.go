package history

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// maxActs bounds those that a group's history keeps.
const maxActs = 200

// Act is something that a person has done to a cluster. Its JSON is a stored format.
type Act struct {
	// Group is filled in by the reader.
	Group   string    `json:"group,omitempty"`
	Cluster model.Key `json:"cluster"`
	// At is when the daemon saw it.
	At   time.Time `json:"at"`
	Verb Verb      `json:"verb"`
	// Release is the one that was ruled on or approved.
	Release string    `json:"release,omitempty"`
	Until   time.Time `json:"until,omitzero"`
	Reason  string    `json:"reason,omitempty"`
	// By is the user in Kubernetes, where that is known.
	By string `json:"by,omitempty"`
	// Ruled tells one ruling from the next.
	Ruled time.Time `json:"ruled,omitzero"`
}

// Verb is the subcommand that does an Act, in the past tense.
type Verb string

const (
	paused    Verb = "paused"
	resumed   Verb = "resumed"
	approved  Verb = "approved"
	expedited Verb = "expedited"
)

var verbs = map[model.Order]Verb{model.OrderAbort: "aborted", model.OrderUndo: "undone", model.OrderAccept: "promoted", model.OrderPass: "promoted"}

// sameKind reports two acts of which the later takes the place of the earlier.
func (a Act) sameKind(b Act) bool {
	pauses := func(a Act) bool { return a.Verb == paused || a.Verb == resumed }
	return a.Cluster == b.Cluster && (a.Verb == b.Verb || pauses(a) && pauses(b) || !a.Ruled.IsZero() && !b.Ruled.IsZero())
}

func (a Act) same(b Act) bool {
	return a.Cluster == b.Cluster && a.Verb == b.Verb && a.Release == b.Release && a.Reason == b.Reason && a.Until.Equal(b.Until) && a.Ruled.Equal(b.Ruled)
}

// standing lists the acts that a cluster's annotations show. One that is not paused shows as resumed.
func standing(c *plan.Cluster, now time.Time) []Act {
	acts := []Act{{Verb: resumed}}
	if i := slices.IndexFunc(c.Sets, func(s *plan.Set) bool { paused, _ := model.PausedBy(s.Annotations, now); return paused }); i >= 0 {
		pause := c.Sets[i].Pause(now)
		acts[0] = Act{Verb: paused, Until: pause.Until, Reason: clip(pause.Reason, maxChange), By: c.Sets[i].SteeredBy()}
	}
	for _, s := range c.Sets {
		by := s.SteeredBy()
		// A pause that has run out is nobody's doing.
		if _, ranOut := s.Annotations[model.AnnotationPaused]; acts[0].Verb == resumed && (!ranOut || s.Annotations[model.AnnotationPaused] == "false") {
			acts[0].By = by
		}
		if r := c.Ruling; r.Order != "" && s.Annotations[model.AnnotationVerdict] == r.String() {
			acts = append(acts, Act{Verb: verbs[r.Order], Release: clip(r.Release, maxChange), Ruled: r.At, By: by})
		}
		if id := s.Annotations[model.AnnotationApproved]; id != "" {
			acts = append(acts, Act{Verb: approved, Release: clip(id, maxChange), By: by})
		}
		if s.Annotations[model.AnnotationExpedite] != "" && now.Before(c.ExpediteUntil) {
			acts = append(acts, Act{Verb: expedited, Until: c.ExpediteUntil.UTC(), By: by})
		}
	}
	// A subcommand writes one set after another.
	var firsts []Act
	for _, act := range acts {
		if act.Cluster, act.At, act.By = c.Key, stamp(now), clip(act.By, maxChange); !slices.ContainsFunc(firsts, act.sameKind) {
			firsts = append(firsts, act)
		}
	}
	return firsts
}

// record adds the acts that differ from the last of their kind.
func record(acts, news []Act) []Act {
	for _, act := range news {
		last := Act{Cluster: act.Cluster, Verb: resumed}
		for _, old := range acts {
			if old.sameKind(act) {
				last = old
			}
		}
		if !last.same(act) {
			acts = append(acts, act)
		}
	}
	return acts
}

// Sentence says who did what.
func (a Act) Sentence() string {
	words := []string{string(a.Verb)}
	if a.By != "" {
		words = append(words, "by "+a.By)
	}
	if !a.Until.IsZero() {
		words = append(words, "until "+a.Until.Format(time.RFC3339))
	}
	if a.Release != "" {
		words = append(words, "(release "+a.Release+")")
	}
	if a.Reason != "" {
		words = append(words, "("+a.Reason+")")
	}
	return strings.Join(words, " ")
}

// WithActs returns the rollouts, each with the acts on its release, or from its own time.
func (h History) WithActs() []Rollout {
	rollouts := append([]Rollout{}, h.Rollouts...)
	for _, act := range h.Acts {
		for i, r := range slices.Backward(rollouts) {
			during := act.Release == "" && !act.At.Before(r.Started) && (r.open() || !act.At.After(r.Ended))
			if r.Cluster == act.Cluster && (during || r.Release == act.Release) {
				rollouts[i].Acts = append(r.Acts, act)
				break
			}
		}
	}
	return rollouts
}

// seeActs notes what each cluster's annotations show, and which of that is new since the last sighting.
func (s *sighting) seeActs(p *plan.Plan, before sighting) {
	s.standing = make(map[model.Key][]Act, len(p.Clusters))
	for _, c := range p.Clusters {
		s.standing[c.Key] = standing(c, s.at)
		for _, act := range s.standing[c.Key] {
			if !slices.ContainsFunc(before.standing[c.Key], act.same) {
				s.acts = append(s.acts, act)
			}
		}
	}
}
