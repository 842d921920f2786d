package standby

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"

	diff "gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
)

// handOver checks that the successor and the ReplicaSet that is to adopt it are as the decision saw them.
func (a API) handOver(ctx context.Context, write model.StandbyWrite, quiet func(context.Context) bool) error {
	live := deployment.Live(write.Set.SetObject)
	adopter, err := a.Client.AppsV1().ReplicaSets(write.Set.Namespace).Get(ctx, live.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	successor, err := a.read(ctx, write.Pod)
	if err != nil {
		return err
	}
	if string(adopter.UID) != live.UID || adopter.Generation != live.Generation || !slices.ContainsFunc(successor.Status.Conditions, isReady) {
		return objects.ErrChanged
	}
	return a.replace(ctx, write.Replaces.Pod, successor, adopter.Spec.Template.Labels, quiet)
}

// replace reads first, so that only writes lie between the quiet moment and the old coordinator's end.
// The successor's new labels are the one write that counts: Kubernetes undoes those before it, and makes the one after it too.
func (a API) replace(ctx context.Context, old *model.Pod, successor *corev1.Pod, labels map[string]string, quiet func(context.Context) bool) error {
	namespace := successor.Namespace
	// Without these the Services follow by themselves, a second or two later.
	endpoints, _ := a.Client.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{})

	//guard:handover-needs-a-lull
	if !quiet(ctx) {
		return objects.ErrChanged
	}
	for _, slice := range endpoints.Items {
		// kube-proxy takes one change a second, so one pod must go and the other come in the same write.
		if patch := swap(&slice, old.UID, successor); patch != nil {
			_, _ = a.Client.DiscoveryV1().EndpointSlices(namespace).Patch(ctx, slice.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
		}
	}
	join := edit{Labels: map[string]*string{}, Owners: &[]metav1.OwnerReference{}}
	for key, value := range labels {
		join.Labels[key] = &value
	}
	if err := a.patch(ctx, successor, join); err != nil {
		return err
	}
	// Clients that keep their connection stay with it until it ends. The ReplicaSet deletes it too, but may be slow.
	_ = a.Client.CoreV1().Pods(namespace).Delete(ctx, old.Name, *metav1.NewPreconditionDeleteOptions(old.UID))
	return nil
}

func isReady(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
}

// swap returns the patch that puts the successor in the old pod's place, or nil for a slice without that.
func swap(slice *discoveryv1.EndpointSlice, old string, successor *corev1.Pod) []byte {
	at := slices.IndexFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return e.TargetRef != nil && string(e.TargetRef.UID) == old })
	ip := slices.IndexFunc(successor.Status.PodIPs, func(ip corev1.PodIP) bool {
		address, err := netip.ParseAddr(ip.IP)
		return err == nil && address.Is6() == (slice.AddressType == discoveryv1.AddressTypeIPv6)
	})
	if at < 0 || ip < 0 {
		return nil
	}
	next := discoveryv1.Endpoint{
		Addresses: []string{successor.Status.PodIPs[ip].IP}, Conditions: slice.Endpoints[at].Conditions, NodeName: &successor.Spec.NodeName,
		TargetRef: &corev1.ObjectReference{Kind: "Pod", Namespace: successor.Namespace, Name: successor.Name, UID: successor.UID},
	}
	path := fmt.Sprint("/endpoints/", at)
	patch, _ := json.Marshal([]diff.Operation{diff.NewOperation("test", path+"/targetRef/uid", old), diff.NewOperation("replace", path, next)}) // It has only strings.
	return patch
}
