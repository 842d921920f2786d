package controller

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// verdicts tells of each verdict that a stored plan has moved on.
func (n news) verdicts() {
	for _, v := range n.plan.Ledger.Verdicts {
		old := n.plan.Snapshot.Ledger.Verdict(v.Cluster)
		// What a cluster ran when the daemon first saw it is no news, and neither is a release that had no check to pass.
		unchecked := old == nil || !n.plan.Snapshot.IsTrino(n.plan.Snapshot.Cluster(v.Cluster)) && old.Bad.None()
		if v.State == model.VerdictPending || unchecked && v.State == model.VerdictGood || old != nil && old.Release == v.Release && old.State == v.State {
			continue
		}
		var found []string
		for _, check := range slices.Sorted(maps.Keys(v.Notes)) {
			found = append(found, fmt.Sprintf("%s: %s", check, v.Notes[check]))
		}
		why := strings.Join(found, "; ")
		n.info("msg", "verdict", "cluster", v.Cluster.Name, "release", v.Release, "state", v.State, "check", v.Failed, "why", why)
		if cluster := n.plan.Snapshot.Cluster(v.Cluster); cluster != nil {
			message := strings.TrimSuffix(fmt.Sprintf("release %s of cluster %s: %s; %s", v.Release, v.Cluster.Name, v.State, why), "; ")
			n.events.Normal(cluster.Sets[len(cluster.Sets)-1].Object(), "Verdict", message)
		}
	}
}
