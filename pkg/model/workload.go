package model

import "time"

// The kinds of workload that can be a set.
const (
	KindStatefulSet = "StatefulSet"
	KindDeployment  = "Deployment"
)

// AnnotationHeld marks a Deployment as paused by the daemon, and not by its owner.
const AnnotationHeld = Name + "/held"

// LabelLeaving is on a set whose owner has taken it out of its group, and that stays there until nothing is left to
// restart. Its value is the group that the set then has, or empty. That is the same group where only OnDelete is to go.
const LabelLeaving = Name + "/leaving"

// CodeDeparting is the reason of such a set.
const CodeDeparting Code = "leaving-group"

// Workload is what differs between the kinds of set. The planner knows numbered slots and nothing else. The workload
// says which pod sits in which slot, what the slot is called, and what must be written for new pods to get the set's pin.
type Workload interface {
	Kind() string
	// Numbered means that a pod's name says which slot it has. Otherwise slots are a count, and no single pod proves anything.
	Numbered() bool
	// MayOwn reports a name for which all of the set's pods must be read.
	MayOwn(pod string) bool
	// Seat fills the set's Slots, Names, Surplus and Unseen.
	Seat(set *Set, pods []*Pod, ledger *Ledger, now time.Time)
	// Makes reports whether a deleted pod would come back on a revision.
	Makes(revision string) bool
	// Tidy lists the writes that have new pods get the pinned revision, or that end a rollout, and says what keeps the set from being at rest.
	Tidy(set *Set, pinned string) (writes []SetWrite, waiting Reason)
	// Templates lists those that the set's own objects have.
	Templates() []*SavedTemplate
	// Named returns the set with the revisions that Ledger.Revisions gives its templates, or nil if they all go by their hashes.
	// Without any such names, it keeps those that its objects and its cluster's state use. Names returns them, to be stored.
	Named(names map[string]string, state *ClusterState) *SetObject
	Names() map[string]string
}

// ActionLetGo is the SetWrite that takes LabelLeaving off.
const ActionLetGo = "let-go"

// Departs reports a set with LabelLeaving.
func (s *SetObject) Departs() bool {
	_, marked := s.Labels[LabelLeaving]
	return marked
}

// DepartsForGood reports one that goes to no other group.
func (s *SetObject) DepartsForGood() bool { return s.Departs() && s.Labels[LabelLeaving] == "" }

// SetWrite is a change to a set's own objects. It disrupts no pod, and is harmless if it is made twice.
type SetWrite struct {
	Set *Set
	// Action is one of the kind's own; Text says it in words, as in "resume trino-worker".
	Action, Text string
	Target       Object
	// The write is dropped unless the target still has this Generation or ResourceVersion, whichever is set.
	Generation      int64
	ResourceVersion string
	// Source has the template of Revision, for a write that copies it.
	Source   Object
	Revision string
}

// Seat is where a name points in a set whose pods have no ordinals.
type Seat struct {
	Set     *Set
	Ordinal int
}

// Kind returns KindStatefulSet or KindDeployment.
func (s *SetObject) Kind() string { return s.Workload.Kind() }

// Numbered reports a set whose pods' names say which slots they have.
func (s *SetObject) Numbered() bool { return s.Workload.Numbered() }

// Pod names a slot. That is also the name of the pod in it, except where a hold has outlived a pod without an ordinal.
func (s Set) Pod(ordinal int) Key {
	if ordinal < 0 || ordinal >= len(s.Names) {
		return s.Key.Pod(ordinal)
	}
	return Key{Namespace: s.Namespace, Name: s.Names[ordinal]}
}

// PodName is what people call the pod in a slot.
func (s *Set) PodName(ordinal int) string {
	if pod := s.At(ordinal); pod != nil {
		return pod.Name
	}
	return s.Pod(ordinal).Name
}

// NewHold returns a hold on one of the set's pods.
func (s *Set) NewHold(pod *Pod, cause Cause, at time.Time) Hold {
	hold := Hold{Pod: s.Pod(pod.Ordinal), UID: pod.UID, Cause: cause, At: at}
	if !s.Numbered() {
		hold.Set = s.Name
	}
	return hold
}

// Owner names the set that the held pod belongs to.
func (h Hold) Owner() Key {
	if h.Set != "" {
		return Key{Namespace: h.Pod.Namespace, Name: h.Set}
	}
	set, _, _ := h.Pod.Slot()
	return set
}
