package model

import (
	"encoding/json"
	"time"
)

// Resize is the stored intent to re-create a set with larger claim templates. Its JSON is a stored format.
// It has no stage: where it stands follows from comparing its UID with that of the set.
type Resize struct {
	Set Key `json:"set"`
	// UID and ResourceVersion are the preconditions of the delete. While the set has both, a frozen replica
	// may still send that delete, so the intent must stay.
	UID             string `json:"uid"`
	ResourceVersion string `json:"resourceVersion"`
	// Sizes has, in bytes, the claim templates that grow.
	Sizes map[string]int64 `json:"sizes"`
	// Shelved means that a set of this name exists and may be treated like any other.
	Shelved bool `json:"shelved,omitempty"`
	// Restored is the UID of the new set, once it has all that the old one had.
	Restored string  `json:"restored,omitempty"`
	Outline  Outline `json:"outline"`
	// Manifest is the whole set with its new sizes, as the API server spells it.
	Manifest json.RawMessage `json:"manifest,omitempty"`
}

// Outline is what the rule needs to know of a set while it is absent.
type Outline struct {
	Labels          map[string]string `json:"labels"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	Replicas        int               `json:"replicas"`
	Start           int               `json:"start,omitempty"`
	OnDelete        bool              `json:"onDelete,omitempty"`
	OrderedReady    bool              `json:"orderedReady,omitempty"`
	MinReadySeconds int               `json:"minReadySeconds,omitempty"`
	ServiceName     string            `json:"serviceName,omitempty"`
	Revision        string            `json:"revision"`
	TemplateHash    string            `json:"templateHash"`
	PodLabels       map[string]string `json:"podLabels,omitempty"`
	Images          []string          `json:"images,omitempty"`
	PreStop         bool              `json:"preStop,omitempty"`
}

// NewResize returns the intent to re-create a set as it is now.
func NewResize(set *SetObject, sizes map[string]int64, manifest json.RawMessage) Resize {
	return Resize{
		Set: set.Key, UID: set.UID, ResourceVersion: set.ResourceVersion, Sizes: sizes, Manifest: manifest,
		Outline: Outline{
			Labels: set.Labels, Annotations: set.Annotations, Replicas: set.Replicas, Start: set.Start,
			OnDelete: set.OnDelete, OrderedReady: set.OrderedReady, MinReadySeconds: int(set.MinReady / time.Second),
			ServiceName: set.ServiceName, Revision: set.Revision,
			TemplateHash: set.Template.Hash, PodLabels: set.Template.Labels, Images: set.Template.Images, PreStop: set.Template.Hook == "",
		},
	}
}

// None reports that no set is being re-created.
func (r Resize) None() bool { return r.Set == Key{} }

// StandIn returns the set that takes the place of the absent one in a snapshot.
func (r Resize) StandIn(kind Workload) *SetObject {
	o, hook := r.Outline, HookFault("")
	if !o.PreStop {
		hook = HookMissing
	}
	return &SetObject{
		Workload: kind,
		Key:      r.Set, UID: r.UID, Labels: o.Labels, Annotations: o.Annotations, Replicas: max(0, o.Replicas), Start: o.Start,
		OnDelete: o.OnDelete, OrderedReady: o.OrderedReady, MinReady: time.Duration(o.MinReadySeconds) * time.Second,
		ServiceName: o.ServiceName, Revision: o.Revision,
		Template: Template{Hash: o.TemplateHash, Labels: o.PodLabels, Images: o.Images, Hook: hook},
	}
}

// DiskLoss records the one pod of a group that is losing its claims. Its JSON is a stored format.
type DiskLoss struct {
	Pod Key       `json:"pod"`
	At  time.Time `json:"at"`
	// Claims has the UIDs of those that it gives up.
	Claims []string `json:"claims,omitempty"`
	// Then is the release that this one has interrupted, and that goes on after it.
	Then *DiskLoss `json:"then,omitzero"`
}

// Ended returns what is left once this release is over.
func (r DiskLoss) Ended() DiskLoss {
	if r.Then == nil {
		return DiskLoss{}
	}
	return *r.Then
}
