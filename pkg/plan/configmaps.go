package plan

import (
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/internal/configmaps"
	"github.com/trino-rollout/trino-rollout/pkg/internal/promotion"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// trackConfigs stores what the snapshot has seen of each set's ConfigMaps, and sees to their copies.
func (p *planner) trackConfigs() {
	p.ledger.Configs = nil
	// A set that is being re-created has no template for a moment, and its pods have still read what they read.
	resized := p.ledger.Resize.Set
	if record, ok := p.snap.Ledger.Configs[resized]; ok {
		p.ledger.Configs = map[model.Key]model.ConfigRecord{resized: record}
	}
	for _, c := range p.Clusters {
		if !slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Configs != nil }) {
			continue
		}
		finished := promotion.Unproven(p.ledger, c.Cluster) == "" && !p.phase(c).is(setAside)
		for _, s := range c.Sets {
			if s.Configs != nil {
				p.trackConfig(s, finished)
			}
		}
	}
}

func (p *planner) trackConfig(s *Set, finished bool) {
	record := s.Configs.ConfigRecord
	if finished && !maps.Equal(record.Good, record.Now) && (record.Pinned == nil || maps.Equal(record.Pinned, record.Now)) {
		record.Before, record.Good = record.Good, record.Now
	}
	if p.ledger.Configs == nil {
		p.ledger.Configs = map[model.Key]model.ConfigRecord{}
	}
	if record.Now != nil {
		p.ledger.Configs[s.Key] = record
	}
	s.unpinned = s.Configs.Keep && !maps.Equal(record.Pinned, s.Configs.Wanted)
	if !s.Configs.Mixed.None() {
		p.warn(s.Set, s.Configs.Mixed)
	}
	switch no := s.configTrouble(); {
	case no.Code == model.CodeSettling:
	case !no.None():
		p.warn(s.Set, no)
	case s.Configs.Keep:
		p.keepCopies(s, record)
	}
}

func (p *planner) keepCopies(s *Set, record model.ConfigRecord) {
	// The first copies are made ahead of any change: afterwards the old content is gone.
	if record.Pinned == nil {
		p.pin(s)
		return
	}
	writes, lost := configmaps.Copy(s.Set, record.Pinned)
	if lost != "" {
		p.warn(s.Set, model.Because(model.CodeConfigNotKept, "new pods of %s get the present ConfigMaps: the copy of %s has been deleted", s.Name, lost))
	} else if slices.ContainsFunc(configmaps.Pods(s.Set), func(pod *model.Pod) bool { return configmaps.Unpinned(s.Configs, pod) }) {
		p.warn(s.Set, model.Because(model.CodeConfigNotKept, "a pod of %s was made without copies of its ConfigMaps: the webhook for pods did not see it", s.Name))
	}
	p.write(s, slices.Concat(writes, configmaps.Remake(s.Set), configmaps.Drop(s.Set)))
}

// pin has new pods use copies of the wanted content, once those exist. The ledger is stored before any pod is deleted.
func (p *planner) pin(s *Set) {
	if !s.configTrouble().None() {
		return
	}
	if writes, _ := configmaps.Copy(s.Set, s.Configs.Wanted); len(writes) > 0 {
		p.write(s, writes)
		return
	}
	record := p.ledger.Configs[s.Key]
	record.Pinned, record.PinnedAfter = s.Configs.Wanted, configmaps.Newest(s.Set)
	p.ledger.Configs[s.Key], s.unpinned = record, false
}

func (s *Set) configTrouble() model.Reason {
	if s.Configs == nil {
		return model.Reason{}
	}
	return s.Configs.Unknown.Or(s.Configs.Missing)
}

func (p *planner) unreadConfig(s *Set, _ []*model.Pod) model.Reason {
	if s.Configs == nil {
		return model.Reason{}
	}
	return s.Configs.Unknown
}

func (p *planner) missingConfig(s *Set, _ []*model.Pod) model.Reason {
	//guard:configmap-missing=true
	if s.Configs == nil {
		return model.Reason{}
	}
	return s.Configs.Missing
}
