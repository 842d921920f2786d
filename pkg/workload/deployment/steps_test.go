package deployment

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestTheLiveReplicaSetFollowsThePin(t *testing.T) {
	for name, test := range map[string]struct {
		by           pauser
		replicas     int32
		live, pinned string
		want         string
	}{
		"it waits":                       {daemon, 1, "1", "1", ""},
		"its pin has moved":              {daemon, 1, "1", "2", ActionMark},
		"it goes back after its resume":  {nobody, 1, "2", "1", ActionPause},
		"it goes back":                   {daemon, 1, "2", "1", ActionMark},
		"its owner has paused it":        {owner, 1, "2", "1", ""},
		"it has gone":                    {daemon, 1, "", "1", ActionRemake},
		"it has gone, and none is asked": {daemon, 0, "", "1", ""},
		"it has gone in mid-rollout":     {daemon, 1, "", "2", ActionResume},
	} {
		d := deploymentOf("2", test.by)
		d.Spec.Replicas, d.Status = &test.replicas, appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1}
		var sets []*ReplicaSet
		if test.live != "" {
			sets = append(sets, replicaSetOf(test.live, 1, 1))
		}
		set := &model.Set{SetObject: Join(byImage.Deployment(&RawDeployment{Deployment: *d}), sets)}
		set.Target, set.Saved.Templates = set.Wanted(), []*model.SavedTemplate{{Revision: "1", Copy: &model.Copy{}}}
		set.Pin.Revision = test.pinned
		var got model.SetWrite
		if writes, _ := set.Workload.Tidy(set, test.pinned); len(writes) > 0 {
			got = writes[0]
		}
		if got.Action != test.want || got.Revision != "" && got.Revision != test.pinned {
			t.Errorf("%s: it would %q", name, got.Text)
		}
	}
}

func TestAReplicaSetIsMadeAgainOnlyOnceKubernetesHasSeenThePause(t *testing.T) {
	d := deploymentOf("2", daemon)
	d.Generation = 1
	set := &model.Set{SetObject: Join(byImage.Deployment(&RawDeployment{Deployment: *d}), nil)}
	set.Saved.Templates = []*model.SavedTemplate{{Revision: "1", Copy: &model.Copy{}}}
	if writes, _ := set.Workload.Tidy(set, "1"); len(writes) > 0 {
		t.Errorf("it would %s", writes[0].Text)
	}
}

func TestAnUndoLeavesNoEmptyReplicaSetOfARefusedRelease(t *testing.T) {
	live := replicaSetOf("good", 1, 1)
	live.mark, live.Unmarked = "good", "bad"
	set := &model.Set{SetObject: Join(byImage.Deployment(&RawDeployment{Deployment: *deploymentOf("bad fix", daemon)}), []*ReplicaSet{live, replicaSetOf("bad", 0, 0)})}
	set.Target.Revision = "good"
	if writes, _ := set.Workload.Tidy(set, "good"); len(writes) != 1 || writes[0].Action != ActionPrune || writes[0].Target.Key.Name != "bad" {
		t.Errorf("the writes are %v", writes)
	}
}

func TestAnOlderReplicaSetThatKubernetesRevivesIsRemovedUnlessItServes(t *testing.T) {
	for ready, want := range map[bool]string{false: ActionPrune, true: ActionResume} {
		live, ancient := replicaSetOf("good", 1, 1), replicaSetOf("ancient", 1, 1)
		live.Number, ancient.UID = 2, "ancient"
		set := &model.Set{SetObject: Join(byImage.Deployment(&RawDeployment{Deployment: *deploymentOf("new", daemon)}), []*ReplicaSet{ancient, live})}
		set.Pin.Revision, set.Slots = "good", []*model.Pod{{OwnerUID: "ancient", Ready: ready}}
		if writes, _ := set.Workload.Tidy(set, "new"); len(writes) != 1 || writes[0].Action != want || writes[0].Target.Key.Name == "good" {
			t.Errorf("with a pod that is ready (%t), the writes are %v", ready, writes)
		}
	}
}

func TestADeploymentWithoutAReplicaSetOrACopyWaitsForItsPinToMove(t *testing.T) {
	set := &model.Set{SetObject: Join(byImage.Deployment(&RawDeployment{Deployment: *deploymentOf("2", daemon)}), nil), Pin: model.Version{Revision: "1"}}
	if writes, _ := set.Workload.Tidy(set, "2"); len(writes) > 0 {
		t.Errorf("it would %s", writes[0].Text)
	}
}
