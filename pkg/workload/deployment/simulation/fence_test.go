package simulation

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
)

// decide returns the write that a daemon would make now, were it aiming at this template.
func (s *set) decide(t *testing.T, template, action string) model.SetWrite {
	t.Helper()
	r := s.daemons[0]
	r.catchUp(s)
	seen := r.store.Join(deploymentOf(s.deployment))
	if template != s.image() {
		seen = seen.Workload.Aim(replicaSetOf(named(s.replicaSets, s.name+"-"+template)).Template.Hash)
	}
	set := &model.Set{SetObject: seen}
	writes, _ := seen.Workload.Prepare(set)
	if action == deployment.ActionResume {
		writes, _ = seen.Workload.Tidy(set)
	}
	if len(writes) != 1 || writes[0].Action != action {
		t.Fatalf("the writes are %v, not one %s", writes, action)
	}
	return writes[0]
}

func (s *set) retemplate(image string) {
	s.sync(image)
	s.settle()
	s.settle()
}

// A mark and a resume that both land make Kubernetes restart every pod. Each is held up here before each of its requests in turn.
func TestAMarkAndAResumeNeverBothLand(t *testing.T) {
	send := func(s *set, write model.SetWrite) {
		_, err := s.daemons[0].WriteSet(t.Context(), write)
		must(err)
	}
	for name, race := range map[string]func(*set) (slow model.SetWrite, meanwhile func()){
		"a mark, and the resume after a revert": func(s *set) (model.SetWrite, func()) {
			s.replicaSets = without(s.replicaSets, s.name+"-v0")
			s.retemplate("v2")
			return s.decide(t, "v2", deployment.ActionMark), func() {
				s.retemplate("v1")
				s.replicaSets = where(s.replicaSets, func(r *appsv1.ReplicaSet) bool { return *r.Spec.Replicas > 0 })
				send(s, s.decide(t, "v1", deployment.ActionResume))
			}
		},
		"an undo, and a resume": func(s *set) (model.SetWrite, func()) {
			undo, resume := s.undoAndResume(t)
			return undo, func() { send(s, resume) }
		},
		"a resume, and an undo": func(s *set) (model.SetWrite, func()) {
			undo, resume := s.undoAndResume(t)
			return resume, func() { send(s, undo) }
		},
	} {
		for before, interrupted := 1, true; interrupted; before++ {
			w := newWorld(1, false, map[string]int{})
			w.calm, w.noHistory, interrupted = true, false, false
			s, requests := w.sets[0], 0
			slow, meanwhile := race(s)
			w.between = func() {
				if requests++; requests == before {
					w.between, interrupted = nil, true
					meanwhile()
				}
			}
			send(s, slow)
			resumed, marked := !s.deployment.Spec.Paused, image(named(s.replicaSets, s.name+"-v1").Spec.Template.Spec) != "v1"
			if resumed == marked {
				t.Errorf("%s, before request %d: resumed is %t, and so is marked", name, before, resumed)
			}
		}
	}
}

// undoAndResume is what two leaders decide, of which only one knows that the release is to be undone.
func (s *set) undoAndResume(t *testing.T) (undo, resume model.SetWrite) {
	s.retemplate("v2")
	s.retemplate("v1")
	return s.decide(t, "v0", deployment.ActionMark), s.decide(t, "v1", deployment.ActionResume)
}
