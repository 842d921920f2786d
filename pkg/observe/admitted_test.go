package observe

import (
	"slices"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

type anyWorkload struct{ model.Workload }

func deploymentOf(wanted, revision, running string, terminating bool) *model.Set {
	containers := []string{"trino"}
	return &model.Set{
		SetObject: &model.SetObject{
			Workload: anyWorkload{}, StatusCurrent: true, Revision: wanted, Template: model.Template{Images: []string{wanted}, Containers: containers},
		},
		Slots: []*model.Pod{{Revision: revision, Terminating: terminating, Shared: &model.Shared{Images: []string{running}, Containers: containers}}},
	}
}

func TestAnOldPodUnderANewReplicaSetTeachesNothingAboutAdmission(t *testing.T) {
	for name, earlier := range map[string][]*model.Set{
		"it is stopping":       {deploymentOf("new", "new", "old", true)},
		"a cache still has it": {deploymentOf("old", "old", "old", false), deploymentOf("new", "new", "old", false)},
	} {
		var learnt admitted
		learnt.restore(earlier)
		waiting := deploymentOf("new", "old", "old", false)
		if learnt.restore([]*model.Set{waiting}); !slices.Equal(waiting.Slots[0].Images, []string{"old"}) {
			t.Errorf("%s: another cluster's outdated pod is taken to run %q", name, waiting.Slots[0].Images)
		}
	}
}
