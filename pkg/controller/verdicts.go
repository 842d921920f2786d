package controller

import (
	"fmt"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// verdicts tells of each verdict that a stored plan has reached.
func (n news) verdicts() {
	for i := range n.plan.Ledger.Clusters {
		state := &n.plan.Ledger.Clusters[i]
		old, cluster := n.plan.Snapshot.Ledger.Cluster(state.Cluster), n.plan.Snapshot.Cluster(state.Cluster)
		// What a cluster ran when the daemon first saw it is no news, and neither is a release that had no check to pass.
		if old == nil || cluster == nil {
			continue
		}
		if state.Verdict() == model.VerdictGood && !n.plan.Snapshot.IsTrino(cluster) && n.plan.Snapshot.Ledger.Refusal(state.Cluster) == nil {
			continue
		}
		// An undo begins in the very plan that refuses.
		if r, was := n.plan.Ledger.Refusal(state.Cluster), n.plan.Snapshot.Ledger.Refusal(state.Cluster); r != nil && (was == nil || !was.Since.Equal(r.Since)) {
			n.verdict(cluster, r.Release.ID, model.VerdictBad, r.Check, state.Findings())
		} else if v := state.Verdict(); v != model.VerdictPending && (v != old.Verdict() || state.Latest().ID != old.Latest().ID) {
			n.verdict(cluster, state.Latest().ID, v, state.Attempt.Failed, state.Findings())
		}
	}
}

func (n news) verdict(cluster *model.Cluster, release string, verdict model.Verdict, check model.Check, why string) {
	n.info("msg", "verdict", "cluster", cluster.Name, "release", release, "state", verdict, "check", check, "why", why)
	message := strings.TrimSuffix(fmt.Sprintf("release %s of cluster %s: %s; %s", release, cluster.Name, verdict, why), "; ")
	n.events.Normal(cluster.Sets[len(cluster.Sets)-1].Object(), "Verdict", message)
}
