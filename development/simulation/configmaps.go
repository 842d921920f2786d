package simulation

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// All pods of a cluster mount a catalog that has the cluster's name. Under auto they also mount rules, which must stay live.
const catalogFile, rulesName = "hive.properties", "rules"

func contentOf(c *configMap) content {
	text, _, _ := strings.Cut(c.typed.Data[catalogFile][1:], " ")
	edit, wrong, _ := strings.Cut(text, "-")
	return content{edit: number(edit), flaw: flaw(wrong)}
}

// catalog is what a cluster's owner wants in its ConfigMap.
type catalog struct {
	content, previous content
	edited            moment
	// shown is what it held for whoever last wrote the ledger.
	shown content
	// seen is when a leader last stored what its cache had of it.
	seen tick
	// Until these moments it does not exist, and cannot be read.
	missing, unreadable time.Duration
}

func (w *world) storeOriginal(name, file, text string) {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{file: text}}
	if old := w.configMaps.named(name); old != nil {
		object.ObjectMeta = old.typed.ObjectMeta
	}
	object.ManagedFields = []metav1.ManagedFieldsEntry{{Time: new(metav1.NewTime(stamp(w.now)))}}
	w.configMaps.put(object, nil, nil)
	w.remount()
}

// remount starts the pods whose ConfigMaps have come.
func (w *world) remount() {
	retry := func(p *pod) {
		mounted := w.configMaps.named(p.mounts)
		// A container that crashes reads it anew. That is played only where the daemon cannot know what it read.
		again := mounted != nil && p.undated && p.fails && p.content.flaw == crashing && contentOf(mounted) != p.content
		if p.fails = p.fails && !again; again || p.unmounted && mounted != nil {
			w.start(p)
		}
	}
	w.eachPod(retry)
	for _, p := range where(w.spares, (*pod).aside) {
		retry(p)
	}
}

func (w *world) storeCatalog(c *cluster) {
	if w.now >= c.catalog.missing {
		w.storeOriginal(c.name, catalogFile, c.catalog.content.String()+when(w.Fleet.Repository, " of "+c.name))
	}
}

func (w *world) editRules(step) {
	if w.Rules.ConfigMaps && w.Rules.Auto {
		w.storeOriginal(rulesName, "rules.json", w.nextVersion())
	}
}

func (w *world) editCatalog(c *cluster, next content) {
	if !w.Rules.ConfigMaps || next == c.catalog.content || c.left() {
		return
	}
	w.logf("the ConfigMap of %s now has %s", c, next)
	w.judge.undate(c, !w.judge.seenEdit(c) || !w.judge.entries.watches(c.sets[0]))
	c.catalog.previous, c.catalog.content, c.catalog.edited = c.catalog.content, next, w.moment()
	w.judge.ownerEdits(c)
	w.storeCatalog(c)
}

func (w *world) loseConfigMap(s step) {
	switch c := w.setOf(s).cluster; {
	case !w.Rules.ConfigMaps:
	case s.N == 0:
		c.catalog.missing = max(c.catalog.missing, w.now+s.For.duration())
		w.configMaps.drop(func(found *configMap) bool { return found.GetName() == c.name })
		w.after(s.For.duration(), func() { w.storeCatalog(c) })
	default:
		c.catalog.unreadable = w.outage(s)
		w.wakeAll()
	}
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
	if t.missing[s.index] = false; !t.readLive[s.index] {
		t.contents[s.index] = s.cluster.catalog.shown
	}
	if w.now < s.cluster.catalog.unreadable {
		return nil, nil, model.Because(model.CodeConfigMapsUnknown, "the ConfigMaps cannot be read")
	}
	used = map[string]*model.ConfigMap{}
	for _, c := range w.configMaps.seenBy(t) {
		switch name := c.GetName(); {
		case c.set == s:
			copies = append(copies, c.converted)
		case name == s.cluster.name:
			used[name], t.contents[s.index] = c.converted, either(t.readLive[s.index], t.contents[s.index], contentOf(c))
		case name == rulesName:
			used[name] = c.converted
		}
	}
	t.missing[s.index] = used[s.cluster.name] == nil
	return used, copies, model.Reason{}
}

// keepsConfigMaps reports a daemon that gives new pods copies.
func (w *world) keepsConfigMaps() bool {
	return w.Rules.ConfigMaps && (w.Rules.Keep || w.Rules.Auto) && !w.Fleet.NoWebhook
}

func (t *task) GetConfigMap(_ context.Context, key model.Key) (found *model.ConfigMap, err error) {
	err = t.request(getPod, func() error {
		if slices.ContainsFunc(t.world.clusters, func(c *cluster) bool { return c.name == key.Name && t.world.now < c.catalog.unreadable }) {
			return errRequest
		}
		if c := t.world.configMaps.named(key.Name); c != nil {
			found = c.converted
			for _, s := range t.world.sets {
				if s.cluster.name == key.Name {
					t.contents[s.index], t.readLive[s.index] = contentOf(c), true
				}
			}
		}
		return nil
	})
	return found, err
}
