// Package adopt decides what a set needs to join a group, and whether it can be handed back.
package adopt

import (
	"cmp"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// AnnotationReleased keeps a set from being adopted, unless its value is "false".
const AnnotationReleased = model.Name + "/released"

const (
	// A set is written at most maxWrites times in warPeriod. The second write mends an accident, such as kubectl replace.
	maxWrites = 2
	warPeriod = time.Hour
	// failurePause is the time before a write that failed is tried again.
	failurePause = 5 * time.Second
	// webhookPatience covers a new install, whose leader writes before its own webhook can be reached.
	webhookPatience = 30 * time.Second
)

// GroupOf returns the group that adopt: puts a set in, or "". A set that has a group keeps it: its holds are in that ledger.
func GroupOf(cfg *config.Config, kind string, setLabels, annotations map[string]string) string {
	if value, marked := annotations[AnnotationReleased]; marked && value != "false" {
		return ""
	}
	for _, entry := range cfg.Adopt {
		if entry.Takes(kind, setLabels) {
			return cmp.Or(setLabels[model.LabelGroup], entry.Group)
		}
	}
	return ""
}

// History is what has been done about one set. The zero value is nothing.
type History struct {
	writes []time.Time
	// replaced is the version that the last write replaced, which a cache may go on showing.
	replaced string
	// failing is the first of the failures since the last write, and failed the last.
	failing, failed time.Time
}

// Wrote records an adoption of the set as it was.
func (h *History) Wrote(set *model.SetObject, now time.Time) {
	h.writes, h.replaced, h.failing = append(h.recent(now), now), set.ResourceVersion, time.Time{}
}

// Failed records a write that was turned down, and reports whether that has gone on for longer than a start-up.
func (h *History) Failed(now time.Time) (lasts bool) {
	h.failing, h.failed = cmp.Or(h.failing, now), now
	return now.Sub(h.failing) >= webhookPatience
}

func (h *History) recent(now time.Time) []time.Time {
	return slices.DeleteFunc(slices.Clone(h.writes), func(at time.Time) bool { return now.Sub(at) >= warPeriod })
}

// Next says whether to write the group label and OnDelete to a set that adopt: matches, and warns of an owner that undoes them.
func (h *History) Next(set *model.SetObject, now time.Time) (write bool, warning model.Reason) {
	// Only a StatefulSet has a strategy to set.
	guarded := set.OnDelete || set.Kind() == model.KindDeployment
	if guarded && set.Group() != "" || set.Deleting || set.ResourceVersion == h.replaced {
		return false, model.Reason{}
	}
	if len(h.writes) > 0 {
		undone := "puts RollingUpdate back, so Kubernetes rolls it unguarded"
		if guarded {
			undone = "removes the " + model.LabelGroup + " label, so nothing rolls or guards it"
		}
		warning = model.Because(model.CodeAdoptionFailed, "the owner of %s %s; change the owner's manifest, or switch on the %s webhook", set.Name, undone, set.Kind())
	}
	return len(h.recent(now)) < maxWrites && now.Sub(h.failed) >= failurePause, warning
}
