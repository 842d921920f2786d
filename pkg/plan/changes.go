package plan

import (
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// maxChanges bounds what one verdict adds to the ledger.
const maxChanges = 16

// The changes that are not among a template's fields.
const (
	imageChange   = "image "
	configChange  = "ConfigMaps="
	restartChange = "restart"
)

func isImage(change string) bool { return strings.HasPrefix(change, imageChange) }

// has reports whether a change is still part of the cluster's newest release.
func (c *Cluster) has(change string) bool {
	return change == restartChange || slices.ContainsFunc(c.Sets, func(s *Set) bool {
		image, ok := strings.CutPrefix(change, imageChange)
		return ok && slices.Contains(s.Template.Images, image) || change == configChange+s.Config || slices.Contains(s.Template.Fields, change)
	})
}

// changes lists what a release has that the cluster's old pods lack, the images first. A field that it drops is not seen.
func changes(c *Cluster, v, old *model.Verdict) []string {
	var images, others []string
	add := func(change string) {
		if isImage(change) {
			images = append(images, change)
		} else {
			others = append(others, change)
		}
	}
	if old != nil && old.State != model.VerdictGood {
		// The pods that have had an unfinished release no longer show what that changed.
		for _, change := range old.Changes {
			if c.has(change) {
				add(change)
			}
		}
	}
	for _, s := range c.Sets {
		now, good := s.Wanted(), v.Good[s.Name]
		if now.Restart > good.Restart {
			add(restartChange)
		}
		if now.Config != good.Config {
			add(configChange + s.Config)
		}
		i := slices.IndexFunc(s.Slots, func(pod *model.Pod) bool { return s.Outdated(pod) && pod.Revision != s.Revision })
		if i < 0 || now.Revision == good.Revision {
			continue
		}
		for _, image := range s.Template.Images {
			if !slices.Contains(s.Slots[i].Images, image) {
				add(imageChange + image)
			}
		}
		for _, field := range s.Template.Fields {
			if !slices.Contains(s.Slots[i].Fields, field) {
				add(field)
			}
		}
	}
	slices.Sort(images)
	slices.Sort(others)
	all := slices.Compact(append(images, others...))
	return all[:min(len(all), maxChanges)]
}

// stalledChange keeps a cluster from changing the same fields as one that has stopped with its release unproven.
// The values may differ, as a checksum of each cluster's own config does.
func (p *planner) stalledChange(s *Set, _ []*model.Pod) model.Reason {
	own := s.cluster.verdict
	if p.committed(s.cluster) {
		return model.Reason{}
	}
	for _, key := range p.ledger.Rolling {
		other := p.cluster(key)
		if other == nil || other == s.cluster || !own.Open() || !other.verdict.Open() || !other.verdict.Restarted || p.isolates(key) {
			continue
		}
		// A delete that is still to be sent may be waiting for this cluster to work again.
		if slices.ContainsFunc(other.Sets, p.awaitsDelete) && p.downForLong(other) && p.brokenHalfWay(s.cluster) {
			continue
		}
		// Where pods are down, stalledImage knows better which images to blame.
		down := p.downForLong(other)
		unchecked := !down && p.checked(other) && !other.verdict.Waved && p.phase(other).is(setAside|overdue)
		for _, change := range other.verdict.Changes {
			same := func(mine string) bool { return model.FieldName(mine) == model.FieldName(change) }
			//guard:stalled-change
			if (unchecked || down && !isImage(change)) && slices.ContainsFunc(own.Changes, same) {
				return model.Because(model.CodeStalledChange, "cluster %s does not get the change on which cluster %s has stopped: %s", s.cluster.Name, other.Name, model.FieldName(change))
			}
		}
	}
	return model.Reason{}
}

// retemplated reports a cluster whose outdated pods need more than the restart that was asked for.
func (c *Cluster) retemplated() bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool {
		return slices.ContainsFunc(s.due, func(pod *model.Pod) bool { return pod.Revision != s.Revision || !s.ToRestart[pod.UID] })
	})
}
