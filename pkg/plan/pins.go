package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
)

// This file keeps what a pin needs: the content behind each version's name, and the copies.

// maxCopies bounds the copies that one plan makes ahead of need, so that the first sight of a large group holds up nothing else.
const maxCopies = 16

// pin returns what a new pod gets once this plan is stored.
func (s *Set) pin() model.Version {
	if pin, known := s.cluster.course.Pin(s.Name); known {
		return s.Givable(pin)
	}
	return s.Givable(s.Pin)
}

// mayCopy reports a set whose copies can be written now.
func (s *Set) mayCopy() bool {
	return s.Saved.Copies && s.Saved.Refused.None() && s.OnDelete && s.Observed()
}

// lacksCopies lists the writes that must come before the set's pin moves, or one of its ReplicaSets changes.
func (p *planner) lacksCopies(s *Set) []model.SetWrite {
	if !s.mayCopy() || s.DepartsForGood() && !p.lingers() {
		return nil
	}
	return copies.Make(s.Set, s.cluster.course.Versions(s.Name))
}

// keepCopies gives a set the copies that its cluster's versions need, and no others. It reports that none is lacking.
func (p *planner) keepCopies(s *Set) bool {
	if !s.Saved.Refused.None() && s.OnDelete {
		p.warn(s.Set, s.Saved.Refused)
	}
	// Until the cluster has a state, any copy may be of its good release. The drops come first, since they make room in a quota.
	if versions := s.cluster.course.Versions(s.Name); s.mayCopy() && len(versions) > 0 && !s.cluster.superseded {
		p.write(s, copies.Tidy(s.Set, versions))
	}
	lacking := p.lacksCopies(s)
	if len(p.Writes) < maxCopies || s.awaitsCopies {
		p.Writes = append(p.Writes, lacking...)
	}
	return len(lacking) == 0
}

// trackConfigs stores what the snapshot has seen of each set's ConfigMaps, and the content of each of its versions.
func (p *planner) trackConfigs() {
	p.ledger.Configs = nil
	for _, s := range p.sets {
		if s.Configs == nil {
			continue
		}
		if p.warnOfConfig(s); s.Configs.Now == nil {
			continue
		}
		record := s.Configs.ConfigRecord
		if versions := s.cluster.course.Versions(s.Name); len(versions) > 0 {
			record.Kept = nil
			for _, v := range versions {
				if content := s.Configs.Content(v.Config); content != nil && !maps.Equal(content, record.Now) {
					record = record.Keeping(content)
				}
			}
		}
		if p.ledger.Configs == nil {
			p.ledger.Configs = map[model.Key]model.ConfigRecord{}
		}
		p.ledger.Configs[s.Key] = record
	}
}

func (p *planner) warnOfConfig(s *Set) {
	c := s.Configs
	if !c.Mixed.None() {
		p.warn(s.Set, c.Mixed)
	}
	pin, _ := s.cluster.course.Pin(s.Name)
	switch no := s.configTrouble(); {
	case no.Code == model.CodeSettling:
	case !no.None():
		p.warn(s.Set, no)
	case !c.Keep || s.DepartsForGood():
	case copies.Lost(s.Set, c.Content(pin.Config)) != "":
		p.warn(s.Set, model.Because(model.CodeNotKept, "new pods of %s get the present ConfigMaps: there is no copy of %s as it was", s.Name, copies.Lost(s.Set, c.Content(pin.Config))))
	case s.missedByWebhook():
		p.warn(s.Set, model.Because(model.CodeNotKept, "a pod of %s was made without copies of its ConfigMaps: the webhook for pods did not see it", s.Name))
	}
}

// missedByWebhook reports a pod without copies that is younger than the set's first.
func (s *Set) missedByWebhook() bool {
	var first time.Time
	for _, c := range s.Configs.Copies {
		if first.IsZero() || c.Copy.Created.Before(first) {
			first = c.Copy.Created
		}
	}
	return !first.IsZero() && slices.ContainsFunc(s.Slots, func(pod *model.Pod) bool {
		return pod != nil && len(pod.ConfigMaps) > 0 && pod.Labels[model.LabelConfig] == "" && pod.Created.After(first.Add(timer.Stamp))
	})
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
	// An undo needs no original of which it has a copy, or which only the refused template uses.
	template, _ := s.TemplateOf(s.Target.Revision)
	content := copies.Originals(s.Set, s.Configs.Content(s.Target.Config))
	lacks := func(use model.ConfigMapUse) bool {
		return slices.Contains(s.Configs.Absent, use.Name) && (!s.Configs.Keep || copies.Find(s.Set, use.Name, content[use.Name]) == nil)
	}
	if !s.Target.Alike(s.Wanted()) && !slices.ContainsFunc(template.ConfigMaps, lacks) {
		return model.Reason{}
	}
	return s.Configs.Missing
}
