package simulation

import (
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	configmaps "github.com/trino-rollout/trino-rollout/pkg/workload/configmaps/objects"
)

// All pods of a cluster mount a catalog that has the cluster's name. Under auto they also mount rules, which must stay live.
const catalogFile, rulesName = "hive.properties", "rules"

// configMap is one version of an original or a copy.
type configMap struct {
	*corev1.ConfigMap
	converted *model.ConfigMap
}

func (c *configMap) content() content {
	edit, wrong, _ := strings.Cut(c.Data[catalogFile][1:], "-")
	return content{edit: number(edit), flaw: flaw(wrong)}
}

// catalog is what a cluster's owner wants in its ConfigMap.
type catalog struct {
	content, previous content
	edited            moment
	// seen is when a leader last stored what its cache had of it.
	seen tick
	// Until these moments it does not exist, and cannot be read.
	missing, unreadable time.Duration
}

func (w *world) configMapNamed(name string) *configMap { return named(latest(w.configMaps), name) }

func (w *world) storeConfigMap(object *corev1.ConfigMap) {
	if old := w.configMapNamed(object.Name); old != nil {
		object.ObjectMeta = old.ObjectMeta
	}
	object.ManagedFields = []metav1.ManagedFieldsEntry{{Time: new(metav1.NewTime(stamp(w.now)))}}
	next := &configMap{ConfigMap: object}
	all := stored(w, latest(w.configMaps), next)
	next.converted = configmaps.Convert(object)
	w.publishConfigMaps(all)
	for _, s := range w.sets {
		for _, p := range s.pods() {
			if p.mounts == object.Name && p.unmounted {
				w.start(p)
			}
		}
	}
}

func (w *world) publishConfigMaps(all []*configMap) {
	w.configMaps = append(w.configMaps, all)
	w.published(kindConfigMaps)
}

func (w *world) storeCatalog(c *cluster) {
	if w.now >= c.catalog.missing {
		w.storeConfigMap(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: c.name}, Data: map[string]string{catalogFile: c.catalog.content.String()}})
	}
}

func (w *world) editRules(step) {
	if w.Rules.ConfigMaps && w.Rules.Auto {
		w.storeConfigMap(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: rulesName}, Data: map[string]string{"rules.json": w.nextVersion()}})
	}
}

func (w *world) editCatalog(c *cluster, next content) {
	if !w.Rules.ConfigMaps || next == c.catalog.content || c.coordinator.departs {
		return
	}
	w.logf("the ConfigMap of %s now has %s", c, next)
	if !w.judge.seenEdit(c) || w.judge.releases.of(c).Cluster == "" {
		w.judge.undate(c)
	}
	c.catalog.previous, c.catalog.content, c.catalog.edited = c.catalog.content, next, w.moment()
	w.judge.ownerEdits(c)
	w.storeCatalog(c)
}

func (w *world) loseConfigMap(s step) {
	switch c := w.setOf(s).cluster; {
	case !w.Rules.ConfigMaps:
	case s.N == 0:
		c.catalog.missing = max(c.catalog.missing, w.now+s.For.duration())
		w.publishConfigMaps(without(latest(w.configMaps), c.name))
		w.after(s.For.duration(), func() { w.storeCatalog(c) })
	default:
		c.catalog.unreadable = w.outage(s)
		w.wakeAll()
	}
}

// deleteCopies is somebody who tidies up too much.
func (w *world) deleteCopies(st step) {
	s := w.setOf(st)
	w.publishConfigMaps(where(latest(w.configMaps), func(c *configMap) bool { return c.converted.CopyFor != s.uid }))
	w.judge.losesCopies(s)
}

func (t *task) AutoConfigMaps() config.ConfigMaps {
	if t.world.Fleet.NoWebhook {
		return config.WatchConfigMaps
	}
	return config.KeepConfigMaps
}

func (t *task) ConfigMapsOf(set *model.SetObject) (used map[string]*model.ConfigMap, copies []*model.ConfigMap, unknown model.Reason) {
	w := t.world
	s := w.setNamed(set.Name)
	if t.missing[s.index] = false; w.now < s.cluster.catalog.unreadable {
		return nil, nil, model.Because(model.CodeConfigMapsUnknown, "the ConfigMaps cannot be read")
	}
	used = map[string]*model.ConfigMap{}
	for _, c := range w.configMaps[t.replica.version(kindConfigMaps)] {
		if c.converted.CopyFor == set.UID {
			copies = append(copies, c.converted)
		} else if c.Name == s.cluster.name || c.Name == rulesName {
			used[c.Name] = c.converted
		}
		if c.Name == s.cluster.name {
			t.contents[s.index] = c.content()
		}
	}
	t.missing[s.index] = used[s.cluster.name] == nil
	return used, copies, model.Reason{}
}

func (t *task) serveConfigMap(method, name string, body []byte) (answer any, code int) {
	w, found := t.world, t.world.configMapNamed(name)
	switch {
	case method == http.MethodPost:
		created := &corev1.ConfigMap{}
		if decode(body, created); w.configMapNamed(created.Name) != nil {
			return nil, http.StatusConflict
		}
		w.logf("%s copies %s to %s, for %s", t, created.Data[catalogFile], created.Name, created.OwnerReferences[0].Name)
		w.storeConfigMap(created)
		return created, http.StatusOK
	case found == nil:
		return nil, http.StatusNotFound
	case method == http.MethodGet:
		return found.ConfigMap, http.StatusOK
	}
	var options metav1.DeleteOptions
	if decode(body, &options); *options.Preconditions.UID != found.UID {
		return nil, http.StatusConflict
	}
	w.logf("%s drops the copy %s", t, name)
	w.judge.drops(t.sight, w.setNamed(found.OwnerReferences[0].Name), name)
	w.publishConfigMaps(without(latest(w.configMaps), name))
	return nil, http.StatusOK
}

// keepsConfigMaps reports a daemon that gives new pods copies.
func (w *world) keepsConfigMaps() bool {
	return w.Rules.ConfigMaps && (w.Rules.Keep || w.Rules.Auto) && !w.Fleet.NoWebhook
}
