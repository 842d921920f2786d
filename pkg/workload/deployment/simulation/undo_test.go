package simulation

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
)

// undoRelease syncs one more release to a finished fleet, has somebody undo it at any point of its rollout, and then
// syncs a revert or a fix. The faults go on throughout.
func (w *world) undoRelease() {
	w.rest()
	for _, s := range w.sets {
		s.good = s.wanted()
		if w.one(2) {
			s.sync(s.bad())
		}
	}
	w.editConfigMap(w.newContent())
	w.ownerRests = true
	for _, r := range w.daemons {
		for _, s := range w.sets {
			r.catchUp(s)
		}
	}
	good := w.release()
	w.suffer(w.IntN(steps / 2))
	for i := 0; w.release() == good && i < 10; i++ {
		w.round()
	}
	ruling := model.Ruling{Order: model.OrderUndo, Release: w.release(), At: w.now.Add(time.Millisecond)}
	w.tell("somebody runs undo")
	w.sets[0].update("kubectl", func(d *appsv1.Deployment) {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, model.AnnotationVerdict, ruling.String())
	})
	w.undoAsked = true
	w.suffer(steps / 2)
	w.converge()
	if w.fault != "" {
		return
	}
	if w.cannotUndo() {
		w.reached["undo that fails"]++
	} else {
		w.reached["undo"]++
	}

	revert := w.one(2)
	w.undoAsked, w.undone = false, false
	for _, s := range w.sets {
		if s.image() == s.bad() && revert {
			s.sync(s.good.image)
		} else if s.image() == s.bad() {
			s.sync("fixed")
		}
	}
	if revert {
		w.editConfigMap(w.sets[0].good.content)
	} else {
		w.editConfigMap(w.newContent())
	}
	w.suffer(steps / 4)
	w.converge()
}

// cannotUndo reports an undo that lacks a template or a copy to go back to.
func (w *world) cannotUndo() bool {
	return w.lacksCopy() || w.undone && slices.ContainsFunc(w.sets, func(s *set) bool {
		good := func(r *appsv1.ReplicaSet) bool { return image(r.Spec.Template.Spec) == s.good.image }
		return s.image() != s.good.image && !slices.ContainsFunc(s.replicaSets, good)
	})
}

// lacksCopy reports an undo that brings back only the templates, and so restarts their pods with the new ConfigMap.
func (w *world) lacksCopy() bool {
	return w.undone && w.mishaps && slices.ContainsFunc(w.sets, func(s *set) bool {
		return !slices.ContainsFunc(w.configMaps, func(c *corev1.ConfigMap) bool {
			return c.Data[file] == s.good.content && metav1.IsControlledBy(c, s.deployment)
		})
	})
}

// undoLacksCopy also reports an undo that has done so.
func (w *world) undoLacksCopy() bool { return w.undone && (w.lacked || w.lacksCopy()) }

// bad may differ from the good release only in a field of a newer Kubernetes.
func (s *set) bad() string {
	if s.limit == 1 {
		return "bad"
	}
	base, _, _ := strings.Cut(s.good.image, "+")
	return base + "+bad"
}

func (s *set) sync(image string) {
	s.update("the owner", func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = image })
}

// release is what the undo subcommand would name.
func (w *world) release() string {
	state, err := ledger.Decode(w.stored)
	must(err)
	return state.Verdicts[0].Release
}

func TestOnlyARefusalCostsTheOldTemplate(t *testing.T) {
	for code, goesOn := range map[int]bool{
		http.StatusForbidden: true, http.StatusBadRequest: true, http.StatusUnprocessableEntity: true,
		http.StatusInternalServerError: false, http.StatusGatewayTimeout: false, http.StatusTooManyRequests: false,
	} {
		w := newWorld(1, false, map[string]int{})
		w.calm, w.noHistory, w.refusal = true, true, code
		s := w.sets[0]
		s.retemplate("v2")
		done, err := w.daemons[0].WriteSet(t.Context(), s.decide(t, "v2", deployment.ActionMark))
		if marked := image(s.replicaSets[0].Spec.Template.Spec) == "v2"; err == nil || done != goesOn || marked != goesOn {
			t.Errorf("after a %d: done is %t, marked is %t, and the error is %v; want %t and an error", code, done, marked, err, goesOn)
		}
	}
}
