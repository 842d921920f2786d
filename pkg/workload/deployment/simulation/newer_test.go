package simulation

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
)

// The model's image v1+a reaches the daemon as the image v1, with a field that client-go does not know.
var (
	newerImage = regexp.MustCompile(`("image":"\w+)\+(\w+")`)
	newerField = regexp.MustCompile(`","fromANewerKubernetes":"(\w+")`)
)

func encode(object any) []byte {
	data, err := json.Marshal(object)
	must(err)
	return newerImage.ReplaceAll(data, []byte(`$1","fromANewerKubernetes":"$2`))
}

// onTheWire returns an object as the daemon decodes it. That is slow, and changes nothing unless there is a newer field.
func onTheWire[T any](object *T, spec corev1.PodSpec) *T {
	if !strings.Contains(image(spec), "+") {
		return object
	}
	decoded := new(T)
	must(json.Unmarshal(encode(object), decoded))
	return decoded
}

func sent(d *appsv1.Deployment) *deployment.RawDeployment {
	return onTheWire(&deployment.RawDeployment{Deployment: *d}, d.Spec.Template.Spec)
}

func deploymentOf(d *appsv1.Deployment) *deployment.Deployment { return convert.Deployment(sent(d)) }

func replicaSetOf(r *appsv1.ReplicaSet) *deployment.ReplicaSet {
	return convert.ReplicaSet(onTheWire(&deployment.RawReplicaSet{ReplicaSet: *r}, r.Spec.Template.Spec))
}

// An earlier daemon saw no newer field. So what it stored is what this one stores of the same templates without them.
func TestAnUpgradeAtAnyPointOfARolloutKeepsItsReleaseAndRestartsNothingTwice(t *testing.T) {
	for rounds := 1; rounds < 25; rounds++ {
		w := newWorld(1, false, map[string]int{})
		w.noHistory = false
		w.rest()
		s := w.sets[0]
		s.sync("v2")
		for w.release() == w.goodRelease() {
			w.round()
		}
		for range rounds - 1 {
			w.round()
		}
		release := w.release()
		s.revealNewerFields()
		w.daemons[0].start()
		if w.converge(); w.fault != "" || w.release() != release || w.reached["hold for rollout"] != s.replicas() {
			t.Fatalf("after %d rounds: release %s is now %s, after %d restarts of %d pods; %s", rounds, release, w.release(), w.reached["hold for rollout"], s.replicas(), w.fault)
		}
		w.rest()
		s.sync("v2")
		if w.converge(); w.fault != "" || w.release() == release {
			t.Fatalf("after %d rounds: to drop the newer field is no release; %s", rounds, w.fault)
		}
	}
}

// goodRelease is the release of the first cluster if that is good, and else empty.
func (w *world) goodRelease() string {
	state, err := ledger.Decode(w.stored)
	if must(err); state.Verdicts[0].State != model.VerdictGood {
		return ""
	}
	return state.Verdicts[0].Release
}

func (s *set) revealNewerFields() {
	s.deployment = s.deployment.DeepCopy()
	s.deployment.Spec.Template.Spec.Containers[0].Image += "+a"
	for _, r := range s.replicaSets {
		s.changeReplicaSet(r, func(r *appsv1.ReplicaSet) { r.Spec.Template.Spec.Containers[0].Image += "+a" })
	}
	for _, pod := range s.pods {
		s.changePod(pod, func(pod *corev1.Pod) { pod.Spec.Containers = []corev1.Container{{Image: image(pod.Spec) + "+a"}} })
	}
}
