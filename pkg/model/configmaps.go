package model

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	// AnnotationIgnoreConfigMaps lists the ConfigMaps of a set that are neither watched nor copied.
	AnnotationIgnoreConfigMaps = "trino-rollout/ignore-configmaps"
	// LabelConfig is on a pod that uses copies, and has the ID of their Digests.
	LabelConfig = "trino-rollout/config"
	// LabelCopy is on those copies.
	LabelCopy = "trino-rollout/copy"
)

// What can be wrong with a set's ConfigMaps. The last is only a warning.
const (
	CodeConfigMapsUnknown Code = "configmaps-unknown"
	CodeConfigMapMissing  Code = "configmap-missing"
	CodeConfigNotKept     Code = "config-not-kept"
)

// ConfigMap is the part of the API object that the daemon uses.
type ConfigMap struct {
	Key
	UID, Digest string
	// Written is on the API server's clock. It may be too early, or zero.
	Written time.Time
	// CopyFor is the UID of the set that owns it, if it is a copy.
	CopyFor string
}

// ConfigMapUse is a ConfigMap that a template mounts, or takes variables from.
type ConfigMapUse struct {
	Name     string
	Optional bool
}

// Digests has, by name, a digest of each ConfigMap's content. It is empty for one that does not exist.
type Digests map[string]string

// ID stands for all of them, and is empty for none.
func (d Digests) ID() string {
	if len(d) == 0 {
		return ""
	}
	// Printing a map sorts it.
	sum := sha256.Sum256(fmt.Append(nil, map[string]string(d)))
	return fmt.Sprintf("%x", sum[:6])
}

// Differ lists the names that both have, with other digests.
func (d Digests) Differ(other Digests) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d)), func(name string) bool {
		digest, both := other[name]
		return !both || digest == d[name]
	})
}

// ConfigRecord is what the ledger knows of one set's ConfigMaps. Its JSON is a stored format.
type ConfigRecord struct {
	Now Digests `json:"now"`
	// First is the ID of what they held when the watch began.
	First string `json:"first"`
	// Earlier is what they held before, the oldest first, for as long as a pod may have read that.
	Earlier []PastConfig `json:"earlier,omitempty"`
	// Good is what the pods had when their cluster was last finished, and Before what they had until then.
	Good   Digests `json:"good,omitempty"`
	Before Digests `json:"before,omitempty"`
	// Pinned is the copies that the pods get which are made after PinnedAfter.
	Pinned      Digests   `json:"pinned,omitempty"`
	PinnedAfter time.Time `json:"pinnedAfter,omitzero"`
}

// Name is what Set.Config is for some content. To begin watching is no release, so it is empty for the first.
func (r ConfigRecord) Name(content Digests) string {
	if id := content.ID(); id != r.First {
		return id
	}
	return ""
}

// PastConfig is what the pods read that were made up to a time, on the API server's clock. Nil Digests are forgotten.
type PastConfig struct {
	Digests Digests   `json:"digests"`
	UpTo    time.Time `json:"upTo"`
}

// Configs is how a set stands with its ConfigMaps, where those are watched.
type Configs struct {
	// ConfigRecord is the ledger's, brought up to date.
	ConfigRecord
	// Keep means that its pods are to use copies.
	Keep bool
	// Wanted is what its pods should have: Now, unless that has been undone.
	Wanted Digests
	// Old has the UIDs of the pods that have something else.
	Old map[string]bool
	// Unknown says why the ConfigMaps cannot be read. Missing names one without which no pod starts.
	Unknown, Missing Reason
	// Copies is those that exist.
	Copies []*ConfigMap
}

// OldConfig reports a pod that has read other ConfigMaps than its successor would.
func (s *Set) OldConfig(pod *Pod) bool { return s.Configs != nil && s.Configs.Old[pod.UID] }
