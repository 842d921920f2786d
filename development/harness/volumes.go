package harness

import (
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/development/cluster/storage"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
)

// Volumes is a namespace with the stand-in storage driver.
type Volumes struct {
	*Env
	driver *storage.Driver
}

// WithVolumes starts the stand-in storage driver, and has the install grant the rights of every volume feature.
func (e *Env) WithVolumes() *Volumes {
	v := &Volumes{Env: e, driver: storage.Start(e.Client, e.Namespace)}
	e.T.Cleanup(v.driver.Stop)
	e.Params.Volumes = manifests.Volumes{Resize: true, ReleaseLocal: true, StaleClaims: true}
	return v
}

// ClaimSpec describes a claim of 1Gi.
func (v *Volumes) ClaimSpec(kind storage.Kind) corev1.PersistentVolumeClaimSpec {
	v.T.Helper()
	class, err := v.driver.Class(v.Ctx, kind)
	v.Must(err)
	return corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: &class,
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}
}

// Template gives a new set a claim template of 1Gi. Its claims are deleted with the set, which is the riskier policy.
func (v *Volumes) Template(name string, kind storage.Kind) fleet.Option {
	spec := v.ClaimSpec(kind)
	return func(set *appsv1.StatefulSet) {
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *spec.DeepCopy()})
		set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
			WhenDeleted: appsv1.DeletePersistentVolumeClaimRetentionPolicyType, WhenScaled: appsv1.RetainPersistentVolumeClaimRetentionPolicyType,
		}
	}
}

// Ephemeral gives a set's pods a generic ephemeral volume.
func (v *Volumes) Ephemeral(name string) fleet.Option {
	source := &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: v.ClaimSpec(storage.Online)}}
	return func(set *appsv1.StatefulSet) {
		set.Spec.Template.Spec.Volumes = append(set.Spec.Template.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Ephemeral: source}})
	}
}

// Claim reads a claim that must exist.
func (v *Volumes) Claim(name string) *corev1.PersistentVolumeClaim {
	v.T.Helper()
	claim, err := v.Client.CoreV1().PersistentVolumeClaims(v.Namespace).Get(v.Ctx, name, metav1.GetOptions{})
	v.Must(err)
	return claim
}

// Identities has the UIDs of pods and claims by name.
type Identities map[string]types.UID

// Claims returns the claims that are not being deleted.
func (v *Volumes) Claims() Identities {
	v.T.Helper()
	claims, err := v.Client.CoreV1().PersistentVolumeClaims(v.Namespace).List(v.Ctx, metav1.ListOptions{})
	v.Must(err)
	found := Identities{}
	for _, claim := range claims.Items {
		if claim.DeletionTimestamp == nil {
			found[claim.Name] = claim.UID
		}
	}
	return found
}

// PodsAndClaims returns the pods and the claims that are not being deleted.
func (v *Volumes) PodsAndClaims() Identities {
	v.T.Helper()
	pods, err := v.Client.CoreV1().Pods(v.Namespace).List(v.Ctx, metav1.ListOptions{})
	v.Must(err)
	found := Identities{}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			found[pod.Name] = pod.UID
		}
	}
	maps.Copy(found, v.Claims())
	return found
}

// Kept returns nil if all these pods and claims are still there.
func (v *Volumes) Kept(before Identities) error {
	now := v.PodsAndClaims()
	for name, uid := range before {
		if now[name] != uid {
			return fmt.Errorf("%s was lost: its UID was %s and is %q", name, uid, now[name])
		}
	}
	return nil
}

// Resized returns nil if a set's first claim template, and each of its pods' claims from it, has this size,
// and the set has all its pods back.
func (v *Volumes) Resized(name, size string) error {
	set, err := v.Client.AppsV1().StatefulSets(v.Namespace).Get(v.Ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	template := set.Spec.VolumeClaimTemplates[0]
	if has := template.Spec.Resources.Requests.Storage().String(); has != size || set.DeletionTimestamp != nil {
		return fmt.Errorf("the claim template of %s has %s, not %s", name, has, size)
	}
	for ordinal := range *set.Spec.Replicas {
		claim, err := v.Client.CoreV1().PersistentVolumeClaims(v.Namespace).Get(v.Ctx, fmt.Sprintf("%s-%s-%d", template.Name, name, ordinal), metav1.GetOptions{})
		if err != nil {
			return err
		}
		if has := claim.Status.Capacity.Storage().String(); has != size {
			return fmt.Errorf("claim %s has %s, not %s", claim.Name, has, size)
		}
	}
	return v.Fleet.RolledOut(v.Ctx, name)
}
