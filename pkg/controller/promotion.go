package controller

import (
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
)

// earlierGroups describes the groups of this daemon that a group rolls after. One without sets is left out.
func (g *Group) earlierGroups(snap *model.Snapshot) map[string]model.Upstream {
	if len(snap.Rules.After) == 0 {
		return nil
	}
	groups := map[string]model.Upstream{}
	for _, name := range snap.Rules.After {
		if strings.Contains(name, "/") {
			continue
		}
		if other := g.world.Observer.Cached(snap.Config, name); len(other.Sets) > 0 || !other.Unknown.None() {
			groups[name] = promotion.Of(other)
		}
	}
	return groups
}

// otherVerdicts reads the ledgers of this daemon's other groups.
func (g *Group) otherVerdicts(cfg *config.Config) map[string]model.Verdicts {
	verdicts := map[string]model.Verdicts{}
	for name, ledger := range g.world.Observer.Ledgers() {
		if name != g.name {
			verdicts[name] = promotion.Verdicts(&ledger, new(cfg.Group(name)))
		}
	}
	return verdicts
}
