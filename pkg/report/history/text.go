package history

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	releases "github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// Entry is a rollout or an act. It has one of the two.
type Entry struct {
	Group   string
	Cluster model.Key
	At      time.Time
	Rollout *Rollout
	Act     *Act
}

// Entries lists the rollouts and the acts together, the oldest first.
func (h History) Entries() []Entry {
	var all []Entry
	for i, a := range h.Acts {
		all = append(all, Entry{Group: a.Group, Cluster: a.Cluster, At: a.At, Act: &h.Acts[i]})
	}
	for i, r := range h.Rollouts {
		all = append(all, Entry{Group: r.Group, Cluster: r.Cluster, At: r.Started, Rollout: &h.Rollouts[i]})
	}
	slices.SortStableFunc(all, func(a, b Entry) int { return a.At.Compare(b.At) })
	return all
}

// Print writes a table, with its times in now's zone. It names groups and namespaces only where there are several.
func (h History) Print(out io.Writer, now time.Time) {
	entries := h.Entries()
	groups := slices.ContainsFunc(entries, func(e Entry) bool { return e.Group != entries[0].Group })
	namespaces := slices.ContainsFunc(entries, func(e Entry) bool { return e.Cluster.Namespace != entries[0].Cluster.Namespace })
	render.Table(out, func(row func(...string)) {
		add := func(cells ...string) {
			for i := range cells {
				cells[i] = render.Plain(cells[i])
			}
			if !groups {
				cells = slices.Delete(cells, 1, 2)
			}
			row(cells...)
		}
		add("STARTED", "GROUP", "CLUSTER", "WHY", "TOOK", "RESULT", "STEPS")
		for _, e := range entries {
			at, name := e.At.In(now.Location()).Format(time.RFC3339), e.Cluster.Name
			if namespaces {
				name = e.Cluster.String()
			}
			if r := e.Rollout; r != nil {
				add(at, e.Group, name, r.Why(), r.Took(now), string(r.Result), strings.TrimSuffix(r.Spent(now)+"; "+r.Note, "; "))
			} else {
				add(at, e.Group, name, e.Act.Sentence(), "-", "-", "")
			}
		}
	})
}

// Took is how long the rollout has lasted.
func (r *Rollout) Took(now time.Time) string {
	return render.Span(cmp.Or(r.Ended, now).Sub(r.Started).Seconds())
}

// whys has the words for what changed, and for the cause where that is not known.
var whys = map[string]string{
	"template": "new template", "configmap": "new ConfigMap",
	string(model.CauseRepair): "broken pod", string(model.CauseResize): "larger volumes", string(model.CauseLabel): "labelled pods",
}

// Why says what the rollout brought, or else what it was for.
func (r *Rollout) Why() string {
	switch changes := strings.Join(r.Changes, ", "); {
	case r.Undo:
		return strings.TrimSuffix("undo of "+changes, " of ")
	case changes != "":
		return changes
	}
	parts := releases.Describe(model.Release{Images: r.Images})
	for _, way := range r.Changed {
		if way != "template" || len(r.Images) == 0 {
			parts = append(parts, cmp.Or(whys[way], way))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), whys[string(r.Cause)], string(r.Cause))
}

// Spent says how long each step took.
func (r *Rollout) Spent(now time.Time) string {
	var parts []string
	for _, spent := range r.Steps {
		parts = append(parts, string(spent.Step)+" "+render.Span(spent.Seconds))
	}
	if r.open() {
		parts = append(parts, "now "+string(r.Step)+" for "+render.Age(now, r.StepSince))
	}
	return strings.Join(parts, ", ")
}
