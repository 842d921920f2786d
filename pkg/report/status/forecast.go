package status

import (
	"cmp"
	"math"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// Forecast is the restarts that a group has to come.
type Forecast struct {
	Group  string  `json:"group"`
	State  State   `json:"state"`
	Reason Reason  `json:"reason,omitzero"`
	Stages []Stage `json:"stages"`
	// Seconds is the estimate for all of them, soaks included; zero until a restart has been seen.
	Seconds float64 `json:"seconds,omitempty"`
}

// Stage is the restarts of one set.
type Stage struct {
	Namespace string   `json:"namespace"`
	Cluster   string   `json:"cluster"`
	Set       string   `json:"set"`
	Pods      []string `json:"pods"`
	AtOnce    int      `json:"atOnce"`
	// Changes says what the release brings, where the restarts are for one.
	Changes []string `json:"changes,omitempty"`
	// Turn means that the cluster takes a turn for this, whose other steps Seconds includes.
	Turn bool `json:"turn,omitempty"`
	// Standby means that one takes over in the pod's place.
	Standby bool    `json:"standby,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	// Held is a wait of unknown length, which no estimate includes.
	Held Reason `json:"held,omitzero"`

	after   []model.Key
	rollout bool
}

// steps is those of a turn, in their order.
var steps = []model.Step{model.StepLeave, model.StepDrain, model.StepRestart, model.StepVerify, model.StepRejoin, model.StepRouted}

// Forecast lists the restarts to come in the order of the daemon's plan.
func (g Group) Forecast() Forecast {
	f := Forecast{Group: g.Name, State: g.State, Reason: g.Reason, Stages: []Stage{}}
	typical := g.typicalRestart()
	for _, c := range g.Clusters {
		sets := c.Sets
		if c.HandsOver {
			sets = slices.Concat(sets[len(sets)-1:], sets[:len(sets)-1])
		}
		for i, s := range sets {
			last := !slices.ContainsFunc(sets[i+1:], func(later Set) bool { return later.count(render.PodOutdated) > 0 })
			if stage := g.stage(c, s, typical, last); len(stage.Pods) > 0 {
				f.Stages = append(f.Stages, stage)
			}
		}
	}
	f.Stages = sequence(f.Stages)
	rolling := map[model.Key]bool{}
	for _, stage := range f.Stages {
		f.Seconds += stage.Seconds
		if stage.rollout {
			rolling[model.Key{Namespace: stage.Namespace, Name: stage.Cluster}] = true
		}
	}
	if f.Seconds > 0 && len(rolling) > 1 {
		rounds := g.rounds(f.Stages, len(rolling))
		f.Seconds = f.Seconds*float64(rounds)/float64(len(rolling)) + float64(rounds-1)*g.SoakSeconds + g.stageSoaks(rolling)
	}
	return f
}

// typicalRestart averages the times seen by role, and under "" for all, to stand in for a set that has none of its own.
func (g Group) typicalRestart() map[model.Role]float64 {
	totals, counts := map[model.Role]float64{}, map[model.Role]float64{}
	for _, c := range g.Clusters {
		for _, s := range c.Sets {
			for _, role := range []model.Role{s.Role, ""} {
				if s.RestartSeconds > 0 {
					totals[role] += s.RestartSeconds
					counts[role]++
				}
			}
		}
	}
	for role := range totals {
		totals[role] /= counts[role]
	}
	return totals
}

// stage adds the canary to the last set of a cluster's rollout.
func (g Group) stage(c Cluster, s Set, typical map[model.Role]float64, last bool) Stage {
	stage := Stage{Namespace: c.Namespace, Cluster: c.Name, Set: s.Name, AtOnce: max(1, s.AtOnce), after: s.After, rollout: s.count(render.PodOutdated) > 0}
	if stage.rollout && !c.Verdict.Undoing {
		stage.Changes = c.Verdict.Changes
	}
	for _, letter := range []byte{render.PodBroken, render.PodOutdated, render.PodRequested} {
		for i := len(s.Pods) - 1; i >= 0; i-- {
			if s.Pods[i] == letter {
				stage.Pods = append(stage.Pods, s.PodName(i))
			}
		}
	}
	for _, reason := range []Reason{c.Reason, s.Reason} {
		// Without turns, a cluster's other sets go on past a paused one.
		if reasons.Is(reason.Code, reasons.GivesWay) && (reason == s.Reason || c.TakesTurns || s.Reason.Code == model.CodeWorkersFirst) {
			stage.Held = reason
		}
	}
	stage.AtOnce = max(1, min(stage.AtOnce, len(stage.Pods)))
	waves := math.Ceil(float64(len(stage.Pods)) / float64(stage.AtOnce))
	stage.Seconds = waves * cmp.Or(s.RestartSeconds, typical[s.Role], typical[""])
	stage.Standby = c.HandsOver && s.Role == model.Coordinator
	if stage.Turn = c.TakesTurns && !c.HandsOver && s.Role == model.Coordinator; stage.Turn && stage.Seconds > 0 {
		for _, step := range steps[max(0, slices.Index(steps, c.Step)):] {
			if step != model.StepRestart {
				stage.Seconds += g.StepSeconds[step]
			}
		}
	}
	if last && stage.rollout && stage.Seconds > 0 {
		stage.Seconds += c.CanarySeconds
	}
	stage.Seconds = math.Round(stage.Seconds*10) / 10
	return stage
}

// sequence keeps the order, but for moving a stage behind those that it must follow, and the held ones to the end.
func sequence(stages []Stage) []Stage {
	pending := map[model.Key]bool{}
	for _, stage := range stages {
		pending[model.Key{Namespace: stage.Namespace, Name: stage.Set}] = true
	}
	ordered := make([]Stage, 0, len(stages))
	for len(stages) > 0 {
		// The sets of a cluster keep their order among themselves.
		blocked := map[model.Key]bool{}
		next, held := -1, -1
		for i, stage := range stages {
			cluster := model.Key{Namespace: stage.Namespace, Name: stage.Cluster}
			switch {
			case blocked[cluster] || slices.ContainsFunc(stage.after, func(key model.Key) bool { return pending[key] }):
				blocked[cluster] = true
			case stage.Held.None():
				next = i
			case held < 0:
				held = i
			}
			if next >= 0 {
				break
			}
		}
		if next < 0 {
			next = max(0, held)
		}
		delete(pending, model.Key{Namespace: stages[next].Namespace, Name: stages[next].Set})
		ordered, stages = append(ordered, stages[next]), slices.Delete(stages, next, next+1)
	}
	return ordered
}
