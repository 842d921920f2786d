package status

import (
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// splitLocks finds the sites whose configs disagree with this one on where a gateway's lock is. Each would take a Lease
// of its own, and nothing else would show that.
func splitLocks(own map[string]string, seen []model.Site) []Reason {
	var problems []Reason
	for _, site := range seen {
		theirs, err := decodeStored(site.Statuses[""])
		if err != nil || theirs.Daemon == nil {
			continue
		}
		for _, lock := range slices.Sorted(maps.Keys(own)) {
			// Only "here" can be compared: each site has its own names for the others.
			place, shared := theirs.Daemon.Locks[lock]
			if shared && (place == "") != (own[lock] == site.Name) {
				problems = append(problems, Reason{Reason: model.Because(model.CodeLockSplit,
					"site %s takes the lock %s in another place than this site, so both may leave the gateway at once", site.Name, lock)})
			}
		}
	}
	return problems
}
