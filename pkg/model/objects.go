package model

import (
	"errors"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

// The types in this file say what the API server says. They are shared, and never changed once made.

// SetObject is the part of the API object that the daemon uses.
type SetObject struct {
	Key
	UID             string
	ResourceVersion string
	Generation      int64
	// StatusCurrent means that the status, and so Revision, describes this generation.
	StatusCurrent bool
	Deleting      bool
	Labels        map[string]string
	Annotations   map[string]string
	// Application is that of Argo CD which it is from, if any.
	Application string
	// Owner is the object that controls the set, if any.
	Owner    *Object
	Workload Workload

	Replicas     int
	Start        int
	OnDelete     bool
	OrderedReady bool
	MinReady     time.Duration
	ServiceName  string
	Selector     string
	Template     Template
	Volumes      []VolumeTemplate

	// Revision is that of the owner's template.
	Revision      string
	ReadyReplicas int
	// Making is the revision of a Deployment's live ReplicaSet.
	Making string
}

// Group returns the set's rollout group, or "" for none.
func (s *SetObject) Group() string { return s.Labels[LabelGroup] }

// Object identifies the set in an Event.
func (s *SetObject) Object() Object {
	return Object{APIVersion: "apps/v1", Kind: s.Kind(), Key: s.Key, UID: s.UID}
}

// Object refers to any API object.
type Object struct {
	APIVersion, Kind string
	Key              Key
	UID              string
}

// Template describes a set's pod template.
type Template struct {
	// Hash changes with the template at once, where the set's revision follows later.
	Hash        string
	Labels      map[string]string
	Annotations map[string]string
	Images      []string
	// Hook is what the spec shows to be wrong with Trino's preStop hook.
	Hook       HookFault
	ConfigMaps []ConfigMapUse
	// Fields has a digest of each field but the images, as NAME=DIGEST, sorted.
	Fields []string
	// Grace is terminationGracePeriodSeconds.
	Grace time.Duration
}

// Pod is the part of the API object that the daemon uses.
type Pod struct {
	Name     string
	UID      string
	OwnerUID string
	Ordinal  int
	Revision string
	IP       string
	Ready    bool
	// Unschedulable means that the scheduler found no node for it.
	Unschedulable bool
	Pending       bool
	Terminating   bool
	Exit          Exit
	// Failure says why one of its containers does not run, where that is more than a slow start.
	Failure string
	// Restarts counts those of its containers, and Crashed is when the latest of them ended.
	Restarts int
	Crashed  time.Time
	Created  time.Time
	// Waited is how long it took to get its node, once it has one.
	Waited time.Duration
	// Since is when Ready last changed, else when the pod was made.
	Since time.Time
	// GraceEnds is when a terminating pod should be gone.
	GraceEnds time.Time
	// Shared is the same pointer for the pods that are alike.
	*Shared
	// Annotations holds the short annotations, any of which may be a request for deletion.
	Annotations []unique.Handle[config.RequestKey]
}

// Shared is what the pods of one revision usually have in common.
type Shared struct {
	// Labels leaves out the pod's own name and index.
	Labels map[string]string
	// Images are as admission has left them. Set.ImagesOf has the template's.
	Images []string
	// ConfigMaps names those that it uses, which may be copies.
	ConfigMaps []string
	// Hook is as in Template.
	Hook  HookFault
	Ports config.Ports
}

// Budget is the spec of a PodDisruptionBudget. Its status can stay wrong for ever, and is not used.
type Budget struct {
	Key
	Generation     int64
	Selector       labels.Selector
	MinAvailable   *config.Amount
	MaxUnavailable *config.Amount
}

// Record is a ConfigMap of the daemon's own, as stored. The zero value is one that does not exist.
type Record struct {
	// Name is for messages, and is not needed in a write.
	Name            string
	ResourceVersion string
	Data            string
	// Releases is stored beside a ledger. Verdicts is what earlier daemons stored in its place, and is only read.
	Releases, Verdicts string
}

// ErrUnreachable marks a request that never got to the API server.
var ErrUnreachable = errors.New("unreachable")

// ErrConflict says that a record was written by somebody else since it was read.
var ErrConflict = errors.New("somebody else wrote it first")

// Placed is the earliest at which a pod can have read its ConfigMaps.
func (p *Pod) Placed() time.Time { return p.Created.Add(p.Waited) }
