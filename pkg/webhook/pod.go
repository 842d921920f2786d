package webhook

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
	"github.com/trino-rollout/trino-rollout/pkg/workload/pin"
)

// PodOptions is what Pods needs.
type PodOptions struct {
	World  controller.World
	Cache  *kube.Cache
	Client *kube.Client
	Logger log.Logger
}

// Pods returns the handler that gives new pods their set's pin. It refuses no pod: one that it cannot serve is as its
// owner wants, and the loop sees to that.
func Pods(opts PodOptions) http.Handler {
	return reviewer{kinds: []string{"Pod"}, maxSize: maxSetReview, decide: opts.review}
}

func (o PodOptions) review(ctx context.Context, request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	old, pod, err := readWrite[corev1.Pod](request)
	if err != nil || old != nil {
		return allow(), err
	}
	snap, set := o.setOf(request.Namespace, pod)
	if set == nil {
		return allow(), nil
	}
	before := pod.DeepCopy()
	spec, err := pin.Admit(pod, set, o.ledger(ctx, snap), o.reads(ctx))
	if err != nil {
		_ = level.Warn(o.Logger).Log("msg", "a new pod does not get its pin", "set", set.Name, "code", model.CodeNotKept, "err", err)
	}
	return o.answer(request, before, pod, spec)
}

// answer replaces the spec whole where it is another template's, so that the fields which our types lack are that one's too.
func (o PodOptions) answer(request *admissionv1.AdmissionRequest, before, pod *corev1.Pod, spec json.RawMessage) (*admissionv1.AdmissionResponse, error) {
	var first []jsonpatch.Operation
	if spec != nil {
		first, before.Spec = append(first, jsonpatch.NewOperation("replace", "/spec", spec)), corev1.PodSpec{}
		if err := json.Unmarshal(spec, &before.Spec); err != nil {
			return nil, err
		}
	}
	sent, err := json.Marshal(before)
	if err != nil {
		return nil, err
	}
	return withPatch(o.Logger, o.World.DryRun, request, sent, pod, first...)
}

// setOf returns the set that makes a pod, or nil if that is in no group.
func (o PodOptions) setOf(namespace string, pod *corev1.Pod) (*model.Snapshot, *model.Set) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.APIVersion != appsv1.SchemeGroupVersion.String() {
		return nil, nil
	}
	key, kind := model.Key{Namespace: namespace, Name: owner.Name}, owner.Kind
	if kind == "ReplicaSet" {
		key.Name, kind = strings.TrimSuffix(owner.Name, "-"+pod.Labels[deployment.PodSelector]), model.KindDeployment
	}
	sets, groups := o.Cache.Sets(), []string(nil)
	if i := slices.IndexFunc(sets, func(set *model.SetObject) bool { return set.Key == key && set.Kind() == kind }); i >= 0 {
		groups = []string{sets[i].Group()}
	} else if kind == model.KindStatefulSet {
		// While it is being made again for a resize, only its group's ledger has it.
		groups = o.Cache.LedgerGroups()
	}
	for _, group := range slices.DeleteFunc(groups, func(group string) bool { return group == "" }) {
		snap := o.World.Observer.Cached(o.World.Config(), group)
		if set := snap.Set(key); set != nil && set.Kind() == kind {
			return snap, set
		}
	}
	return nil, nil
}

// ledger falls back on the cached one. Where that cannot be read either, the pin is what the set's oldest pods run.
func (o PodOptions) ledger(ctx context.Context, snap *model.Snapshot) *model.Ledger {
	if record, err := o.Cache.ReadLedger(ctx, snap.Group); err == nil && record.ResourceVersion != snap.LedgerVersion {
		if live, err := ledger.Decode(record); err == nil {
			return &live
		}
	}
	return &snap.Ledger
}

func (o PodOptions) reads(ctx context.Context) pin.Reads {
	return pin.Reads{
		Set:       func(key model.Key) (*model.SetObject, error) { return o.Client.GetStatefulSet(ctx, key) },
		Revision:  func(key model.Key) (*appsv1.ControllerRevision, error) { return o.Client.GetRevision(ctx, key) },
		ConfigMap: func(key model.Key) (*model.ConfigMap, error) { return o.Client.GetConfigMap(ctx, key) },
	}
}
