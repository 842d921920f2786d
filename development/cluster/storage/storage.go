// Package storage stands in for a storage driver: it provisions and expands the claims of one namespace, by writing
// what a CSI driver's sidecars and the kubelet would. It stores no data.
package storage

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/utils/ptr"
)

// Kind is how the volumes of a class behave.
type Kind string

// The kinds. The first four are network volumes that any node can mount.
const (
	// Online grows under a running pod.
	Online Kind = "online"
	// Offline finishes growing when a pod next mounts it.
	Offline Kind = "offline"
	// Refusing allows expansion, and then fails it.
	Refusing Kind = "refusing"
	// Fixed does not allow expansion.
	Fixed Kind = "fixed"
	// Pinned is a network volume that only its first node can mount, like a zonal disk in a zone of one node.
	Pinned Kind = "pinned"
	// Local and HostPath are made on the node of their first pod.
	Local    Kind = "local"
	HostPath Kind = "hostpath"
)

const (
	provisioner = "development.trino-rollout/storage"
	// selectedNode is how the scheduler asks for a volume on a node.
	selectedNode = "volume.kubernetes.io/selected-node"
	period       = 100 * time.Millisecond
)

// Driver serves the claims of one namespace.
type Driver struct {
	client    kubernetes.Interface
	namespace string
	claims    corelisters.PersistentVolumeClaimLister
	stop      func()

	// The rest is the loop's own. Both maps are keyed by claim UID.
	provisioned map[string]bool
	// mounted has the pod that was running when an offline resize began.
	mounted map[string]string
}

// Start serves until Stop.
func Start(client kubernetes.Interface, namespace string) *Driver {
	ctx, cancel := context.WithCancel(context.Background())
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithNamespace(namespace))
	d := &Driver{
		client: client, namespace: namespace, claims: factory.Core().V1().PersistentVolumeClaims().Lister(),
		provisioned: map[string]bool{}, mounted: map[string]string{},
	}
	factory.Start(ctx.Done())
	var loop sync.WaitGroup
	loop.Go(func() { d.run(ctx) })
	d.stop = func() { cancel(); loop.Wait(); factory.Shutdown() }
	return d
}

// Stop leaves classes, volumes and claims as they are.
func (d *Driver) Stop() { d.stop() }

// Class makes the namespace's storage class of one kind, and returns its name. Its volumes are retained.
func (d *Driver) Class(ctx context.Context, kind Kind) (string, error) {
	class := &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: d.namespace + "." + string(kind)}, Provisioner: provisioner,
		ReclaimPolicy: new(corev1.PersistentVolumeReclaimRetain), AllowVolumeExpansion: new(kind == Online || kind == Offline || kind == Refusing),
	}
	if kind.tied() {
		class.VolumeBindingMode = new(storagev1.VolumeBindingWaitForFirstConsumer)
	}
	_, err := d.client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		err = nil
	}
	return class.Name, err
}

func (k Kind) tied() bool { return k == Pinned || k == Local || k == HostPath }

func (d *Driver) run(ctx context.Context) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// A lister does not fail, and a write that does is made again at the next tick.
		claims, _ := d.claims.List(labels.Everything())
		for _, claim := range claims {
			kind, ours := strings.CutPrefix(ptr.Deref(claim.Spec.StorageClassName, ""), d.namespace+".")
			switch {
			case !ours || claim.DeletionTimestamp != nil:
			case claim.Spec.VolumeName == "":
				_ = d.provision(ctx, claim, Kind(kind))
			case claim.Status.Phase == corev1.ClaimBound:
				_ = d.expand(ctx, claim.DeepCopy(), Kind(kind))
			}
		}
	}
}

func (d *Driver) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim, kind Kind) error {
	if d.provisioned[string(claim.UID)] || kind.tied() && claim.Annotations[selectedNode] == "" {
		return nil
	}
	name := "pvc-" + string(claim.UID)
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: *claim.Spec.StorageClassName,
		PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
		ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
	}}
	switch kind {
	case Local:
		volume.Spec.Local = &corev1.LocalVolumeSource{Path: "/stand-in/" + name}
	case HostPath:
		volume.Spec.HostPath = &corev1.HostPathVolumeSource{Path: "/stand-in/" + name}
	default:
		volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "storage.development.trino-rollout", VolumeHandle: name}
	}
	if kind.tied() {
		node, err := d.client.CoreV1().Nodes().Get(ctx, claim.Annotations[selectedNode], metav1.GetOptions{})
		if err != nil {
			return err
		}
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[corev1.LabelHostname]}}},
		}}}}
	}
	_, err := d.client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	d.provisioned[string(claim.UID)] = err == nil || apierrors.IsAlreadyExists(err)
	return err
}

// expand moves a claim on by one state, as the external resizer and then the kubelet would.
func (d *Driver) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim, kind Kind) error {
	wanted, status := claim.Spec.Resources.Requests.Storage(), &claim.Status
	condition := func(kind corev1.PersistentVolumeClaimConditionType, state corev1.ClaimResourceStatus, message string) {
		status.Conditions = []corev1.PersistentVolumeClaimCondition{{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(), Message: message}}
		status.AllocatedResourceStatuses = map[corev1.ResourceName]corev1.ClaimResourceStatus{corev1.ResourceStorage: state}
		status.AllocatedResources = claim.Spec.Resources.Requests
	}
	begun := len(status.Conditions) > 0
	if status.Capacity.Storage().Cmp(*wanted) >= 0 || begun && kind == Refusing {
		return nil
	}
	if kind == Offline {
		pod, err := d.runningPod(ctx, claim)
		if !begun {
			d.mounted[string(claim.UID)] = pod
		}
		if err != nil || begun && (pod == "" || pod == d.mounted[string(claim.UID)]) {
			return err
		}
	}
	switch {
	case kind == Refusing:
		condition(corev1.PersistentVolumeClaimControllerResizeError, corev1.PersistentVolumeClaimControllerResizeInfeasible, "the disk is at its largest size")
	case !begun:
		patch := fmt.Appendf(nil, `{"spec":{"capacity":{"storage":%q}}}`, wanted)
		if _, err := d.client.CoreV1().PersistentVolumes().Patch(ctx, claim.Spec.VolumeName, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
		condition(corev1.PersistentVolumeClaimFileSystemResizePending, corev1.PersistentVolumeClaimNodeResizePending, "waiting for the node")
	default:
		// Before Kubernetes 1.32 a claim keeps no allocated size.
		volume, err := d.client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		status.Capacity, status.Conditions, status.AllocatedResourceStatuses = volume.Spec.Capacity, nil, nil
	}
	_, err := d.client.CoreV1().PersistentVolumeClaims(d.namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}

// runningPod returns the UID of the pod that has a claim mounted, if any.
func (d *Driver) runningPod(ctx context.Context, claim *corev1.PersistentVolumeClaim) (string, error) {
	pods, err := d.client.CoreV1().Pods(d.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, pod := range pods.Items {
		for _, volume := range pod.Spec.Volumes {
			if source := volume.PersistentVolumeClaim; source != nil && source.ClaimName == claim.Name && pod.Spec.NodeName != "" {
				return string(pod.UID), nil
			}
		}
	}
	return "", nil
}
