package controller

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// lingerFor is long enough for a scrape, an alert and a look at the status.
const lingerFor = 15 * time.Minute

// lingering has, for each warning about a moment that has passed, when it was last raised.
type lingering map[model.Reason]time.Time

// addTo keeps such warnings in a plan's list. Only one plan raises them, and nobody would see that one.
func (l lingering) addTo(p *plan.Plan) {
	now := p.Snapshot.Now
	maps.DeleteFunc(l, func(_ model.Reason, raised time.Time) bool { return now.Sub(raised) >= lingerFor })
	p.Warnings = slices.DeleteFunc(p.Warnings, func(warning model.Warning) bool {
		lingers := reasons.Is(warning.Code, reasons.Lingers)
		if lingers {
			l[warning.Reason] = now
		}
		return lingers
	})
	for _, reason := range slices.SortedFunc(maps.Keys(l), func(a, b model.Reason) int { return strings.Compare(a.String(), b.String()) }) {
		p.Warnings = append(p.Warnings, model.Warning{Reason: reason})
	}
}
