package model

import "slices"

// Outdated reports a pod that is to be restarted to the set's Target.
func (s *Set) Outdated(pod *Pod) bool {
	return pod != nil && !pod.Terminating && (!s.Runs(pod, s.Target) || s.ToRestart[pod.UID] && s.Target.Restart >= s.RestartUpTo.Unix())
}

// Runs reports a pod that has a version's template and ConfigMaps.
func (s *Set) Runs(pod *Pod, v Version) bool {
	return pod.Revision == v.Revision && s.OldConfig(pod) != (v.Config == s.Target.Config)
}

// Running returns the version that the set had before its owner's last change, as far as its pods show.
func (s *Set) Running() Version {
	running := s.Wanted()
	if i := slices.IndexFunc(s.Slots, s.Outdated); i >= 0 {
		if running.Revision = s.Slots[i].Revision; s.ToRestart[s.Slots[i].UID] {
			running.Restart = 0
		}
	}
	return running
}

// Givable returns what a new pod would really get, if the set were pinned to a version.
func (s *Set) Givable(v Version) Version {
	if _, kept := s.Earlier[v.Revision]; !kept || !s.Pinnable {
		v.Revision = s.Revision
	}
	v.Config = s.Config
	return v
}

// TemplateOf returns the template of a revision, if that is known.
func (s *Set) TemplateOf(revision string) (Template, bool) {
	if revision == s.Revision {
		return s.Template, true
	}
	template, known := s.Earlier[revision]
	return template, known
}
