package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// toApprove reports a cluster for which promote means approval. A check that it could overrule comes first.
func toApprove(cluster status.Cluster) bool {
	_, _, err := promotion(cluster)
	return err != nil && cluster.Stage.Unapproved != "" && cluster.Reason.Code != model.CodeHeld
}

// wholeStages replaces the sets of a cluster whose stage waits for approval by all those that wait there.
func wholeStages(ctx context.Context, s steered) ([]*model.SetObject, error) {
	var names []string
	for _, set := range s.all {
		name := "set:" + set.String()
		cluster, known := s.status.ClusterOf(set.Key)
		if _, _, err := promotion(cluster); !known || err == nil {
			names = append(names, name)
			continue
		}
		waiting := stageOf(s.status, set.Group(), cluster.Stage.Number)
		if len(waiting) == 0 {
			waiting = []string{name}
		}
		names = append(names, waiting...)
	}
	slices.Sort(names)
	return status.Find(ctx, s.client, s.status.Daemon, slices.Compact(names))
}

// stageOf names the sets of a stage that wait for approval.
func stageOf(current status.Status, group string, stage int) (names []string) {
	for _, g := range current.Groups {
		for _, c := range g.Clusters {
			if g.Name != group || c.Stage.Number != stage || !toApprove(c) {
				continue
			}
			for _, set := range c.Sets {
				names = append(names, "set:"+c.Namespace+"/"+set.Name)
			}
		}
	}
	return names
}

func approve(ctx context.Context, s steered, cluster status.Cluster) (string, error) {
	done := fmt.Sprintf("approved for stage %d %s", cluster.Stage.Number, named(cluster.Stage.Unapproved, cluster.Verdict))
	return done, s.write(ctx, map[string]*string{model.AnnotationApproved: &cluster.Stage.Unapproved})
}
