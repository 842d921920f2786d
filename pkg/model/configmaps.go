package model

import (
	"cmp"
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
	// LabelCopy is on those copies, and on the copies of templates.
	LabelCopy = "trino-rollout/copy"
)

// What can be wrong with a set's ConfigMaps. The last two are only warnings.
const (
	CodeConfigMapsUnknown Code = "configmaps-unknown"
	CodeConfigMapMissing  Code = "configmap-missing"
	CodeNotKept           Code = "config-not-kept"
	CodeConfigMixed       Code = "config-mixed"
)

// ConfigMap is the part of the API object that the daemon uses.
type ConfigMap struct {
	Key
	UID, Digest string
	// Files has a digest of each key, as KEY=DIGEST.
	Files []string
	// Written is on the API server's clock. It may be too early, or zero.
	Written time.Time
	// Copy is nil for an original.
	Copy *Copy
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

// Agree reports that no name which both have has other digests. Two templates may use different ConfigMaps.
func (d Digests) Agree(other Digests) bool {
	for name, digest := range d {
		if theirs, both := other[name]; both && theirs != digest {
			return false
		}
	}
	return true
}

// ConfigRecord is what the ledger knows of one set's ConfigMaps. Its JSON is a stored format.
type ConfigRecord struct {
	Now Digests `json:"now"`
	// First is the ID of what the pods had when the watch began.
	First string `json:"first"`
	// Earlier is what they held before, the oldest first, for as long as a pod may have read that.
	Earlier []PastConfig `json:"earlier,omitempty"`
	// Kept has the content of its cluster's versions, where that is not Now.
	Kept []Digests `json:"kept,omitempty"`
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

// Name is what Version.Config is for the content of this ID. To begin watching is no release, so it is empty for the first.
func (r ConfigRecord) Name(id string) string {
	if id == r.First {
		return ""
	}
	return id
}

// All lists each content that the record has.
func (r ConfigRecord) All() []Digests {
	all := append([]Digests{r.Now}, r.Kept...)
	for _, past := range r.Earlier {
		all = append(all, past.Digests)
	}
	return slices.DeleteFunc(all, func(content Digests) bool { return content == nil })
}

// Content is the reverse of Name. It is nil for a name that the record does not know.
func (r ConfigRecord) Content(name string) Digests {
	for _, content := range r.All() {
		if content.ID() == cmp.Or(name, r.First) {
			return content
		}
	}
	return nil
}

// Keeping returns the record with some content among its Kept.
func (r ConfigRecord) Keeping(content Digests) ConfigRecord {
	if len(content) > 0 && !slices.ContainsFunc(r.Kept, func(kept Digests) bool { return maps.Equal(kept, content) }) {
		r.Kept = append(slices.Clip(r.Kept), content)
	}
	return r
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
	// Known has each content by its ID, also those that only a pod shows. Lost has the IDs that no new pod can be given.
	Known map[string]Digests
	Lost  map[string]bool
	// NowID is that of Now. Other has, by a pod's UID, the ID of what it has read in its place.
	NowID string
	Other map[string]string
	// Unknown says why the ConfigMaps cannot be read. Missing names one without which no pod starts.
	Unknown, Missing Reason
	// Absent lists all that are Missing.
	Absent []string
	// Mixed names one whose reloaded file has to wait for a rollout.
	Mixed Reason
	// Originals and Copies are those that exist.
	Originals map[string]*ConfigMap
	Copies    []*ConfigMap
}

// Files returns those of the content with this digest, and whether an original or a copy still has that.
func (c *Configs) Files(digest string) ([]string, bool) {
	for _, found := range slices.AppendSeq(slices.Clone(c.Copies), maps.Values(c.Originals)) {
		if found != nil && found.Digest == digest {
			return found.Files, true
		}
	}
	return nil, false
}

// WatchedConfigMaps returns the digests of the ConfigMaps whose change would be a release. The set must have Configs.
func (s *Set) WatchedConfigMaps() Digests {
	digests := s.Configs.Contents(s.Configs.Now)
	maps.DeleteFunc(digests, func(name, _ string) bool { return slices.Contains(s.IgnoredConfigMaps, name) })
	return digests
}

// Content is like the record's, and also knows what only a pod shows.
func (c *Configs) Content(name string) Digests { return c.Known[cmp.Or(name, c.First)] }

// NameOf returns the Version.Config of what a pod has read.
func (c *Configs) NameOf(pod *Pod) string { return c.Name(cmp.Or(c.Other[pod.UID], c.NowID)) }

// Has reports a pod that has read the content of this name.
func (c *Configs) Has(pod *Pod, name string) bool {
	has, wanted := cmp.Or(c.Other[pod.UID], c.NowID), cmp.Or(name, c.First)
	if has == wanted || name == AnyConfig || c.Now == nil || has == "" {
		return true
	}
	read, content := c.Known[has], c.Known[wanted]
	return read != nil && content != nil && read.Agree(content)
}

// Givable reports that a new pod can get the content of this name.
func (c *Configs) Givable(name string) bool {
	content := c.Content(name)
	return content != nil && (content.Agree(c.Now) || c.Keep && !c.Lost[cmp.Or(name, c.First)])
}

// OldConfig reports a pod that has read other ConfigMaps than its set's Target.
func (s *Set) OldConfig(pod *Pod) bool {
	return s.Configs != nil && s.OnDelete && !s.Configs.Has(pod, s.Target.Config)
}
