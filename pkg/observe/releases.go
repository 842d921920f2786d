package observe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps"
)

func parseRestart(set *model.Set, text string) (err error) {
	if set.RestartUpTo, err = time.Parse(time.RFC3339, text); err != nil {
		return fmt.Errorf("%q is not a time such as 2030-01-31T22:00:00Z", text)
	}
	return nil
}

// parseRuling keeps the latest among a cluster's sets.
func parseRuling(set *model.Set, text string) error {
	orders := []model.Order{model.OrderAbort, model.OrderUndo, model.OrderAccept, model.OrderPass}
	if words := strings.Fields(text); len(words) == 3 && slices.Contains(orders, model.Order(words[0])) {
		if at, err := time.Parse(time.RFC3339, words[2]); err == nil {
			if at.After(set.Cluster.Ruling.At) {
				set.Cluster.Ruling = model.Ruling{Order: model.Order(words[0]), Release: words[1], At: at.UTC()}
			}
			return nil
		}
	}
	return fmt.Errorf("%q is not what abort, undo or promote writes", text)
}

// findRestart makes a release of the requests that belong to a restart of the whole set.
func findRestart(set *model.Set) {
	if set.RestartUpTo.IsZero() || !set.OnDelete {
		return
	}
	set.ToRestart = map[string]bool{}
	set.Requested = slices.DeleteFunc(set.Requested, func(ordinal int) bool {
		pod := set.At(ordinal)
		set.ToRestart[pod.UID] = !pod.Created.After(set.RestartUpTo)
		return set.ToRestart[pod.UID]
	})
}

// aimUndone shows the Deployments of a cluster that is being undone as if they had their last good templates, and
// the ConfigMaps that were kept. The ordinary rollout then does the rest. Anything newer from their owner ends that.
func aimUndone(snap *model.Snapshot, cluster *model.Cluster) {
	v := snap.Ledger.Verdict(cluster.Key)
	if v == nil || !v.Bad.Stands() || v.Bad.Undo.IsZero() {
		return
	}
	newer := func(set *model.Set) bool {
		bad, good := v.Bad.Sets[set.Name], v.Good[set.Name]
		return set.Revision != bad.Revision && (set.Workload != nil || set.Revision != good.Revision) || set.Config != bad.Config && set.Config != good.Config
	}
	//guard:undo-ends-with-a-fix
	if slices.ContainsFunc(cluster.Sets, newer) {
		return
	}
	stillBad := func(set *model.Set) bool {
		good, known := v.Good[set.Name]
		return known && set.Revision != good.Revision
	}
	aims, stuck := map[*model.Set]*model.SetObject{}, false
	for _, set := range cluster.Sets {
		if !stillBad(set) {
			continue
		}
		if set.Workload == nil {
			// Its owner has written over what we restored.
			stuck = stuck || v.Bad.Restored
		} else if aimed := set.Workload.Aim(v.Good[set.Name].Revision); aimed != nil {
			aims[set] = aimed
		} else {
			stuck = true
		}
	}
	// A part of an undo would pass for a new release, and the rest of the bad one would be rolled out with it.
	//guard:undo-is-whole
	if stuck {
		return
	}
	for set, aimed := range aims {
		set.SetObject, set.Undone = aimed, true
	}
	//guard:undo-templates-first
	if slices.ContainsFunc(cluster.Sets, stillBad) {
		return
	}
	for _, set := range cluster.Sets {
		if kept := configmaps.Kept(set, v.Good[set.Name].Config); kept != nil {
			configmaps.Aim(set, kept)
			set.Undone = true
		}
	}
}
