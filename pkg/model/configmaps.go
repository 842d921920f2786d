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

// What can be wrong with a set's ConfigMaps. The last two are only warnings.
const (
	CodeConfigMapsUnknown Code = "configmaps-unknown"
	CodeConfigMapMissing  Code = "configmap-missing"
	CodeConfigNotKept     Code = "config-not-kept"
	CodeConfigMixed       Code = "config-mixed"
)

// ConfigMap is the part of the API object that the daemon uses.
type ConfigMap struct {
	Key
	UID, Digest string
	// Written is on the API server's clock. It may be too early, or zero.
	Written time.Time
	// CopyFor is the UID of the set that owns it, if it is a copy.
	CopyFor string
	// ReadOnce means that it has a file which Trino reads only at its start. Reloaded names one that Trino may read again.
	ReadOnce bool
	Reloaded string
}

// ConfigMapUse is a ConfigMap that a template mounts, or takes variables from.
type ConfigMapUse struct {
	Name     string
	Optional bool
	// Variables means that a container takes some from it.
	Variables bool
}

// Digests has, by name, a digest of each ConfigMap's content. It is empty for one that does not exist.
type Digests map[string]string

// Live stands in Digests for whatever a ConfigMap holds whose changes restart nothing.
const Live = "live"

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
	// Frozen has what each Live one held when `watch` or `keep` took over from `auto`. To go on calling that Live restarts nothing.
	Frozen Digests `json:"frozen,omitempty"`
}

// Contents returns the real digests, and leaves out the ConfigMaps that stay live.
func (r ConfigRecord) Contents(digests Digests) Digests {
	contents := Digests{}
	for name, digest := range digests {
		if frozen, ok := r.Frozen[name]; digest != Live {
			contents[name] = digest
		} else if ok {
			contents[name] = frozen
		}
	}
	return contents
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
	// Auto means that only what Trino reads once is followed.
	Auto bool
	// Wanted is what its pods should have: Now, unless that has been undone.
	Wanted Digests
	// Old has the UIDs of the pods that have something else.
	Old map[string]bool
	// Unknown says why the ConfigMaps cannot be read. Missing names one without which no pod starts.
	Unknown, Missing Reason
	// Mixed names one whose reloaded file has to wait for a rollout.
	Mixed Reason
	// Copies is those that exist.
	Copies []*ConfigMap
}

// WatchedConfigMaps returns the digests of the ConfigMaps whose change would be a release. The set must have Configs.
func (s *Set) WatchedConfigMaps() Digests {
	digests := s.Configs.Contents(s.Configs.Now)
	maps.DeleteFunc(digests, func(name, _ string) bool { return slices.Contains(s.IgnoredConfigMaps, name) })
	return digests
}

// OldConfig reports a pod that has read other ConfigMaps than its successor would.
func (s *Set) OldConfig(pod *Pod) bool { return s.Configs != nil && s.Configs.Old[pod.UID] }
