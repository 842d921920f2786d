package deployment

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/membership"
)

// fieldManager signs the daemon's own writes. Nothing else tells its resume from a kubectl replace, which drops the pause too.
const fieldManager = model.Name

// Admit amends an update of a Deployment, so that Kubernetes never sees a new template of a set unpaused.
// manager is the field manager of the request.
func Admit(old, next *RawDeployment, manager string) {
	wasHeld, isHeld := held(&old.Deployment), held(&next.Deployment)
	inGroup := next.Labels[model.LabelGroup] != ""
	var hold bool
	switch {
	case manager == fieldManager:
		return
	// After another webhook's change, this one is asked again about its own answer.
	case wasHeld && !statesPause(&next.Deployment, manager), isHeld && !wasHeld:
		next.Spec.Paused, hold = false, inGroup
	case inGroup && !next.Spec.Paused:
		// The owner's own pause may have kept a change back.
		//guard:deployment-pause
		hold = old.Spec.Paused || old.Newer != next.Newer || !equality.Semantic.DeepEqual(old.Spec.Template, next.Spec.Template)
	}
	if inGroup && (next.Newer != "" && next.Newer != old.Newer || old.Labels[labelNewer] != "") {
		metav1.SetMetaDataLabel(&next.ObjectMeta, labelNewer, "true")
	}
	// kubectl rollout undo can bring the annotation back from a ReplicaSet, so it counts only where it is set here.
	delete(next.Annotations, model.AnnotationHeld)
	if hold {
		next.Spec.Paused = true
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, model.AnnotationHeld, "true")
	}
}

// statesPause reports a server-side apply whose manifest says paused: true. Any other write of a held Deployment
// only carries the daemon's pause along.
func statesPause(d *appsv1.Deployment, manager string) bool {
	return d.Spec.Paused && membership.Applies(&d.ObjectMeta, manager, fieldpath.MakePathOrDie("spec", "paused"))
}
