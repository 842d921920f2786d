package standby

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	diff "gomodules.xyz/jsonpatch/v2"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
	"github.com/trino-rollout/trino-rollout/pkg/workload/pin"
)

// API writes live.
type API struct {
	Client *api.Clientset
	// Owner names the install's MutatingWebhookConfiguration. It can own pods in any namespace, and an uninstall takes them along.
	Owner string
	// Template reads that of a write's Revision from its Source.
	Template  func(context.Context, model.SetWrite) (objects.Template, error)
	ConfigMap func(context.Context, model.Key) (*model.ConfigMap, error)
	// Trino finds its container in a pod, with its ports.
	Trino func(*corev1.PodSpec) (*corev1.Container, config.Ports)
}

// Write implements controller.StandbyAPI.
func (a API) Write(ctx context.Context, write model.StandbyWrite, quiet func(context.Context) bool) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, api.Timeout)
	defer cancel()
	var err error
	switch write.Action {
	case model.StandbyMake:
		err = a.make(ctx, write)
	case model.StandbyHandOver:
		err = a.handOver(ctx, write, quiet)
	case model.StandbyUnlabel:
		err = a.unlabel(ctx, write.Pod)
	default:
		err = a.drop(ctx, write)
	}
	switch {
	case errors.Is(err, objects.ErrChanged) || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return false, nil
	case api.Refused(err):
		return false, cannot(err.Error())
	}
	return err == nil, err
}

func (a API) make(ctx context.Context, write model.StandbyWrite) error {
	set, version := write.Set, write.Standby.Sets[write.Set.Name]
	source := model.SetWrite{Set: set, Source: set.Object(), Revision: version.Revision}
	if saved := set.Saved.Find(version.Revision); saved != nil {
		source.Source = saved.In
	} else if version.Revision != set.Revision {
		return cannot("the template of revision " + version.Revision + " is gone")
	}
	template, err := a.Template(ctx, source)
	if err != nil {
		return err
	}
	typed, err := template.Typed()
	if err != nil {
		return err
	}
	before := &corev1.Pod{Spec: typed.Spec}
	pod := before.DeepCopy()
	pod.Labels, pod.Annotations = typed.Labels, typed.Annotations
	if err := a.fit(ctx, pod, write); err != nil {
		return err
	}
	body, err := withNewerFields(template.Spec, before, pod)
	if err != nil {
		return err
	}
	return a.Client.CoreV1().RESTClient().Post().Namespace(set.Namespace).Resource("pods").SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
}

// fit turns a pod as its template has it into a standby's.
func (a API) fit(ctx context.Context, pod *corev1.Pod, write model.StandbyWrite) error {
	set, all := write.Set, metav1.ListOptions{}
	if set.Kind() == model.KindStatefulSet && len(set.Volumes) > 0 {
		found, err := a.Client.AppsV1().StatefulSets(set.Namespace).Get(ctx, set.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		giveDisks(&pod.Spec, found.Spec.VolumeClaimTemplates)
	}
	//guard:standby-shares-nothing
	if what := shared(&pod.Spec); what != "" {
		return cannot(fmt.Sprintf("a second pod of %s would share %s", set.Name, what))
	}
	services, err := a.Client.CoreV1().Services(set.Namespace).List(ctx, all)
	if err != nil {
		return err
	}
	policies, err := a.Client.NetworkingV1().NetworkPolicies(set.Namespace).List(ctx, all)
	if err != nil {
		return err
	}
	if pod.Labels, err = hide(pod.Labels, services.Items, policies.Items); err != nil {
		return err
	}
	owner, err := a.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, a.Owner, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return cannot("the install lacks its MutatingWebhookConfiguration " + a.Owner)
	} else if err != nil {
		return err
	}
	// With a controller, no set adopts it, and kubectl drain does not stop at it.
	mark(pod, write, metav1.OwnerReference{
		APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "MutatingWebhookConfiguration", Name: owner.Name, UID: owner.UID, Controller: new(true),
	})
	trino, ports := a.Trino(&pod.Spec)
	if write.Coordinator != nil {
		ports = write.Coordinator.Ports
	}
	isolate(trino, write, ports)
	return pin.Mount(pod, set, write.Standby.Sets[set.Name], pin.Reads{ConfigMap: func(key model.Key) (*model.ConfigMap, error) { return a.ConfigMap(ctx, key) }})
}

// withNewerFields makes the changes from before to after in a template's own spec, which may have more than our types know.
func withNewerFields(spec json.RawMessage, before, after *corev1.Pod) ([]byte, error) {
	from, errFrom := json.Marshal(before.Spec)
	to, errTo := json.Marshal(after.Spec)
	operations, errDiff := diff.CreatePatch(from, to)
	text, errText := json.Marshal(operations)
	patch, errPatch := jsonpatch.DecodePatch(text)
	spec, err := patch.Apply(spec)
	if err := errors.Join(errFrom, errTo, errDiff, errText, errPatch, err); err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		metav1.TypeMeta
		objects.Template
	}{metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, objects.Template{Metadata: after.ObjectMeta, Spec: spec}})
}

// read returns a pod that is as the decision saw it. A write on condition of its version cannot cross a handover.
func (a API) read(ctx context.Context, pod *model.StandbyPod) (*corev1.Pod, error) {
	found, err := a.Client.CoreV1().Pods(pod.Cluster.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	//guard:successor-is-not-dropped
	if joined(found) != pod.Joined || found.Labels[model.LabelStandby] == "" || pod.Joined && (len(found.OwnerReferences) > 0) != (pod.OwnerUID != "") {
		return nil, objects.ErrChanged
	}
	if string(found.UID) != pod.UID || found.DeletionTimestamp != nil {
		return nil, objects.ErrChanged
	}
	return found, nil
}

func (a API) drop(ctx context.Context, write model.StandbyWrite) error {
	pod, err := a.read(ctx, write.Pod)
	if err != nil {
		return err
	}
	options := *metav1.NewRVDeletionPrecondition(pod.ResourceVersion)
	if !write.Graceful {
		options.GracePeriodSeconds = new(int64(1))
	}
	return a.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
}

// edit is a merge patch. A nil value removes its key.
type edit struct {
	ResourceVersion string             `json:"resourceVersion"`
	Labels          map[string]*string `json:"labels"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
	// Owners replaces all.
	Owners *[]metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

func (a API) patch(ctx context.Context, pod *corev1.Pod, change edit) error {
	change.ResourceVersion = pod.ResourceVersion
	data, _ := json.Marshal(map[string]edit{"metadata": change}) // Strings always marshal.
	_, err := a.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, data, metav1.PatchOptions{})
	return err
}

func (a API) unlabel(ctx context.Context, successor *model.StandbyPod) error {
	pod, err := a.read(ctx, successor)
	if err != nil {
		return err
	}
	return a.patch(ctx, pod, edit{Labels: map[string]*string{model.LabelStandby: nil}, Annotations: map[string]*string{annotationOf: nil, corev1.PodDeletionCost: nil}})
}
