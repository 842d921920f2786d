package configmaps

import (
	"maps"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// autoMode leaves alone what is not Trino. A coordinator that is scaled to zero still counts, so that a parked cluster keeps its pins.
func autoMode(cluster *model.Cluster, cache Cache) config.ConfigMaps {
	//guard:auto-is-for-trino
	if !cluster.HasCoordinatorSet() {
		return config.IgnoreConfigMaps
	}
	return cache.AutoConfigMaps()
}

func readOnce(use model.ConfigMapUse, found *model.ConfigMap) bool {
	return use.Variables || found.ReadOnce
}

// digestOf returns what stands for a ConfigMap in the record. That changes only with the content, and never with the setting.
func digestOf(c *model.Configs, use model.ConfigMapUse, found *model.ConfigMap) string {
	last, known := c.Now[use.Name]
	frozen, isFrozen := c.Frozen[use.Name]
	switch {
	case isFrozen && frozen == found.Digest:
		return model.Live
	case isFrozen && c.Auto:
		// Pods may have a copy of it.
		c.Frozen = maps.Clone(c.Frozen)
		delete(c.Frozen, use.Name)
	case !isFrozen && !c.Auto && last == model.Live:
		all := model.Digests{use.Name: found.Digest}
		maps.Copy(all, c.Frozen)
		c.Frozen = all
		return model.Live
	case known && last == found.Digest:
	//guard:auto-leaves-rules-live
	case c.Auto && !readOnce(use, found):
		return model.Live
	}
	return found.Digest
}

func mixed(c *model.Configs, use model.ConfigMapUse, found *model.ConfigMap) model.Reason {
	if !c.Auto || !readOnce(use, found) || found.Reloaded == "" {
		return model.Reason{}
	}
	return model.Because(model.CodeConfigMixed, "ConfigMap %s holds %s beside what Trino reads only at its start, so a change to that file waits for a rollout too", use.Name, found.Reloaded)
}
