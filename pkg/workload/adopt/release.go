package adopt

import (
	"fmt"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Releasable says what harm handing a set back to Kubernetes would do now, or returns nil. ledger is its group's.
func Releasable(set *model.SetObject, pods []*model.Pod, ledger model.Ledger) error {
	// Another cluster's turn counts too: it left the gateway relying on this one.
	if len(ledger.Turns) > 0 {
		turn := ledger.Turns[0]
		return fmt.Errorf("cluster %s of group %s is in mid-turn, at the step %s", turn.Cluster.Name, set.Group(), turn.Step)
	}
	if len(ledger.Standbys) > 0 {
		return fmt.Errorf("cluster %s of group %s has a standby", ledger.Standbys[0].Cluster.Name, set.Group())
	}
	if ledger.Resize.Set == set.Key {
		return fmt.Errorf("the volumes of %s are being grown", set.Name)
	}
	if !set.OnDelete {
		return nil
	}
	if !set.StatusCurrent {
		return fmt.Errorf("%s has a change that Kubernetes has not seen yet, and might roll at once", set.Name)
	}
	outdated := 0
	for _, pod := range pods {
		if !pod.Terminating && pod.Revision != set.Revision {
			outdated++
		}
	}
	if outdated > 0 {
		return fmt.Errorf("%s has %d outdated, which Kubernetes would roll at once, unguarded", set.Name, outdated)
	}
	if set.Annotations[model.AnnotationHeld] != "" {
		return fmt.Errorf("the rollout of %s has not ended, and Kubernetes might restart its pods again", set.Name)
	}
	return nil
}
