package simulation

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	configmaps "github.com/trino-rollout/trino-rollout/pkg/workload/configmaps/objects"
)

const (
	// original is the ConfigMap that every template mounts, and file its key.
	original, file = "config", "hive.properties"
	// rules is mounted too under configMaps: auto, and is to stay live.
	rules = "rules"
)

// configs is the ConfigMaps of a world with configMaps: keep or auto.
type configs struct {
	keeps, auto bool
	grants      *corev1.ConfigMap
	// mishaps means that the webhook misses pods, and that somebody deletes copies.
	mishaps    bool
	configMaps []*corev1.ConfigMap
	// contents is all that the original has held, and firstHeld the version at which each was new.
	contents  []string
	firstHeld map[string]int
	// lastHeld is the last version at which a replica took a content for the original's.
	lastHeld map[string]int
	// dropAsked is the version of the read behind the first drop of each copy, by its UID.
	dropAsked map[string]int
	// lacked means that an undo had begun without a copy when that arrived.
	lacked bool
	// read is what each pod has read, by its name.
	read map[string]string
	// doubted has the pods that read the original just after an edit. The daemon cannot tell what they got.
	doubted map[string]bool
}

func (w *world) keepConfigMaps() {
	w.config.Defaults.ConfigMaps = config.KeepConfigMaps
	w.configs = configs{
		keeps: true, mishaps: w.one(3), read: map[string]string{}, doubted: map[string]bool{},
		firstHeld: map[string]int{}, lastHeld: map[string]int{}, dropAsked: map[string]int{},
	}
	w.editConfigMap(w.newContent())
	if w.auto = w.one(2); w.auto {
		w.config.Defaults.ConfigMaps = config.AutoConfigMaps
		w.editRules()
	}
}

func (w *world) editRules() {
	w.grants = &corev1.ConfigMap{Data: map[string]string{"rules.json": w.nextVersion()}}
	w.grants.ManagedFields = []metav1.ManagedFieldsEntry{{Time: new(metav1.NewTime(w.now))}}
	w.reached["live edit"]++
}

func (w *world) contentOf(name string) string {
	if found := named(w.configMaps, name); found != nil {
		return found.Data[file]
	}
	return ""
}

func mounted(pod *corev1.Pod) string { return pod.Spec.Volumes[0].ConfigMap.Name }

func mount(name string) []corev1.Volume {
	return []corev1.Volume{{VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}}}
}

func (w *world) newContent() string { return fmt.Sprint("c", len(w.contents)) }

func (w *world) editConfigMap(content string) {
	next := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: original}}
	if old := named(w.configMaps, original); old != nil {
		next = old.DeepCopy()
	}
	next.Data, next.ManagedFields = map[string]string{file: content}, []metav1.ManagedFieldsEntry{{Time: new(metav1.NewTime(w.now))}}
	w.configMaps = store(w, w.configMaps, next)
	if !slices.Contains(w.contents, content) {
		w.contents, w.firstHeld[content] = append(w.contents, content), w.version
	}
	w.tell("the owner makes the ConfigMap %s", content)
}

// disturbConfigMaps is the owner's changes and reverts, and somebody who tidies up too much.
func (w *world) disturbConfigMaps() {
	if w.auto {
		w.editRules()
	}
	switch victim := pick(w, w.configMaps...); {
	// Nobody would be left to make it again.
	case w.leaves:
	case w.mishaps && w.one(4) && victim.Name != original:
		w.tell("somebody deletes %s", victim.Name)
		w.configMaps = without(w.configMaps, victim.Name)
	case !w.ownerRests:
		if w.one(5) {
			pick(w, w.sets...).update("the owner", func(d *appsv1.Deployment) { d.Spec.Paused = true })
		}
		w.editConfigMap(pick(w, w.newContent(), pick(w, w.contents...)))
	}
}

func (w *world) serveConfigMap(method, name string, body []byte) (answer any, code int) {
	found := named(w.configMaps, name)
	switch {
	case method == http.MethodPost:
		created := &corev1.ConfigMap{}
		if must(json.Unmarshal(body, created)); named(w.configMaps, created.Name) != nil {
			return nil, http.StatusConflict
		}
		w.tell("the daemon copies %s to %s for %s", created.Data[file], created.Name, created.OwnerReferences[0].Name)
		w.reached["copy"]++
		w.lacked = w.undoLacksCopy()
		w.configMaps = store(w, w.configMaps, created)
		return created, http.StatusOK
	case found == nil:
		return nil, http.StatusNotFound
	case method == http.MethodGet:
		return found, http.StatusOK
	}
	var options metav1.DeleteOptions
	if must(json.Unmarshal(body, &options)); *options.Preconditions.UID != found.UID {
		return nil, http.StatusConflict
	}
	w.tell("the daemon drops %s, of %s", name, found.Data[file])
	w.judgeDrop(found)
	w.configMaps = without(w.configMaps, name)
	return nil, http.StatusOK
}

// admit does what the webhook for pods does, from the stored ledger.
func (s *set) admit(pod *corev1.Pod) {
	state, err := ledger.Decode(s.stored)
	must(err)
	record := state.Configs[keyOf(s.name)]
	pinned := record.Pinned
	if pinned != nil && !s.gone() && (s.calm || !s.mishaps || !s.one(6)) {
		owner := deploymentOf(s.deployment).Set
		err := configmaps.Pin(pod, &model.Set{SetObject: &owner}, record, func(key model.Key) (string, error) {
			if found := named(s.configMaps, key.Name); found != nil {
				return configmaps.Convert(found).Digest, nil
			}
			return "", nil
		})
		if err != nil {
			// A replica whose watch lags can pin a copy that the other has dropped.
			s.tell("%v", err)
			s.mishaps = true
		}
	}
	if s.auto && pod.Spec.Volumes[1].ConfigMap.Name != rules {
		s.fail("frozen", "%s mounts a copy of the rules", pod.Name)
	}
	s.read[pod.Name] = s.contentOf(mounted(pod))
	now := configmaps.Convert(named(s.configMaps, original))
	sameSecond := slices.ContainsFunc(record.Earlier, func(past model.PastConfig) bool { return past.UpTo.Equal(s.now) })
	noted := s.editIsSeen() && record.Now[original] == now.Digest && s.now.After(now.Written) && !sameSecond
	s.doubted[pod.Name] = mounted(pod) == original && (pinned != nil || s.leaves) && !noted
	s.tell("%s reads %s from %s", pod.Name, s.read[pod.Name], mounted(pod))
}

func (r *replica) behind() bool {
	return named(r.seenConfigMaps, original) != named(r.configMaps, original)
}

func (w *world) editIsSeen() bool { return !slices.ContainsFunc(w.daemons, (*replica).behind) }

func (r *replica) seeConfigMaps() {
	if r.behind() {
		r.releaseChanges()
	}
	r.seenConfigMaps = r.configMaps
}

func (r *replica) AutoConfigMaps() config.ConfigMaps { return config.KeepConfigMaps }

func (r *replica) ConfigMapsOf(set *model.SetObject) (used map[string]*model.ConfigMap, copies []*model.ConfigMap, unknown model.Reason) {
	for _, each := range r.seenConfigMaps {
		if seen := configmaps.Convert(each); seen.CopyFor == set.UID {
			copies = append(copies, seen)
		}
	}
	r.lastHeld[named(r.seenConfigMaps, original).Data[file]] = r.version
	used = map[string]*model.ConfigMap{original: configmaps.Convert(named(r.seenConfigMaps, original))}
	if r.auto {
		used[rules] = configmaps.Convert(r.grants)
	}
	return used, copies, model.Reason{}
}

func TestARevertBringsBackACopyThatADownPodLacks(t *testing.T) {
	w := newWorld(1, true, map[string]int{})
	s := w.sets[0]
	w.config.Defaults.MaxUnavailable.Value = 1
	w.rest()
	w.editConfigMap("first")
	w.converge()
	w.editConfigMap("second")
	old := func(pod *corev1.Pod) bool { return up(pod) && s.read[pod.Name] == "first" }
	for i := 0; i < 10 && len(where(s.pods, old)) == s.replicas(); i++ {
		w.round()
	}
	pod := where(s.pods, old)[0]
	w.configMaps = without(w.configMaps, mounted(pod))
	s.setPhase(pod, corev1.PodPending)
	w.editConfigMap("first")
	if w.converge(); w.fault != "" {
		t.Error(w.fault)
	}
}
