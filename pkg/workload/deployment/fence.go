package deployment

import (
	"context"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
)

// A mark is a write to the ReplicaSet and a resume is one to the Deployment. If both land, Kubernetes rolls the Deployment
// itself, and neither's precondition sees the other. So each first changes the other's object, which fails a write still on its way.

// labelFence has the resourceVersion that the other object had. A label starts no generation, and kubectl rollout undo copies none.
const labelFence = model.Name + "/fence"

func fence(resourceVersion, others string) (patch mergePatch) {
	patch.Metadata.ResourceVersion, patch.Metadata.Labels = resourceVersion, map[string]*string{labelFence: &others}
	return patch
}

// fenceMarks comes before a resume.
func (a API) fenceMarks(ctx context.Context, set *model.SetObject) error {
	w := set.Workload.(*workload)
	//guard:deployment-fence-marks=true
	if w.live == nil {
		return nil
	}
	return a.patchReplicaSet(ctx, w.live.Key, fence(w.live.ResourceVersion, set.ResourceVersion))
}

// fenceResumes comes after the ReplicaSet is read, and before it gets another template than the Deployment's.
// The Deployment's own template needs only a read: while that differs from the ReplicaSet's, nobody resumes.
func (a API) fenceResumes(ctx context.Context, set *model.SetObject, liveVersion string) error {
	owner, _, err := a.get(ctx, set.Object())
	if err != nil {
		return err
	}
	// A controller that has not seen the pause yet would act on an earlier resume.
	//guard:deployment-pause-is-seen
	if !owner.Spec.Paused || owner.Status.ObservedGeneration < owner.Metadata.Generation {
		return objects.ErrChanged
	}
	return a.patch(ctx, set.Key, fence(owner.Metadata.ResourceVersion, liveVersion))
}
