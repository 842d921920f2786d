package plan

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

const (
	// minCrashes allows for one query that takes a node down with it.
	minCrashes = 2
	// crashesKept is how many of a pod's latest restarts are looked at.
	crashesKept = 8
)

// keepsRunning refuses a release whose pods crash after they have been up: in one set twice, and as often as it has
// such pods. A crash before that is part of starting.
func (p *planner) keepsRunning(c *Cluster) release.Result {
	if !c.attempt().Forward() || !c.begun() || c.course.Waived() {
		return release.Result{}
	}
	for _, s := range c.Sets {
		var crashes []time.Time
		var last *model.Pod
		pods := 0
		for _, pod := range s.Slots {
			if pod == nil || pod.Terminating || s.Outdated(pod) || !s.changes() {
				continue
			}
			own := p.crashes(pod)
			if pods, crashes = pods+1, append(crashes, own...); len(own) > 0 {
				last = pod
			}
		}
		enough := max(minCrashes, pods)
		if len(crashes) < enough {
			continue
		}
		slices.SortFunc(crashes, time.Time.Compare)
		//guard:crashes-refuse
		if !p.goodCrashesToo(s.Role, crashes[len(crashes)-enough]) {
			return failed(model.CheckRestarts, fmt.Sprintf("the pods of %s have crashed %d times after they were up, as %s did", s.Name, len(crashes), last.Name))
		}
	}
	return release.Result{}
}

// crashes returns, for each run of a pod that was Ready and has ended, when this leader first saw it so.
func (p *planner) crashes(pod *model.Pod) (began []time.Time) {
	for run := max(0, pod.Restarts-crashesKept); run <= pod.Restarts; run++ {
		wasUp := timer.RunUp.Of(pod.UID, strconv.Itoa(run))
		switch {
		case run < pod.Restarts && p.timers.Running(wasUp):
			began = append(began, p.timers.Since(wasUp))
		case run == pod.Restarts && (pod.Ready || p.timers.Running(wasUp)):
			p.timers.Since(wasUp)
		}
	}
	return began
}

// goodCrashesToo reports a role of which most pods on good releases have crashed since then. Users' queries may be the cause.
func (p *planner) goodCrashesToo(role model.Role, since time.Time) bool {
	pods, crashed := 0, 0
	for _, s := range p.sets {
		for _, pod := range s.Slots {
			if s.Role != role || pod == nil || unproven(s, pod) {
				continue
			}
			if pods++; pod.Crashed.After(since) {
				crashed++
			}
		}
	}
	return crashed > 0 && 2*crashed >= pods
}
