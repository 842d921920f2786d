package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
	"github.com/trino-rollout/trino-rollout/pkg/workload/membership"
)

// A write to a Deployment is several requests, whose order is what keeps it safe. So the daemon's own code makes them,
// through a client that has no socket.

const podsPath = "/api/v1/namespaces/" + namespace + "/pods"

type transport struct{}

// sender is the key under which a request's context has its task.
type sender struct{}

var deployments = func() deployment.API {
	settings := &rest.Config{Host: "simulation.invalid", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}
	client, err := api.Over(&http.Client{Transport: transport{}}, settings)
	check(err)
	return deployment.API{Client: client, Converter: converter, Explain: func(_ string, err error) error { return err }}
}()

func (t *task) sending(ctx context.Context) context.Context {
	return context.WithValue(ctx, sender{}, t)
}

func (transport) RoundTrip(r *http.Request) (*http.Response, error) {
	t, kind := r.Context().Value(sender{}).(*task), getSet
	var body []byte
	if r.Method != http.MethodGet {
		kind = either(strings.HasPrefix(r.URL.Path, podsPath), writeStandby, writeSet)
		body, _ = io.ReadAll(r.Body) // It is in memory.
	}
	var answer any
	// A request that lingers takes effect during a later pass.
	code, sent := http.StatusOK, *t
	if err := t.request(kind, func() error { answer, code = sent.serve(r, body); return nil }); err != nil {
		return nil, err
	}
	if answer == nil {
		answer = struct{}{}
	}
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(encode(answer)))}, nil
}

func (t *task) serve(r *http.Request, body []byte) (answer any, code int) {
	w := t.world
	switch name, isPod := strings.CutPrefix(r.URL.Path, podsPath); {
	case isPod:
		return t.servePod(r.Method, strings.TrimPrefix(name, "/"), body)
	case r.Method == http.MethodPost:
		return nil, t.postReplicaSet(body)
	// A fleet has no Services or policies, and its claims are not played for a standby.
	case !strings.HasPrefix(r.URL.Path, "/apis/apps/") || strings.Contains(r.URL.Path, "/statefulsets/"):
		return nil, http.StatusOK
	}
	resource, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/apis/apps/v1/namespaces/"+namespace+"/"), "/")
	if found := w.revisions.named(name); resource == "controllerrevisions" && found != nil {
		return found.typed, http.StatusOK
	} else if resource == "controllerrevisions" {
		return nil, http.StatusNotFound
	}
	s := w.ownerOf(name)
	replicaSet := named(s.replicaSets, name)
	switch {
	case resource == "deployments" && r.Method == http.MethodGet:
		return s.deployment, http.StatusOK
	case resource == "deployments":
		return nil, w.patchDeployment(s, r.URL.Query().Get("fieldManager"), body)
	case replicaSet == nil || resource != "replicasets":
		return nil, http.StatusNotFound
	case r.Method == http.MethodGet:
		return replicaSet, http.StatusOK
	case r.Header.Get("Content-Type") == string(types.MergePatchType):
		return nil, w.labelReplicaSet(s, replicaSet, body)
	case r.Method == http.MethodPatch:
		return nil, t.patchReplicaSet(s, replicaSet, body)
	}
	var options metav1.DeleteOptions
	if decode(body, &options); *options.Preconditions.ResourceVersion != replicaSet.ResourceVersion {
		return nil, http.StatusConflict
	}
	w.logf("%s removes ReplicaSet %s", t, name)
	if slices.ContainsFunc(s.pods(), func(p *pod) bool { return p.owner == string(replicaSet.UID) && p.ready }) {
		w.fail("pods-lost", "ReplicaSet %s is removed with pods that are Ready", name)
	}
	w.storeReplicaSets(s, without(s.replicaSets, name))
	w.collect(s)
	return nil, http.StatusOK
}

func (t *task) postReplicaSet(body []byte) int {
	w, created := t.world, &appsv1.ReplicaSet{}
	decode(body, created)
	s := w.ownerOf(created.Name)
	if named(s.replicaSets, created.Name) != nil {
		return http.StatusConflict
	}
	w.logf("%s makes ReplicaSet %s of %s, with %d replicas", t, created.Name, templateIn(&created.Spec.Template.Spec), *created.Spec.Replicas)
	w.storeReplicaSets(s, stored(w, s.replicaSets, created))
	return http.StatusOK
}

// merged applies the map of a merge patch, in which a null has been decoded as "".
func merged(old, patch map[string]string, body []byte) map[string]string {
	next := map[string]string{}
	maps.Copy(next, old)
	for key, value := range patch {
		if next[key] = value; value == "" && bytes.Contains(body, []byte(`"`+key+`":null`)) {
			delete(next, key)
		}
	}
	return next
}

func (w *world) patchDeployment(s *set, manager string, body []byte) int {
	paused := s.deployment.Spec.Paused
	patch := appsv1.Deployment{Spec: appsv1.DeploymentSpec{Paused: paused}}
	if decode(body, &patch); patch.ResourceVersion != s.deployment.ResourceVersion {
		return http.StatusConflict
	}
	w.updateDeployment(s, manager, func(d *appsv1.Deployment) {
		d.Spec.Paused, d.Labels, d.Annotations = patch.Spec.Paused, merged(d.Labels, patch.Labels, body), merged(d.Annotations, patch.Annotations, body)
	})
	// The controllers really share a cache, so one that counts the pods as up to date is not behind the other.
	if status := s.deployment.Status; paused && !patch.Spec.Paused && status.UpdatedReplicas == status.Replicas {
		s.seen[viewReplicaSets] = s.family
	}
	return http.StatusOK
}

func (w *world) labelReplicaSet(s *set, old *appsv1.ReplicaSet, body []byte) int {
	var patch appsv1.ReplicaSet
	if decode(body, &patch); patch.ResourceVersion != old.ResourceVersion {
		return http.StatusConflict
	}
	// A patch that changes nothing makes no new version.
	if labels := merged(old.Labels, patch.Labels, body); !maps.Equal(labels, old.Labels) {
		w.changeReplicaSet(s, old, func(r *appsv1.ReplicaSet) { r.Labels = labels })
	}
	return http.StatusOK
}

func (t *task) patchReplicaSet(s *set, old *appsv1.ReplicaSet, body []byte) int {
	var operations [2]struct{ Value json.RawMessage }
	if decode(body, &operations); string(operations[0].Value) != `"`+old.ResourceVersion+`"` {
		return http.StatusConflict
	}
	t.world.changeReplicaSet(s, old, func(r *appsv1.ReplicaSet) {
		r.Spec.Template.Reset()
		decode(operations[1].Value, &r.Spec.Template)
		r.Generation++
		t.world.logf("%s gives ReplicaSet %s the template %s%s", t, r.Name, templateIn(&r.Spec.Template.Spec), when(len(r.Spec.Template.Annotations) > 0, ", marked"))
	})
	return http.StatusOK
}

// admitDeployment is the webhook for Deployments, which every other write reaches twice. No write gets past it.
func (w *world) admitDeployment(old, next *appsv1.Deployment, manager string) {
	admitted := sent(next)
	for range 1 + old.Generation%2 {
		membership.Deployment(w.replicas[0].config, old, &admitted.Deployment, manager)
		deployment.Admit(sent(old), admitted, manager)
	}
	next.ObjectMeta, next.Spec.Paused = admitted.ObjectMeta, admitted.Spec.Paused
}

func sent(d *appsv1.Deployment) *deployment.RawDeployment {
	return onTheWire(&deployment.RawDeployment{Deployment: *d}, d.Spec.Template.Spec.SchedulerName)
}

// onTheWire returns an object as the daemon decodes it. That is slow, and changes nothing unless there is a newer field.
func onTheWire[T any](object *T, newer string) *T {
	if newer == "" {
		return object
	}
	decoded := new(T)
	check(json.Unmarshal(encode(object), decoded))
	return decoded
}
