package history

import (
	"cmp"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// Print writes a table of rollouts, with their times in now's zone. It names groups and namespaces only where there are several.
func Print(out io.Writer, rollouts []Rollout, now time.Time) {
	groups := slices.ContainsFunc(rollouts, func(r Rollout) bool { return r.Group != rollouts[0].Group })
	namespaces := slices.ContainsFunc(rollouts, func(r Rollout) bool { return r.Cluster.Namespace != rollouts[0].Cluster.Namespace })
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
		for _, r := range rollouts {
			name, steps := r.Cluster.Name, r.steps(now)
			if namespaces {
				name = r.Cluster.String()
			}
			if r.Note != "" {
				steps += "; " + r.Note
			}
			add(r.Started.In(now.Location()).Format(time.RFC3339), r.Group, name, r.why(), render.Span(cmp.Or(r.Ended, now).Sub(r.Started).Seconds()), string(r.Result), steps)
		}
	})
}

// whys has the words for what changed, and for the cause where that is not known.
var whys = map[string]string{
	"template": "new template", "configmap": "new ConfigMap",
	string(model.CauseRepair): "broken pod", string(model.CauseResize): "larger volumes", string(model.CauseLabel): "labelled pods",
}

func (r *Rollout) why() string {
	var parts []string
	for _, image := range r.Images {
		parts = append(parts, path.Base(cmp.Or(image.From, "none"))+" -> "+path.Base(image.To))
	}
	for _, way := range r.Changed {
		if way != "template" || len(r.Images) == 0 {
			parts = append(parts, cmp.Or(whys[way], way))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), whys[string(r.Cause)], string(r.Cause))
}

func (r *Rollout) steps(now time.Time) string {
	var parts []string
	for _, spent := range r.Steps {
		parts = append(parts, string(spent.Step)+" "+render.Span(spent.Seconds))
	}
	if r.open() {
		parts = append(parts, "now "+string(r.Step)+" for "+render.Age(now, r.StepSince))
	}
	return strings.Join(parts, ", ")
}
