package plan

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
)

// publishing is how long another site may take to put a change into its status.
const publishing = 2 * time.Second

// checkAfter warns of an `after` that would hold the next release, before that comes.
func (p *planner) checkAfter() {
	if p.badAfter = promotion.Invalid(p.snap); !p.badAfter.None() {
		p.warn(nil, p.badAfter)
	}
}

// earlierGroups says why a set waits for the groups that its own rolls after.
func (p *planner) earlierGroups(s *Set, pods []*model.Pod) model.Reason {
	if !p.badAfter.None() {
		return p.badAfter
	}
	for _, name := range p.snap.Rules.After {
		if no := p.earlierGroup(s, pods, promotion.Find(p.snap, name)); !no.None() {
			return no
		}
	}
	return model.Reason{}
}

func (p *planner) earlierGroup(s *Set, pods []*model.Pod, group promotion.Earlier) model.Reason {
	switch {
	case !group.Unknown.None():
		return group.Unknown
	//guard:after-group
	case group.Waiting != "":
		return model.Because(model.CodeAfterGroup, "waiting for group %s to finish", group.Name).With("%s", group.Waiting)
	// One commit may change both sites, and an older status would say that the other has nothing to do.
	//guard:after-needs-news
	case group.AsOf.Before(p.snap.Now) && group.AsOf.Before(p.unchangedSince(s.cluster).Add(publishing)):
		p.timers.Reached(p.snap.Now.Add(time.Second))
		return model.Because(model.CodeSettling, "waiting for a status of group %s that is newer than the change to cluster %s", group.Name, s.cluster.Name)
	}
	for _, image := range s.Template.Images {
		//guard:after-image
		if !slices.Contains(group.Images, image) && isNewTo(s, pods, image) {
			return model.Because(model.CodeAfterImage, "cluster %s is not moved to image %s, which group %s does not run", s.cluster.Name, image, group.Name)
		}
	}
	return model.Reason{}
}

// isNewTo reports an image that one of the pods lacks. A set with no pod to restart is compared with its cluster.
func isNewTo(s *Set, pods []*model.Pod, image string) bool {
	if len(pods) > 0 {
		return slices.ContainsFunc(pods, func(pod *model.Pod) bool { return !slices.Contains(s.ImagesOf(pod), image) })
	}
	return !slices.ContainsFunc(s.cluster.Sets, func(other *Set) bool {
		return slices.ContainsFunc(other.Slots, func(pod *model.Pod) bool { return pod != nil && slices.Contains(other.ImagesOf(pod), image) })
	})
}
