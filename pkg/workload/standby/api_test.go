package standby

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

// serving answers a read by the last word of its path, and notes each write.
func serving(t *testing.T, reads map[string]runtime.Object) (API, *[]string) {
	writes := new([]string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPatch {
			*writes = append(*writes, "PATCH "+name+" "+string(body))
		} else if r.Method != http.MethodGet {
			*writes = append(*writes, r.Method+" "+name)
		}
		if reads[name] == nil {
			http.Error(w, "not here", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_ = json.NewEncoder(w).Encode(reads[name])
	}))
	t.Cleanup(server.Close)
	client, err := api.New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return API{Client: client}, writes
}

func successor() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "next", UID: "2", ResourceVersion: "7", Labels: map[string]string{model.LabelStandby: "1f"}},
		Status:     corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: "fd00::2"}, {IP: "10.0.0.2"}}},
	}
}

func TestAHandoverWritesOnlyAtAQuietMoment(t *testing.T) {
	endpoint := func(pod corev1.ObjectReference) []discoveryv1.Endpoint {
		return []discoveryv1.Endpoint{{}, {TargetRef: &pod}}
	}
	a, writes := serving(t, map[string]runtime.Object{"next": successor(), "endpointslices": &discoveryv1.EndpointSliceList{Items: []discoveryv1.EndpointSlice{
		{ObjectMeta: metav1.ObjectMeta{Name: "other"}, Endpoints: endpoint(corev1.ObjectReference{UID: "3"})},
		{ObjectMeta: metav1.ObjectMeta{Name: "own"}, AddressType: discoveryv1.AddressTypeIPv4, Endpoints: endpoint(corev1.ObjectReference{UID: "1"})},
	}}})
	try := func(quiet bool) error {
		return a.replace(t.Context(), &model.Pod{Name: "old", UID: "1"}, successor(), map[string]string{"role": "coordinator"}, func(context.Context) bool { return quiet })
	}
	if err := try(false); !errors.Is(err, objects.ErrChanged) || len(*writes) > 0 {
		t.Fatalf("a busy cluster gets %v, after %q", err, *writes)
	}
	// The first and the last write fail here, which must stop nothing.
	if err := try(true); err != nil || len(*writes) != 3 {
		t.Fatalf("got %v, after %q", err, *writes)
	}
	for i, want := range []string{
		`PATCH own [{"op":"test","path":"/endpoints/1/targetRef/uid","value":"1"},{"op":"replace","path":"/endpoints/1","value":{"addresses":["10.0.0.2"]`,
		`PATCH next {"metadata":{"resourceVersion":"7","labels":{"role":"coordinator"},"ownerReferences":[]}}`,
		"DELETE old",
	} {
		if !strings.HasPrefix((*writes)[i], want) {
			t.Errorf("write %d is %s, want %s", i, (*writes)[i], want)
		}
	}
}

func TestALateDropSparesAPodThatHasTakenOver(t *testing.T) {
	pod := successor()
	a, writes := serving(t, map[string]runtime.Object{"next": pod})
	drop := model.StandbyWrite{Action: model.StandbyDrop, Pod: &model.StandbyPod{Pod: &model.Pod{Name: "next", UID: "2"}, Cluster: model.Key{Namespace: "ns"}}}
	if done, err := a.Write(t.Context(), drop, nil); !done || len(*writes) != 1 {
		t.Fatalf("a hidden pod gets %t, %v, after %q", done, err, *writes)
	}
	pod.Labels[deployment.PodSelector] = "5d"
	if done, err := a.Write(t.Context(), drop, nil); done || err != nil || len(*writes) != 1 {
		t.Errorf("a pod that has joined gets %t, %v, after %q", done, err, *writes)
	}
}

func TestNoStandbySharesWhatTheRealPodNeedsAlone(t *testing.T) {
	a, _ := serving(t, nil)
	mounting := func(source corev1.VolumeSource, readOnly bool) corev1.PodSpec {
		return corev1.PodSpec{
			Volumes:        []corev1.Volume{{Name: "v", VolumeSource: source}},
			InitContainers: []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "v", ReadOnly: readOnly}}}},
		}
	}
	hostPath := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/spill"}}
	listener := &corev1.PersistentVolumeClaimTemplate{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{annotationListener: "trino"}}}
	for want, spec := range map[string]corev1.PodSpec{
		"claim data":             mounting(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}, true),
		"the host's path /spill": mounting(hostPath, false),
		"listener trino":         mounting(corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: listener}}, false),
		"the host's port 8080":   {Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{HostPort: 8080}}}}},
		"the host's network":     {HostNetwork: true},
		"":                       mounting(hostPath, true),
	} {
		err := a.fit(t.Context(), &corev1.Pod{Spec: spec}, model.StandbyWrite{Set: &model.Set{SetObject: &model.SetObject{Workload: statefulset.Workload{}}}})
		if errors.Is(err, model.ErrRefused) != (want != "") || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %q to be shared", err, want)
		}
	}
}
