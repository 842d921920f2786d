package deployment

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// server is an API server for one Deployment and its ReplicaSets, with no controller. It has no socket.
type server struct {
	t *testing.T
	// objects has each by its name, as JSON. A ReplicaSet is named after its first image.
	objects  map[string][]byte
	versions int
	// before runs ahead of each request, and refusal is the status of a create, if they are set.
	before  func()
	refusal int
}

// The revisions, which are also the images.
const old, running, next = "0000000000", "1111111111", "2222222222"

// newServer has a Deployment that the daemon holds, with one pod that is running and an empty ReplicaSet that is old.
func newServer(t *testing.T, wanted string) *server {
	s := &server{t: t, objects: map[string][]byte{}}
	for image, replicas := range map[string]int32{old: 0, running: 1} {
		s.put(&appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Name: image},
			Spec:       appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{}, Template: deploymentOf(image, nobody).Spec.Template},
		})
	}
	s.put(deploymentOf(wanted, daemon))
	return s
}

func (s *server) must(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) put(object metav1.Object) {
	s.versions++
	object.SetResourceVersion(strconv.Itoa(s.versions))
	data, err := json.Marshal(object)
	s.must(err)
	s.objects[object.GetName()] = data
}

func decoded[T any](s *server, data []byte) *T {
	object := new(T)
	s.must(json.Unmarshal(data, object))
	return object
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.before != nil {
		s.before()
	}
	response, name := httptest.NewRecorder(), path.Base(r.URL.Path)
	response.Header().Set("Content-Type", "application/json")
	if r.Method == http.MethodPatch {
		response.WriteHeader(s.patch(name, r))
	} else if r.Method == http.MethodPost && s.refusal != 0 {
		response.WriteHeader(s.refusal)
	}
	response.Body.Write(s.objects[name])
	return response.Result(), nil
}

func (s *server) patch(name string, r *http.Request) int {
	body, err := io.ReadAll(r.Body)
	s.must(err)
	var patched []byte
	if r.Header.Get("Content-Type") == string(types.MergePatchType) {
		patched, err = jsonpatch.MergePatch(s.objects[name], body)
	} else {
		patched, err = decoded[jsonpatch.Patch](s, body).Apply(s.objects[name])
	}
	s.must(err)
	var object metav1.Object = decoded[appsv1.ReplicaSet](s, patched)
	if strings.Contains(r.URL.Path, "/deployments/") {
		object = decoded[appsv1.Deployment](s, patched)
	}
	if object.GetResourceVersion() != decoded[metav1.PartialObjectMetadata](s, s.objects[name]).ResourceVersion {
		return http.StatusConflict
	}
	s.put(object)
	return http.StatusOK
}

func (s *server) api() API {
	client, err := api.Over(&http.Client{Transport: s}, &rest.Config{Host: "test.invalid", QPS: -1})
	s.must(err)
	converter := byImage
	converter.Metadata = func(in metav1.Object) model.SetObject {
		return model.SetObject{Key: model.Key{Namespace: "ns", Name: in.GetName()}, ResourceVersion: in.GetResourceVersion()}
	}
	return API{Client: client, Converter: converter, Explain: func(_ string, err error) error { return err }}
}

// decide returns a write as a daemon would make it now. A mark is to the template of this revision.
func (s *server) decide(action, revision string) model.SetWrite {
	convert := s.api().Converter
	var sets []*ReplicaSet
	for _, name := range []string{old, running} {
		sets = append(sets, convert.ReplicaSet(decoded[RawReplicaSet](s, s.objects[name])))
		sets[len(sets)-1].Namespace = "ns"
	}
	set := &model.Set{SetObject: Join(convert.Deployment(decoded[RawDeployment](s, s.objects["a"])), sets)}
	w := set.Workload.(*workload)
	if action == ActionResume {
		return w.onDeployment(set, action, "resume %s")[0]
	}
	set.Saved.Templates = []*model.SavedTemplate{{Revision: old, In: sets[0].object()}}
	return w.copyTemplate(set, revision, action, "give %s %s")[0]
}

func (s *server) send(write model.SetWrite) {
	_, err := s.api().Write(s.t.Context(), write)
	s.must(err)
}

func (s *server) marked() bool {
	return decoded[appsv1.ReplicaSet](s, s.objects[running]).Spec.Template.Spec.Containers[0].Image != running
}

// A mark and a resume that both land make Kubernetes restart every pod. Each is held up here before each of its requests in turn.
func TestAMarkAndAResumeNeverBothLand(t *testing.T) {
	for name, race := range map[string]func(*server) (slow model.SetWrite, meanwhile func()){
		"a mark, and the resume after a revert": func(s *server) (model.SetWrite, func()) {
			s.put(deploymentOf(next, daemon))
			return s.decide(ActionMark, next), func() {
				s.put(deploymentOf(running, daemon))
				s.send(s.decide(ActionResume, ""))
			}
		},
		"an undo, and a resume": func(s *server) (model.SetWrite, func()) {
			resume := s.decide(ActionResume, "")
			return s.decide(ActionMark, old), func() { s.send(resume) }
		},
		"a resume, and an undo": func(s *server) (model.SetWrite, func()) {
			undo := s.decide(ActionMark, old)
			return s.decide(ActionResume, ""), func() { s.send(undo) }
		},
	} {
		for before, interrupted := 1, true; interrupted; before++ {
			s, requests := newServer(t, running), 0
			slow, meanwhile := race(s)
			interrupted, s.before = false, func() {
				if requests++; requests == before {
					s.before, interrupted = nil, true
					meanwhile()
				}
			}
			s.send(slow)
			if resumed := !decoded[appsv1.Deployment](s, s.objects["a"]).Spec.Paused; resumed == s.marked() {
				t.Errorf("%s, before request %d: resumed is %t, and so is marked", name, before, resumed)
			}
		}
	}
}

func TestOnlyARefusalCostsTheOldTemplate(t *testing.T) {
	for code, goesOn := range map[int]bool{
		http.StatusForbidden: true, http.StatusBadRequest: true, http.StatusUnprocessableEntity: true,
		http.StatusInternalServerError: false, http.StatusGatewayTimeout: false, http.StatusTooManyRequests: false,
	} {
		s := newServer(t, next)
		s.refusal = code
		done, err := s.api().Write(t.Context(), s.decide(ActionMark, next))
		if err == nil || done != goesOn || s.marked() != goesOn {
			t.Errorf("after a %d: done is %t, marked is %t, and the error is %v; want %t and an error", code, done, s.marked(), err, goesOn)
		}
	}
}
