package deployment

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// An earlier daemon saw no newer field, so what it stored and marked are the names of the same templates without them.
func TestAnUpgradeAtAnyPointOfARolloutKeepsTheNamesOfItsTemplates(t *testing.T) {
	stored := &model.ClusterState{Good: model.Release{Sets: map[string]model.Version{"": {Revision: running}}}}
	stored.Attempt.Wanted.Sets = map[string]model.Version{"": {Revision: next}}
	for point, live := range map[string]struct{ image, mark string }{
		"before the mark": {running, ""}, "marked": {next, next}, "after the mark": {next, ""},
	} {
		r := &RawReplicaSet{Newer: "field", ReplicaSet: appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Template: deploymentOf(live.image, nobody).Spec.Template}}}
		if live.mark != "" {
			r.Spec.Template.Labels, r.Spec.Template.Annotations = map[string]string{LabelRevision: live.mark}, map[string]string{annotationUnmarked: running}
		}
		named := func(newer string, names map[string]string) *model.SetObject {
			d := byImage.Deployment(&RawDeployment{Deployment: *deploymentOf(next, daemon), Newer: newer})
			return Join(d, []*ReplicaSet{byImage.ReplicaSet(r)}).Workload.Named(names, stored)
		}
		set := named("field", nil)
		if set.Revision != next || set.Making != live.image {
			t.Errorf("%s: it wants %s and makes %s, not %s and %s", point, set.Revision, set.Making, next, live.image)
		}
		if dropped := named("", set.Workload.Names()); dropped.Revision == next {
			t.Errorf("%s: to drop the newer field is no release", point)
		}
	}
}
