package model

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// AnnotationVolumeSizesBy names the field manager whose apply the webhook turned into AnnotationVolumeSizes.
const AnnotationVolumeSizesBy = "trino-rollout/volume-sizes-by"

// VolumeTemplate is a claim template of a set, or a generic ephemeral volume of its pods.
type VolumeTemplate struct {
	Name      string
	Ephemeral bool
	// Size is in bytes.
	Size int64
	// Class is empty where the default class applies.
	Class string
}

// Claim names the claim that the template gives a pod.
func (v VolumeTemplate) Claim(pod Key) Key {
	if v.Ephemeral {
		return Key{Namespace: pod.Namespace, Name: pod.Name + "-" + v.Name}
	}
	return Key{Namespace: pod.Namespace, Name: v.Name + "-" + pod.Name}
}

// DiskPolicy says when a set gives up a local volume. The zero value is never.
type DiskPolicy string

// The values of the annotation.
const (
	DisksOfGoneNode     DiskPolicy = "node-gone"
	DisksOfCordonedNode DiskPolicy = "cordoned"
)

// Size spells bytes as a manifest would.
func Size(bytes int64) string {
	binary, decimal := resource.NewQuantity(bytes, resource.BinarySI).String(), resource.NewQuantity(bytes, resource.DecimalSI).String()
	if len(decimal) < len(binary) {
		return decimal
	}
	return binary
}

// Storage is what is known of the claims that matter just now. What has no entry was not read, and is unknown.
type Storage struct {
	// Fresh means that it was read after the snapshot's ledger, for this decision. Only then may anything be written.
	Fresh bool
	// At is when the reading ended, which can be long after the snapshot was made.
	At time.Time
	// Sets has the sets whose volumes are to grow.
	Sets map[Key]SetStorage
	// Pods has the claims of the pods that cannot be scheduled.
	Pods map[Key]PodStorage
	// Users lists, for a claim that is about to be deleted, the pods that mount it.
	Users map[Key][]ClaimUser
	// Saved is the intent that a VolumeSave has prepared.
	Saved *Resize
	// Tried has the last attempt at each recent step, by its ID.
	Tried map[string]StepTry
}

// SetStorage is a set, read live, with its claims.
type SetStorage struct {
	// Err says why the claims, or with SetKnown false the set too, could not be read.
	Err      string
	SetKnown bool
	// Set is nil where it does not exist.
	Set *LiveSet
	// Orphaned says of an absent set that it was deleted with its pods left running.
	Orphaned bool
	// Claims includes those that scaling down has left behind.
	Claims map[Key]*Claim
	// Expands says, by storage class, whether it allows a claim to grow.
	Expands map[string]bool
}

// LiveSet is a StatefulSet with the fields that only a resize needs.
type LiveSet struct {
	*SetObject
	// Selector selects the claims that the set has made.
	Selector string
	// OwnsClaims is whenDeleted: Delete.
	OwnsClaims bool
	// Pods counts all that its status lists, the surplus ones too.
	Pods       int
	Finalizers []string
}

// PodStorage is the claims that a set's templates give one pod.
type PodStorage struct {
	Err    string
	Mounts []Mount
}

// Mount is one claim of a pod.
type Mount struct {
	Template VolumeTemplate
	// Claim is nil where it does not exist.
	Claim *Claim
	// Tie is nil unless the claim's volume is local to certain nodes.
	Tie *Tie
}

// Tie is where a local or hostPath volume can be used.
type Tie struct {
	// Place names the node as the volume's affinity does.
	Place string
	// Nodes lists those that exist.
	Nodes []Host
}

// Host is a Kubernetes Node.
type Host struct {
	Name          string
	Unschedulable bool
	// Taints has the keys of those that keep pods away.
	Taints []string
}

// Claim is a PersistentVolumeClaim.
type Claim struct {
	Key
	UID, ResourceVersion string
	Created              time.Time
	Deleting             bool
	Finalizers           []string
	Owners               []Object
	// Generated means that Kubernetes made it from a template, and no person did.
	Generated bool
	// Volume is empty until it is bound.
	Volume, Class     string
	Request, Capacity int64
	// AwaitsNode is when the driver left the rest of a resize to the node; zero if it has not.
	AwaitsNode time.Time
	// Refusal is what the driver said of a resize that failed.
	Refusal string
}

// ClaimUser is a pod that names a claim.
type ClaimUser struct {
	Name      string
	Scheduled bool
}

// StepTry is how a step went.
type StepTry struct {
	At  time.Time
	Err string
	// Refused means that the API server said no, and would again.
	Refused bool
}

// ErrRefused marks an answer of the API server that a quick retry would not change.
var ErrRefused = errors.New("refused")

// VolumeAction is a kind of VolumeStep.
type VolumeAction string

// The actions.
const (
	// VolumeGrow raises a claim's request to Size.
	VolumeGrow VolumeAction = "grow"
	// VolumeSave writes nothing: it asks for Storage.Saved, with Sizes.
	VolumeSave VolumeAction = "save"
	// VolumeOrphan deletes the intent's set, of that UID and ResourceVersion only, and leaves its pods and claims.
	VolumeOrphan VolumeAction = "orphan"
	// VolumeCreate creates the intent's set.
	VolumeCreate VolumeAction = "create"
	// VolumeRestore gives the new set, of this UID, what the old one had and creating it did not bring back.
	VolumeRestore VolumeAction = "restore"
	// VolumeRelease deletes the claim of a local volume, and VolumeClear a stale ephemeral one.
	VolumeRelease VolumeAction = "release"
	VolumeClear   VolumeAction = "clear"
)

// VolumeStep is one write to a claim or a set.
type VolumeStep struct {
	Action VolumeAction
	Set    *Set
	// Target is the claim or the set, with the preconditions of the write.
	Target               Key
	UID, ResourceVersion string
	Size                 int64
	Sizes                map[string]int64
	Intent               Resize
}

// ID is the same for two attempts at one step.
func (s VolumeStep) ID() string { return fmt.Sprint(s.Action, " ", s.Target, " ", s.UID, " ", s.Size) }

// String says what the step does, to follow "would" or "cannot".
func (s VolumeStep) String() string {
	switch name := s.Target.Name; s.Action {
	case VolumeGrow:
		return fmt.Sprintf("grow claim %s to %s", name, Size(s.Size))
	case VolumeSave:
		return fmt.Sprintf("re-create %s with larger claim templates", name)
	case VolumeOrphan:
		return fmt.Sprintf("delete %s, leaving its pods and claims", name)
	case VolumeCreate:
		return fmt.Sprintf("create %s again, with larger claim templates", name)
	case VolumeRestore:
		return fmt.Sprintf("restore the field managers, labels and annotations of %s", name)
	case VolumeRelease:
		return fmt.Sprintf("delete claim %s, giving up its local volume", name)
	default:
		return fmt.Sprintf("delete claim %s, the leftover of an earlier pod", name)
	}
}
