package status

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const maxRecent = 20

// Returned lists the disrupted pods that a pass found to be back, with the time that each took.
func Returned(result controller.Result) []Restart {
	snap := result.Plan.Snapshot
	if !result.Acted || len(snap.Ledger.Holds) == 0 {
		return nil
	}
	held := make(map[model.Key]bool, len(result.Plan.Ledger.Holds))
	for _, hold := range result.Plan.Ledger.Holds {
		held[hold.Pod] = true
	}
	var back []Restart
	for _, hold := range snap.Ledger.Holds {
		if pod := snap.Held[hold.Pod]; !held[hold.Pod] && pod != nil && pod.UID != hold.UID && pod.Ready {
			back = append(back, Restart{Pod: hold.Pod, Cause: hold.Cause, At: stamp(hold.At), Seconds: seconds(snap.Now.Sub(hold.At))})
		}
	}
	return back
}

// StepsEnded has the seconds of each step of a turn that a pass ended.
func StepsEnded(result controller.Result) map[model.Step]float64 {
	snap := result.Plan.Snapshot
	if !result.Acted || len(snap.Ledger.Turns) == 0 {
		return nil
	}
	ended := map[model.Step]float64{}
	for _, turn := range snap.Ledger.Turns {
		if after := result.Plan.Ledger.Turn(turn.Cluster); after == nil || after.Step != turn.Step {
			ended[turn.Step] = seconds(snap.Now.Sub(turn.Since))
		}
	}
	return ended
}

// seconds is never zero, which stands for unknown, nor negative, which another replica's clock could make it.
func seconds(d time.Duration) float64 { return max(0.1, math.Round(d.Seconds()*10)/10) }

// history is what a group's status remembers of earlier passes, and of earlier leaders.
type history struct {
	recent   []Restart
	restarts map[model.Key]float64
	steps    map[model.Step]float64
}

func historyOf(g *Group) history {
	h := history{recent: slices.Clone(g.Recent), restarts: map[model.Key]float64{}, steps: map[model.Step]float64{}}
	maps.Copy(h.steps, g.StepSeconds)
	for _, c := range g.Clusters {
		for _, s := range c.Sets {
			h.restarts[model.Key{Namespace: c.Namespace, Name: s.Name}] = s.RestartSeconds
		}
	}
	return h
}

func (h *history) add(result controller.Result) {
	for _, back := range Returned(result) {
		set := result.Plan.Snapshot.Ledger.Hold(back.Pod).Owner()
		// A repair or an eviction may have waited for a fix or a node, and says little about the next restart.
		if back.Cause != model.CauseRepair && back.Cause != model.CauseEviction {
			h.restarts[set] = blend(h.restarts[set], back.Seconds)
		}
		if back.Cause == model.CauseEviction {
			h.note(back)
		} else if i := slices.IndexFunc(h.recent, func(r Restart) bool { return r.Pod == back.Pod }); i >= 0 && h.recent[i].Seconds == 0 {
			h.recent[i].Seconds = back.Seconds
		}
	}
	for _, restart := range result.Deleted {
		h.note(Restart{Pod: restart.Key(), Cause: restart.Cause, At: stamp(result.Plan.Snapshot.Now)})
	}
	for step, took := range StepsEnded(result) {
		h.steps[step] = blend(h.steps[step], took)
	}
}

func (h *history) note(restart Restart) {
	h.recent = slices.Insert(h.recent[:min(len(h.recent), maxRecent-1)], 0, restart)
}

// blend is a moving average that follows a new image's start time within a few pods.
func blend(average, latest float64) float64 {
	if average == 0 {
		return latest
	}
	return math.Round(7*average+3*latest) / 10
}

// fill copies the history into a status, and forgets the sets that have gone.
func (h *history) fill(g *Group) {
	g.Recent, g.StepSeconds = slices.Clone(h.recent), maps.Clone(h.steps)
	for _, c := range g.Clusters {
		for i, s := range c.Sets {
			c.Sets[i].RestartSeconds = h.restarts[model.Key{Namespace: c.Namespace, Name: s.Name}]
		}
	}
	*h = historyOf(g)
}
