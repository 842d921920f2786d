package deployment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
)

// Write carries out a step. It reports false, and no error, if the objects have changed since it was decided.
func (a API) Write(ctx context.Context, write model.SetWrite) (bool, error) {
	var err, history error
	switch target := write.Target; write.Action {
	case ActionPause:
		err = a.patch(ctx, target.Key, pause(write.ResourceVersion, true))
	case ActionResume:
		if err = a.fenceMarks(ctx, write.Set.SetObject); err == nil {
			err = a.patch(ctx, target.Key, pause(write.ResourceVersion, false))
		}
	case ActionRemake:
		err = a.remake(ctx, write)
	case model.ActionLetGo:
		err = a.letGo(ctx, write)
	case ActionPrune:
		conditions := &metav1.Preconditions{UID: new(types.UID(target.UID)), ResourceVersion: &write.ResourceVersion}
		err = a.Client.AppsV1().ReplicaSets(target.Key.Namespace).Delete(ctx, target.Key.Name, metav1.DeleteOptions{Preconditions: conditions})
	default:
		// The status of a ReplicaSet changes with every pod.
		err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return a.copyTemplate(ctx, write, &history) })
	}
	if errors.Is(err, objects.ErrChanged) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, cmp.Or(a.Explain(write.Text, err), a.Explain("keep the old template of "+write.Set.Name+" in an empty ReplicaSet", history))
}

// mergePatch changes a Deployment or a ReplicaSet. In its maps, nil removes.
type mergePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion,omitempty"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Paused *bool `json:"paused,omitempty"`
	} `json:"spec,omitzero"`
}

func pause(resourceVersion string, paused bool) (patch mergePatch) {
	patch.Metadata.ResourceVersion, patch.Spec.Paused = resourceVersion, &paused
	patch.Metadata.Labels = map[string]*string{labelFence: nil, labelNewer: nil}
	if patch.Metadata.Annotations = map[string]*string{model.AnnotationHeld: nil}; paused {
		patch.Metadata.Annotations[model.AnnotationHeld] = new("true")
	}
	return patch
}

func (a API) patch(ctx context.Context, key model.Key, patch mergePatch) error {
	data, err := json.Marshal(patch)
	if err == nil {
		_, err = a.Client.AppsV1().Deployments(key.Namespace).Patch(ctx, key.Name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: fieldManager})
	}
	return err
}

// letGo first clears the ReplicaSets of the fence, and of the mark of a pause that Kubernetes has copied there.
func (a API) letGo(ctx context.Context, write model.SetWrite) error {
	var tidy, leave mergePatch
	tidy.Metadata.Labels, tidy.Metadata.Annotations = map[string]*string{labelFence: nil}, map[string]*string{model.AnnotationHeld: nil}
	for _, r := range write.Set.Workload.(*workload).sets {
		tidy.Metadata.ResourceVersion = r.ResourceVersion
		if err := a.patchReplicaSet(ctx, r.Key, tidy); err != nil {
			return err
		}
	}
	leave.Metadata.ResourceVersion, leave.Metadata.Labels = write.ResourceVersion, map[string]*string{model.LabelLeaving: nil}
	// The group's loop ends as its last set leaves.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err := a.patch(ctx, write.Target.Key, leave); err != nil || write.Set.Annotations[model.AnnotationState] == "" {
		return err
	}
	return a.unmark(ctx, write.Set.SetObject)
}

// unmark takes the state for GitOps tools off the ReplicaSets. Kubernetes copies it back until it has seen the Deployment without.
func (a API) unmark(ctx context.Context, set *model.SetObject) error {
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		d, err := a.Client.AppsV1().Deployments(set.Namespace).Get(ctx, set.Name, metav1.GetOptions{})
		return err == nil && d.Status.ObservedGeneration >= d.Generation, err
	})
	var tidy mergePatch
	for _, key := range model.OwnAnnotations {
		tidy.Metadata.Annotations = model.With(tidy.Metadata.Annotations, key, nil)
	}
	for _, r := range set.Workload.(*workload).sets {
		err = errors.Join(err, a.patchReplicaSet(ctx, r.Key, tidy))
	}
	return err
}

func (a API) patchReplicaSet(ctx context.Context, key model.Key, patch mergePatch) error {
	data, err := json.Marshal(patch)
	if err == nil {
		_, err = a.Client.AppsV1().ReplicaSets(key.Namespace).Patch(ctx, key.Name, types.MergePatchType, data, metav1.PatchOptions{})
	}
	return err
}

// Edit changes a Deployment's labels and annotations, if it is still at resourceVersion or that is empty.
// Out of its group it is nobody's to resume, so the write that takes it out does that too.
func (a API) Edit(ctx context.Context, set *model.SetObject, resourceVersion string, labels, annotations map[string]*string) error {
	var patch mergePatch
	patch.Metadata.Labels, patch.Metadata.Annotations = map[string]*string{}, map[string]*string{}
	if group, changes := labels[model.LabelGroup]; changes && group == nil && set.Workload.(*workload).Held {
		patch = pause(resourceVersion, false)
	}
	patch.Metadata.ResourceVersion = resourceVersion
	maps.Copy(patch.Metadata.Labels, labels)
	maps.Copy(patch.Metadata.Annotations, annotations)
	return a.patch(ctx, set.Key, patch)
}

// withTemplate is a Deployment or a ReplicaSet. Its template stays JSON, so that the fields of a newer Kubernetes are copied too.
type withTemplate struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Replicas int                   `json:"replicas"`
		MinReady int                   `json:"minReadySeconds,omitempty"`
		Selector *metav1.LabelSelector `json:"selector"`
		Template objects.Template      `json:"template"`
		Paused   bool                  `json:"paused,omitempty"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`
	} `json:"status,omitzero"`
}

// get also returns the hashes of the object's template.
func (a API) get(ctx context.Context, object model.Object) (found withTemplate, sums hashes, err error) {
	request := a.ReplicaSets(object.Key.Namespace).request()
	if object.Kind == model.KindDeployment {
		request = a.Deployments(object.Key.Namespace).request()
	}
	data, err := read(ctx, request.Name(object.Key.Name))
	if err != nil {
		return found, sums, err
	}
	// A Deployment has its template in the same place.
	var typed RawReplicaSet
	if err := errors.Join(json.Unmarshal(data, &found), json.Unmarshal(data, &typed)); err != nil {
		return found, sums, err
	}
	if string(found.Metadata.UID) != object.UID {
		return found, sums, objects.ErrChanged
	}
	_, sums = a.template(&typed.Spec.Template, typed.Newer)
	return found, sums, nil
}

// TemplateIn reads the template of a write's Revision from its Source, as its owner wrote it.
func (a API) TemplateIn(ctx context.Context, write model.SetWrite) (objects.Template, error) {
	if key := write.Source.Key; write.Source.Kind == copies.KindTemplate {
		saved, err := a.Client.AppsV1().ControllerRevisions(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
		if err != nil {
			return objects.Template{}, err
		}
		return objects.TemplateIn(saved)
	}
	source, sums, err := a.get(ctx, write.Source)
	if err == nil && write.Set.Workload.(*workload).name(sums) != write.Revision {
		err = objects.ErrChanged
	}
	meta := source.Spec.Template.Metadata
	delete(meta.Labels, PodSelector)
	delete(meta.Labels, LabelRevision)
	delete(meta.Annotations, annotationUnmarked)
	return source.Spec.Template, err
}

// copyTemplate goes on if it is not allowed to keep the old template, as by a quota, and notes that in history.
func (a API) copyTemplate(ctx context.Context, write model.SetWrite, history *error) error {
	// The target comes first: either a fence lands after this read and fails the patch, or the next read shows why it was put up.
	live, liveSums, err := a.get(ctx, write.Target)
	if err != nil {
		return err
	}
	template, err := a.TemplateIn(ctx, write)
	if err != nil {
		return err
	}
	if live.Metadata.Generation != write.Generation {
		return objects.ErrChanged
	}
	old := write.Set.Workload.(*workload).name(liveSums)
	//guard:deployment-fence-resumes
	if write.Source.Kind != model.KindDeployment {
		if err := a.fenceResumes(ctx, write.Set.SetObject, live.Metadata.ResourceVersion); err != nil {
			return err
		}
	}
	meta, unmarked := &template.Metadata, live.Spec.Template.Metadata.Annotations[annotationUnmarked]
	metav1.SetMetaDataLabel(meta, PodSelector, live.Spec.Template.Metadata.Labels[PodSelector])
	if write.Action == ActionMark {
		metav1.SetMetaDataLabel(meta, LabelRevision, write.Revision)
		metav1.SetMetaDataAnnotation(meta, annotationUnmarked, cmp.Or(unmarked, old))
		if unmarked == "" && write.Source.Kind == model.KindDeployment && live.Spec.Replicas > 0 {
			err := a.keep(ctx, live, write.Set.SetObject, old)
			// After the mark it is too late to try again.
			//guard:deployment-keep-first
			if err != nil && !api.Refused(err) {
				return fmt.Errorf("keep the old template in an empty ReplicaSet: %w", err)
			}
			*history = err
		}
	}
	type operation[V any] struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value V      `json:"value"`
	}
	patch, err := json.Marshal([]any{
		operation[string]{"replace", "/metadata/resourceVersion", live.Metadata.ResourceVersion},
		operation[objects.Template]{"replace", "/spec/template", template},
	})
	if err == nil {
		_, err = a.Client.AppsV1().ReplicaSets(live.Metadata.Namespace).Patch(ctx, live.Metadata.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// keep saves the live ReplicaSet's template in an empty one, as Kubernetes would have, for kubectl rollout undo.
func (a API) keep(ctx context.Context, live withTemplate, set *model.SetObject, revision string) error {
	// Kubernetes copies a Deployment's annotations to its ReplicaSet for good, and an undo copies them back. A pause must not return so.
	maps.DeleteFunc(live.Metadata.Annotations, func(key, _ string) bool {
		_, current := set.Annotations[key]
		return key == model.AnnotationHeld || !current && (strings.HasPrefix(key, model.Name+"/") || key == model.AnnotationGrafanaPaused)
	})
	return a.create(ctx, set, live, revision)
}

// remake leaves the scaling to Kubernetes. A write that comes late then adds no pod beside another ReplicaSet's.
func (a API) remake(ctx context.Context, write model.SetWrite) error {
	like, _, err := a.get(ctx, write.Target)
	if err != nil {
		return err
	}
	if like.Spec.Template, err = a.TemplateIn(ctx, write); err != nil {
		return err
	}
	if err := a.fenceResumes(ctx, write.Set.SetObject, like.Metadata.ResourceVersion); err != nil {
		return err
	}
	like.Metadata.Annotations = map[string]string{annotationNumber: cmp.Or(like.Metadata.Annotations[annotationNumber], "1")}
	return a.create(ctx, write.Set.SetObject, like, write.Revision)
}

// create makes an empty ReplicaSet with the selector, the template and the annotations of another object.
func (a API) create(ctx context.Context, set *model.SetObject, like withTemplate, revision string) error {
	owner := set.Object()
	hash := labels.Set{PodSelector: revision[:10]}
	kept := like
	kept.Status.ObservedGeneration = 0
	kept.Kind, kept.Spec.Replicas, kept.Spec.Paused, kept.Spec.Selector = "ReplicaSet", 0, false, like.Spec.Selector.DeepCopy()
	kept.Spec.Selector.MatchLabels = labels.Merge(kept.Spec.Selector.MatchLabels, hash)
	kept.Spec.Template.Metadata.Labels = labels.Merge(like.Spec.Template.Metadata.Labels, hash)
	kept.Metadata = metav1.ObjectMeta{
		Name:   fmt.Sprintf("%.242s-%s", owner.Key.Name, hash[PodSelector]),
		Labels: kept.Spec.Template.Metadata.Labels, Annotations: like.Metadata.Annotations,
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: appsv1.SchemeGroupVersion.String(), Kind: owner.Kind, Name: owner.Key.Name, UID: types.UID(owner.UID), Controller: new(true),
		}},
	}
	body, err := json.Marshal(kept)
	if err == nil {
		err = a.Client.AppsV1().RESTClient().Post().Namespace(owner.Key.Namespace).Resource("replicasets").
			SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
	}
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
