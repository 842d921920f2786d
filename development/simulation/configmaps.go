package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// configMap is the one that all pods of a cluster read when they are made. It has the cluster's name.
type configMap struct {
	content int
	written time.Duration
	// Until these moments it does not exist, and cannot be read.
	missing, unreadable time.Duration
}

// editConfigMap waits for the daemon's first sight of it, which is no change.
func (w *world) editConfigMap(s step) {
	unseen := func(of *set) bool { _, seen := w.judge.entries.Configs[namespace+"/"+of.name]; return !seen }
	if c := w.setOf(s).cluster; !slices.ContainsFunc(c.sets, unseen) {
		c.configMap.content++
		c.configMap.written = w.now
		w.wakeAll()
	}
}

func (w *world) loseConfigMap(s step) {
	if c := w.setOf(s).cluster; s.N == 0 {
		c.configMap.missing = w.outage(s)
	} else {
		c.configMap.unreadable = w.outage(s)
	}
	w.wakeAll()
}

func (t *task) ConfigMapsOf(set *model.SetObject) (used map[string]*model.ConfigMap, copies []*model.ConfigMap, unknown model.Reason) {
	w := t.world
	switch c := w.setNamed(set.Name).cluster; {
	case w.now < c.configMap.unreadable:
		return nil, nil, model.Because(model.CodeConfigMapsUnknown, "the ConfigMaps cannot be read")
	case w.now < c.configMap.missing:
		return nil, nil, model.Reason{}
	default:
		found := &model.ConfigMap{Key: keyOf(c.name), Digest: strconv.Itoa(c.configMap.content), Written: epoch.Add(c.configMap.written)}
		return map[string]*model.ConfigMap{c.name: found}, nil, model.Reason{}
	}
}
