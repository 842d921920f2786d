package deployment

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// pauser is who has paused a Deployment.
type pauser int

const (
	nobody pauser = iota
	owner
	daemon
)

func deploymentOf(image string, by pauser) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{model.LabelGroup: "trino"}}}
	d.Spec.Template.Spec.Containers, d.Spec.Paused = []corev1.Container{{Image: image}}, by != nobody
	if by == daemon {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, model.AnnotationHeld, "true")
	}
	return d
}

func with(d *appsv1.Deployment, change func(*appsv1.Deployment)) *appsv1.Deployment {
	change(d)
	return d
}

func TestWhoseAPauseIsAfterAWrite(t *testing.T) {
	leave := func(d *appsv1.Deployment) { d.Labels = nil }
	for name, test := range map[string]struct {
		old, next *appsv1.Deployment
		manager   string
		want      pauser
	}{
		"no change":                {deploymentOf("1", nobody), deploymentOf("1", nobody), "helm", nobody},
		"a new template":           {deploymentOf("1", nobody), deploymentOf("2", nobody), "helm", daemon},
		"outside any group":        {deploymentOf("1", nobody), with(deploymentOf("2", nobody), leave), "helm", nobody},
		"a replace in mid-rollout": {deploymentOf("2", daemon), deploymentOf("2", nobody), "helm", daemon},
		"leaving in mid-rollout":   {deploymentOf("2", daemon), with(deploymentOf("2", daemon), leave), "helm", nobody},
		"the daemon resumes":       {deploymentOf("2", daemon), deploymentOf("2", nobody), fieldManager, nobody},
		"the owner pauses":         {deploymentOf("1", nobody), deploymentOf("1", owner), "kubectl", owner},
		"a change under its pause": {deploymentOf("1", owner), deploymentOf("2", owner), "kubectl", owner},
		"the owner resumes":        {deploymentOf("2", owner), deploymentOf("2", nobody), "kubectl", daemon},
		"an undo brings the mark":  {deploymentOf("1", nobody), with(deploymentOf("1", daemon), func(d *appsv1.Deployment) { d.Spec.Paused = false }), "kubectl", nobody},
		"a manifest says paused": {deploymentOf("2", daemon), with(deploymentOf("2", daemon), func(d *appsv1.Deployment) {
			d.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "argocd", Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:paused":{}}}`)}}
		}), "argocd", owner},
	} {
		for _, review := range []string{"first", "second"} {
			next := &RawDeployment{Deployment: *test.next}
			Admit(&RawDeployment{Deployment: *test.old}, next, test.manager)
			test.next = &next.Deployment
			if paused, marked := test.next.Spec.Paused, test.next.Annotations[model.AnnotationHeld] != ""; paused != (test.want != nobody) || marked != (test.want == daemon) {
				t.Errorf("%s, at its %s review: paused is %t, and marked as the daemon's %t", name, review, paused, marked)
			}
		}
	}
}

// byImage lets a template's image stand for its revision.
var byImage = Converter{
	Webhook:  true,
	Metadata: func(metav1.Object) model.SetObject { return model.SetObject{} },
	Template: func(in *corev1.PodTemplateSpec) model.Template {
		return model.Template{Hash: in.Spec.Containers[0].Image}
	},
}

func replicaSetOf(image string, wanted, has int32) *ReplicaSet {
	return byImage.ReplicaSet(&RawReplicaSet{ReplicaSet: appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: image},
		Spec:       appsv1.ReplicaSetSpec{Replicas: &wanted, Template: deploymentOf(image, nobody).Spec.Template},
		Status:     appsv1.ReplicaSetStatus{Replicas: has},
	}})
}

func TestWhenADeploymentIsResumed(t *testing.T) {
	for name, test := range map[string]struct {
		status appsv1.DeploymentStatus
		sets   []*ReplicaSet
		want   bool
	}{
		"its pod is counted as new":        {appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1}, []*ReplicaSet{replicaSetOf("2", 1, 1)}, true},
		"its pod is counted as old":        {appsv1.DeploymentStatus{Replicas: 1}, []*ReplicaSet{replicaSetOf("2", 1, 1)}, false},
		"no pod is counted":                {appsv1.DeploymentStatus{}, []*ReplicaSet{replicaSetOf("2", 1, 1)}, false},
		"Kubernetes was rolling it":        {appsv1.DeploymentStatus{}, []*ReplicaSet{replicaSetOf("0", 1, 1), replicaSetOf("1", 1, 1)}, true},
		"a ReplicaSet has not emptied yet": {appsv1.DeploymentStatus{}, []*ReplicaSet{replicaSetOf("0", 0, 1), replicaSetOf("1", 1, 1)}, false},
	} {
		d := deploymentOf("2", daemon)
		d.Status = test.status
		set := &model.Set{SetObject: Join(byImage.Deployment(&RawDeployment{Deployment: *d}), test.sets)}
		set.Target = set.Wanted()
		if writes, _ := set.Workload.Tidy(set, set.Revision); (len(writes) > 0 && writes[0].Action == ActionResume) != test.want {
			t.Errorf("%s: the writes are %v", name, writes)
		}
	}
}
