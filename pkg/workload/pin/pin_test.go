package pin

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

const (
	goodTemplate = `{"spec": {"template": {"metadata": {"labels": {"app": "a"}}, "spec": {
		"newer": true, "containers": [{"image": "good", "volumeMounts": [{"name": "data"}]}], "volumes": [{"name": "catalogs", "configMap": {"name": "catalogs"}}]}}}}`
	newPod = `
metadata:
  labels: {app: a, added: x, controller-revision-hash: bad, statefulset.kubernetes.io/pod-name: a-0}
  ownerReferences: [{kind: StatefulSet, name: a, uid: uid, controller: true}]
spec:
  hostname: a-0
  containers: [{image: bad}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data-a-0}}, {name: catalogs, configMap: {name: catalogs}}]
`
)

// held is a StatefulSet whose owner has changed its template and its catalogs. The caches show neither yet.
type held struct {
	live       *model.SetObject
	revisions  map[string]*appsv1.ControllerRevision
	configMaps map[string]*model.ConfigMap
	state      model.ClusterState
}

func hold() *held {
	set := &model.SetObject{Workload: statefulset.Workload{}, Key: model.Key{Name: "a"}, UID: "uid", OnDelete: true, Selector: "app=a", Labels: map[string]string{model.LabelGroup: "g"}, Volumes: []model.VolumeTemplate{{Name: "data"}}}
	meta := metav1.ObjectMeta{Labels: map[string]string{model.LabelCopy: "true"}, OwnerReferences: []metav1.OwnerReference{{Kind: model.KindStatefulSet, Name: "a", UID: "uid"}}}
	return &held{
		live: set, state: model.ClusterState{Good: model.Release{Sets: map[string]model.Version{"a": {Revision: "good"}}}},
		revisions:  map[string]*appsv1.ControllerRevision{copies.TemplateName(set, "good"): {ObjectMeta: meta, Data: runtime.RawExtension{Raw: []byte(goodTemplate)}}},
		configMaps: map[string]*model.ConfigMap{"catalogs": {Digest: "2"}, copies.ConfigMapName(set, "catalogs", "1"): {Digest: "1", Copy: &model.Copy{Of: set.Object()}}},
	}
}

func (h *held) admit(t *testing.T) (pod *corev1.Pod, spec string, err error) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(newPod), &pod); err != nil {
		t.Fatal(err)
	}
	cached, content := hold().live, model.Digests{"catalogs": "1"}
	cached.Revision = "good"
	set := &model.Set{SetObject: cached, Cluster: &model.Cluster{}, Configs: &model.Configs{Keep: true}}
	ledger := &model.Ledger{Clusters: []model.ClusterState{h.state}, Configs: map[model.Key]model.ConfigRecord{set.Key: {Now: content, First: content.ID()}}}
	raw, err := Admit(pod, set, ledger, Reads{
		Set:       func(model.Key) (*model.SetObject, error) { return h.live, nil },
		Revision:  func(key model.Key) (*appsv1.ControllerRevision, error) { return h.revisions[key.Name], nil },
		ConfigMap: func(key model.Key) (*model.ConfigMap, error) { return h.configMaps[key.Name], nil },
	})
	return pod, string(raw), err
}

func TestANewPodGetsTheGoodTemplateAndItsCopies(t *testing.T) {
	h := hold()
	pod, spec, err := h.admit(t)
	if err != nil || !strings.Contains(spec, `"newer": true`) || pod.Spec.Containers[0].Image != "good" || pod.Spec.Hostname != "a-0" {
		t.Fatalf("got %+v from %s, and the error %v", pod.Spec, spec, err)
	}
	// A volume that moved would get the newer fields of the one in whose place it is.
	if volumes := pod.Spec.Volumes; len(volumes) != 2 || h.configMaps[volumes[0].ConfigMap.Name].Digest != "1" || volumes[1].PersistentVolumeClaim.ClaimName != "data-a-0" {
		t.Errorf("its volumes are %+v", volumes)
	}
	if got := pod.Labels; got["added"] != "" || got[appsv1.ControllerRevisionHashLabelKey] != "good" || got[model.LabelPodName] != "a-0" || got[model.LabelConfig] == "" {
		t.Errorf("its labels are %v", got)
	}
}

func TestAPodThatCannotBePinnedIsWhollyItsOwners(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*held)
		warning string
	}{
		"the pin has moved":   {func(h *held) { h.state.Pins = map[string]model.Version{"a": {Revision: "bad", Config: "other"}} }, ""},
		"under RollingUpdate": {func(h *held) { h.live.OnDelete = false }, ""},
		"the copy has gone":   {func(h *held) { clear(h.revisions) }, "is gone"},
		"another set's copy":  {func(h *held) { h.live.UID = "later" }, "is gone"},
		"another selector":    {func(h *held) { h.live.Selector = "added=x" }, "does not fit"},
		"other claims":        {func(h *held) { h.live.Volumes = nil }, "does not fit"},
	} {
		h := hold()
		test.arrange(h)
		pod, spec, err := h.admit(t)
		if spec != "" || pod.Spec.Containers[0].Image != "bad" || pod.Spec.Volumes[1].ConfigMap.Name != "catalogs" || pod.Labels[model.LabelConfig] != "" {
			t.Errorf("%s: got %+v", name, pod)
		}
		if (err != nil) != (test.warning != "") || err != nil && !strings.Contains(err.Error(), test.warning) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

func TestWithoutItsCopyOnlyAnUnchangedOriginalWillDo(t *testing.T) {
	for digest, pinned := range map[string]bool{"1": true, "2": false} {
		h := hold()
		h.configMaps = map[string]*model.ConfigMap{"catalogs": {Digest: digest}}
		pod, _, err := h.admit(t)
		original := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.ConfigMap != nil && v.ConfigMap.Name == "catalogs" })
		if !original || (err == nil) != pinned || (pod.Labels[model.LabelConfig] != "") != pinned {
			t.Errorf("with the content %s: got %+v, and the error %v", digest, pod, err)
		}
	}
}
