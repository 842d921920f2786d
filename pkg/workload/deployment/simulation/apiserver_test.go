package simulation

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
	"github.com/trino-rollout/trino-rollout/pkg/workload/membership"
)

var errRequest = errors.New("the request failed")

// call makes one request of the daemon's. The world goes on before it, and a write may be lost, or arrive at any later time.
func (w *world) call(write bool, effect func()) error {
	if w.calm {
		if w.between != nil {
			w.between()
		}
		effect()
		return nil
	}
	for w.depth++; w.depth < 3 && w.one(12); {
		w.step()
	}
	w.depth--
	switch {
	case !write || !w.one(10):
		effect()
		return nil
	case w.one(3):
		effect()
	case w.one(2):
		w.late = append(w.late, effect)
	}
	w.reached["request that fails"]++
	return errRequest
}

// update passes a write of a Deployment through the real webhook, which every other write reaches twice.
func (s *set) update(manager string, change func(*appsv1.Deployment)) {
	old, next := s.deployment, s.deployment.DeepCopy()
	change(next)
	admitted := sent(next)
	for range 1 + s.version%2 {
		membership.Deployment(s.config, old, &admitted.Deployment, manager)
		deployment.Admit(sent(old), admitted, manager)
	}
	next.ObjectMeta, next.Spec.Paused = admitted.ObjectMeta, admitted.Spec.Paused
	next.Generation, next.ResourceVersion = next.Generation+1, s.nextVersion()
	if s.deployment = next; s.image() != image(old.Spec.Template.Spec) {
		s.changed = s.version
	}
	if !next.Spec.Paused || next.Annotations[model.AnnotationHeld] != "" {
		s.ownPause = 0
	} else if s.ownPause == 0 {
		s.ownPause = s.version
	}
	s.tell("%s makes %s %d of %s, paused: %t", manager, s.name, s.replicas(), s.image(), next.Spec.Paused)
	s.balance()
}

// RoundTrip serves the requests of deployment.API.Write, with no socket.
func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
		body = newerField.ReplaceAll(body, []byte(`+$1`))
	}
	var answer any
	code := http.StatusOK
	if err := w.call(r.Method != http.MethodGet, func() { answer, code = w.serve(r, body) }); err != nil {
		return nil, err
	}
	response := httptest.NewRecorder()
	response.Header().Set("Content-Type", "application/json")
	if response.WriteHeader(code); answer == nil {
		answer = metav1.Status{}
	}
	response.Body.Write(encode(answer))
	return response.Result(), nil
}

func (w *world) serve(r *http.Request, body []byte) (answer any, code int) {
	if name, ok := strings.CutPrefix(r.URL.Path, "/api/v1/namespaces/"+namespace+"/configmaps"); ok {
		return w.serveConfigMap(r.Method, strings.TrimPrefix(name, "/"), body)
	}
	resource, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/apis/apps/v1/namespaces/"+namespace+"/"), "/")
	if r.Method == http.MethodPost && w.refusal != 0 {
		return nil, w.refusal
	} else if r.Method == http.MethodPost {
		created := &appsv1.ReplicaSet{}
		must(json.Unmarshal(body, created))
		s := w.setOf(created.Name)
		if named(s.replicaSets, created.Name) == nil {
			s.tell("the daemon keeps %s in %s", image(created.Spec.Template.Spec), created.Name)
			s.replicaSets = store(w, s.replicaSets, created)
		}
		return nil, http.StatusOK
	}
	s := w.setOf(name)
	replicaSet := named(s.replicaSets, name)
	switch {
	case resource == "deployments" && r.Method == http.MethodGet:
		return s.deployment, http.StatusOK
	case resource == "deployments":
		return nil, s.patchDeployment(r.URL.Query().Get("fieldManager"), body)
	case replicaSet == nil:
		return nil, http.StatusNotFound
	case r.Method == http.MethodGet:
		return replicaSet, http.StatusOK
	case r.Header.Get("Content-Type") == string(types.MergePatchType):
		return nil, s.labelReplicaSet(replicaSet, body)
	case r.Method == http.MethodPatch:
		return nil, s.patchReplicaSet(replicaSet, body)
	}
	var options metav1.DeleteOptions
	if must(json.Unmarshal(body, &options)); *options.Preconditions.ResourceVersion != replicaSet.ResourceVersion {
		return nil, http.StatusConflict
	}
	s.tell("the daemon removes %s", name)
	s.judgeRemoval(replicaSet)
	s.replicaSets = without(s.replicaSets, name)
	return nil, http.StatusOK
}

func (s *set) patchDeployment(manager string, body []byte) int {
	patch := appsv1.Deployment{Spec: appsv1.DeploymentSpec{Paused: s.deployment.Spec.Paused}}
	if must(json.Unmarshal(body, &patch)); patch.ResourceVersion != s.deployment.ResourceVersion {
		return http.StatusConflict
	}
	s.update(manager, func(d *appsv1.Deployment) {
		d.Spec.Paused = patch.Spec.Paused
		maps.DeleteFunc(d.Labels, func(key, _ string) bool { value, named := patch.Labels[key]; return named && value == "" })
		for key, value := range patch.Annotations {
			if metav1.SetMetaDataAnnotation(&d.ObjectMeta, key, value); value == "" {
				delete(d.Annotations, key)
			}
		}
	})
	if !patch.Spec.Paused {
		s.reached["resume"]++
		// The controllers really share a cache, so one that counts the pods as up to date is not behind the other.
		if status := s.deployment.Status; status.UpdatedReplicas == status.Replicas {
			s.forDeployment.replicaSets = s.replicaSets
		}
	}
	return http.StatusOK
}

func (s *set) labelReplicaSet(old *appsv1.ReplicaSet, body []byte) int {
	var patch appsv1.ReplicaSet
	if must(json.Unmarshal(body, &patch)); patch.ResourceVersion != old.ResourceVersion {
		return http.StatusConflict
	}
	// A patch that changes nothing makes no new version.
	if merged := labels.Merge(old.Labels, patch.Labels); !labels.Equals(merged, old.Labels) {
		s.changeReplicaSet(old, func(r *appsv1.ReplicaSet) { r.Labels = merged })
	}
	return http.StatusOK
}

func (s *set) patchReplicaSet(old *appsv1.ReplicaSet, body []byte) int {
	var operations [2]struct{ Value json.RawMessage }
	if must(json.Unmarshal(body, &operations)); string(operations[0].Value) != `"`+old.ResourceVersion+`"` {
		return http.StatusConflict
	}
	s.changeReplicaSet(old, func(r *appsv1.ReplicaSet) {
		r.Spec.Template.Reset()
		must(json.Unmarshal(operations[1].Value, &r.Spec.Template))
		// A mark that its owner's next change has overtaken is one more change.
		if r.Generation++; image(r.Spec.Template.Spec) != s.wanted().image {
			s.changed = s.version + 1
		}
		s.tell("the daemon gives %s the template %s, with the marks %v", r.Name, image(r.Spec.Template.Spec), r.Spec.Template.Annotations)
	})
	return http.StatusOK
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
