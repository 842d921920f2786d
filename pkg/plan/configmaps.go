package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps"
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
	s.unpinned = s.Configs.Keep && !maps.Equal(record.Pinned, s.toPin())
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
	if record.Pinned == nil && !s.DepartsForGood() {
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
	wanted := s.toPin()
	if writes, _ := configmaps.Copy(s.Set, wanted); len(writes) > 0 {
		p.write(s, writes)
		return
	}
	p.storePin(s, wanted)
}

func (p *planner) storePin(s *Set, pinned model.Digests) {
	record := p.ledger.Configs[s.Key]
	if record.Pinned, record.PinnedAfter = pinned, configmaps.Newest(s.Set); pinned == nil {
		record.PinnedAfter = time.Time{}
	}
	p.ledger.Configs[s.Key], s.unpinned = record, false
}

// toPin is the content that the pods of a set's next rollout get copies of. Those of its last one get the originals, unless it is undone.
func (s *Set) toPin() model.Digests {
	c := s.Configs
	if s.DepartsForGood() && maps.Equal(c.Wanted, c.Now) && (s.Old > 0 || !maps.Equal(c.Pinned, c.Wanted)) {
		return nil
	}
	return c.Wanted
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
