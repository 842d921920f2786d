package status

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/history"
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
			back = append(back, Restart{Pod: hold.Pod, Cause: hold.Cause, At: stamp(hold.At), Seconds: took(snap, snap.Set(hold.Owner()), pod, hold.At)})
		}
	}
	return back
}

// took goes by the pod's own time where it can, since the daemon may have been away when the pod came back.
func took(snap *model.Snapshot, set *model.Set, pod *model.Pod, since time.Time) float64 {
	back := snap.Now
	if set != nil {
		if up := history.ReadyBy(set, pod); up.After(since) && up.Before(back) {
			back = up
		}
	}
	return seconds(back.Sub(since))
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

// memory is what a group's status remembers of earlier passes, and of earlier leaders.
type memory struct {
	recent   []Restart
	restarts map[model.Key]float64
	steps    map[model.Step]float64
}

func memoryOf(g *Group) memory {
	m := memory{recent: slices.Clone(g.Recent), restarts: map[model.Key]float64{}, steps: map[model.Step]float64{}}
	maps.Copy(m.steps, g.StepSeconds)
	for _, c := range g.Clusters {
		for _, s := range c.Sets {
			m.restarts[model.Key{Namespace: c.Namespace, Name: s.Name}] = s.RestartSeconds
		}
	}
	return m
}

func (m *memory) add(result controller.Result) {
	for _, back := range Returned(result) {
		set := result.Plan.Snapshot.Ledger.Hold(back.Pod).Owner()
		// A repair or an eviction may have waited for a fix or a node, and says little about the next restart.
		if back.Cause != model.CauseRepair && back.Cause != model.CauseEviction {
			m.restarts[set] = blend(m.restarts[set], back.Seconds)
		}
		if known := m.find(back); known != nil {
			known.Seconds = back.Seconds
		} else {
			m.note(back)
		}
	}
	for _, restart := range result.Deleted {
		m.note(Restart{Pod: restart.Key(), Cause: restart.Cause, At: stamp(result.Plan.Snapshot.Now)})
	}
	for step, spent := range StepsEnded(result) {
		m.steps[step] = blend(m.steps[step], spent)
	}
}

// takeOver adds what the last leader did and had no time to publish.
func (m *memory) takeOver(snap *model.Snapshot) {
	for i := range m.recent {
		r := &m.recent[i]
		if set, ordinal := snap.Slot(r.Pod); r.Seconds == 0 && snap.Ledger.Hold(r.Pod) == nil && set != nil && set.Up(set.At(ordinal), snap.Now) {
			r.Seconds = took(snap, set, set.At(ordinal), r.At)
		}
	}
	for _, hold := range snap.Ledger.Holds {
		restart, pod := Restart{Pod: hold.Pod, Cause: hold.Cause, At: stamp(hold.At)}, snap.Held[hold.Pod]
		if deleted := pod == nil || pod.UID != hold.UID || pod.Terminating; deleted && m.find(restart) == nil {
			m.note(restart)
		}
	}
}

// find returns the entry of a hold's restart. A delete that had to be sent again is later than its hold.
func (m *memory) find(restart Restart) *Restart {
	if i := slices.IndexFunc(m.recent, func(r Restart) bool { return r.Pod == restart.Pod && !r.At.Before(restart.At) && r.Seconds == 0 }); i >= 0 {
		return &m.recent[i]
	}
	return nil
}

func (m *memory) note(restart Restart) {
	m.recent = slices.Insert(m.recent, 0, restart)
	slices.SortStableFunc(m.recent, func(a, b Restart) int { return b.At.Compare(a.At) })
	m.recent = m.recent[:min(len(m.recent), maxRecent)]
}

// blend is a moving average that follows a new image's start time within a few pods.
func blend(average, latest float64) float64 {
	if average == 0 {
		return latest
	}
	return math.Round(7*average+3*latest) / 10
}

// fill copies the memory into a status, and forgets the sets that have gone.
func (m *memory) fill(g *Group) {
	g.Recent, g.StepSeconds = slices.Clone(m.recent), maps.Clone(m.steps)
	for _, c := range g.Clusters {
		for i, s := range c.Sets {
			c.Sets[i].RestartSeconds = m.restarts[model.Key{Namespace: c.Namespace, Name: s.Name}]
		}
	}
	*m = memoryOf(g)
}
