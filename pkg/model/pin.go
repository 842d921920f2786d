package model

import (
	"cmp"
	"slices"
	"time"
)

// FirstWebhooks begins the name of the configuration that has the webhook for pods, so that it is called before any other.
const FirstWebhooks = "0-"

// Copy is a template or a ConfigMap that the daemon keeps for a set.
type Copy struct {
	Object
	ResourceVersion string
	Created         time.Time
	// Of is the set. It has no UID once that has been deleted without its dependents, as for a resize.
	Of Object
}

// SavedTemplate is one of a set's templates, in an object other than the set.
type SavedTemplate struct {
	Revision string
	Template *Template
	In       Object
	// Copy is nil for one of Kubernetes' own, which may be pruned at any time.
	Copy *Copy
}

// Saved is what is left of a set's templates, and what the install lets the daemon do with them.
type Saved struct {
	Templates []*SavedTemplate
	// Pins means that the webhook for pods is served, and Copies that copies may be made.
	Pins, Copies bool
	// Refused says why none can be made for now.
	Refused Reason
}

// Find returns where a revision's template is, or nil. It prefers a copy.
func (s Saved) Find(revision string) (found *SavedTemplate) {
	for _, saved := range s.Templates {
		if saved.Revision == revision && (found == nil || saved.Copy != nil) {
			found = saved
		}
	}
	return found
}

// TemplateOf returns the template of a revision, if that is known.
func (s *Set) TemplateOf(revision string) (Template, bool) {
	// A StatefulSet's Revision lags behind its Template.
	if revision == s.Revision && s.Observed() {
		return s.Template, true
	}
	if saved := s.Saved.Find(revision); saved != nil {
		return *saved.Template, true
	}
	return s.Template, revision == s.Revision
}

// ImagesOf returns a pod's images as its template has them. Admission may have rewritten the pod's own, or added some.
func (s *Set) ImagesOf(pod *Pod) []string {
	if template, known := s.TemplateOf(pod.Revision); known {
		return template.Images
	}
	return pod.Images
}

// Pods lists the set's pods, with a slot or without.
func (s *Set) Pods() []*Pod {
	return slices.DeleteFunc(slices.Concat(s.Slots, s.Surplus), func(pod *Pod) bool { return pod == nil })
}

// Outdated reports a pod that is to be restarted to the set's Target.
func (s *Set) Outdated(pod *Pod) bool {
	return pod != nil && !pod.Terminating && (!s.Runs(pod, s.Target) || s.ToRestart[pod.UID] && s.Target.Restart >= s.RestartUpTo.Unix())
}

// Runs reports a pod that has a version's template and ConfigMaps.
func (s *Set) Runs(pod *Pod, v Version) bool {
	return pod.Revision == v.Revision && (s.Configs == nil || !s.OnDelete || s.Configs.Has(pod, v.Config))
}

// Running returns the version that the set had before its owner's last change, as far as its oldest pods show.
func (s *Set) Running() Version {
	running := s.Wanted()
	var oldest *Pod
	for _, pod := range s.Slots {
		if s.Outdated(pod) && (oldest == nil || pod.Created.Before(oldest.Created)) {
			oldest = pod
		}
	}
	switch {
	case oldest != nil:
		if running.Revision = oldest.Revision; s.ToRestart[oldest.UID] {
			running.Restart = 0
		}
		if c := s.Configs; c != nil && !c.Has(oldest, s.Config) {
			running.Config = c.NameOf(oldest)
		}
	case s.Making != "" && !slices.ContainsFunc(s.Slots, func(pod *Pod) bool { return pod != nil && !pod.Terminating }):
		running.Revision = s.Making
	case s.Annotations[AnnotationHeld] != "" && len(s.Pods()) == 0:
		// Its ReplicaSet has gone while a change was waiting. A later copy may be of a release that was never tried.
		running.Revision = cmp.Or(s.Saved.firstCopied(), s.Revision)
	}
	return running
}

func (s Saved) firstCopied() (revision string) {
	var at time.Time
	for _, saved := range s.Templates {
		if saved.Copy != nil && (revision == "" || saved.Copy.Created.Before(at)) {
			revision, at = saved.Revision, saved.Copy.Created
		}
	}
	return revision
}

// Pinnable reports a set whose new pods can be given another template than its owner's.
func (s *Set) Pinnable() bool {
	// Under RollingUpdate, Kubernetes would replace such a pod again and again.
	//guard:pin-needs-on-delete
	if !s.OnDelete {
		return false
	}
	return s.Saved.Pins || s.Kind() == KindDeployment
}

// Givable returns what a new pod would really get, if the set were pinned to a version.
func (s *Set) Givable(v Version) Version {
	if v.Revision != s.Revision && (!s.Pinnable() || s.Saved.Find(v.Revision) == nil) {
		v.Revision, v.Config = s.Revision, s.Config
	}
	if v.Config != s.Config && (s.Configs == nil || !s.Configs.Givable(v.Config)) {
		v.Config = s.Config
	}
	return v
}

// Versions lists those of a set that a new pod may yet have to get.
func (s *ClusterState) Versions(set string) (all []Version) {
	for _, sets := range []map[string]Version{s.Good.Sets, s.Pins, s.Attempt.Wanted.Sets, s.Before.Sets} {
		if v, has := sets[set]; has && !slices.ContainsFunc(all, v.Alike) {
			all = append(all, v)
		}
	}
	return all
}
