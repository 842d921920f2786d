package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// sighting is what one pass shows of a group's rollouts. It describes states and not events,
// so a leader that was killed before it wrote loses nothing that the next one can still see.
type sighting struct {
	at time.Time
	// clusters leaves out those that are at rest.
	clusters []seen
	states   []model.ClusterState
	refusals []model.Refusal
	// up has, for every cluster of the group, when its last pod came up.
	up map[model.Key]time.Time
	// acts has those of standing that the sighting before lacked.
	acts     []Act
	standing map[model.Key][]Act
}

// seen is one cluster that is not at rest.
type seen struct {
	cluster model.Key
	// cause is empty for one that only waits. That keeps its rollout open, and opens none.
	cause     model.Cause
	step      model.Step
	since     time.Time
	restarted bool
	stall     string
	release   release
}

// causes lists the weightiest first: a rollout that serves an eviction on its way is still a rollout.
var causes = []model.Cause{model.CauseRollout, model.CauseRepair, model.CauseResize, model.CauseLabel, model.CauseEviction, ""}

func weightier(a, b model.Cause) model.Cause {
	if slices.Index(causes, b) < slices.Index(causes, a) {
		return b
	}
	return a
}

func storedLedger(result controller.Result) *model.Ledger {
	if result.Acted {
		return &result.Plan.Ledger
	}
	return &result.Plan.Snapshot.Ledger
}

// sight lists the clusters that are not at rest after a pass. before is the answer for the pass before.
func sight(result controller.Result, before []seen) []seen {
	p, ledger := result.Plan, storedLedger(result)
	held := map[model.Key][]model.Hold{}
	for _, hold := range ledger.Holds {
		// A worker that a drain moves is no rollout.
		if hold.Cause != model.CauseEviction {
			held[hold.Owner()] = append(held[hold.Owner()], hold)
		}
	}
	var all []seen
	for _, c := range p.Clusters {
		s, waits := sightCluster(p.Snapshot, c, ledger, held)
		if s.cause == "" && !waits {
			continue
		}
		restarts := result.Acted && slices.ContainsFunc(p.Restarts, func(r model.Restart) bool { return r.Set.Cluster == c.Cluster })
		if i := slices.IndexFunc(before, func(old seen) bool { return old.cluster == c.Key }); i >= 0 {
			// One wave after another is no news.
			if s.release = before[i].release; s.step == before[i].step && ledger.Turn(c.Key) == nil {
				s.since = before[i].since
			}
		}
		state := ledger.Cluster(c.Key)
		if s.cause != "" && s.release.id == "" || restarts && (!s.release.taken || s.release.id != idOf(c.Cluster, state)) {
			s.release = releaseOf(c.Cluster, state, s.cause)
			s.release.taken = restarts
		}
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b seen) int { return a.cluster.Compare(b.cluster) })
	return all
}

func sightCluster(snap *model.Snapshot, c *plan.Cluster, ledger *model.Ledger, held map[model.Key][]model.Hold) (s seen, waits bool) {
	s = seen{cluster: c.Key, step: model.StepRestart}
	state := ledger.Cluster(c.Key)
	begun := state != nil && state.Attempt.UnderWay() && !state.Attempt.Begun.IsZero()
	if begun {
		s.cause = model.CauseRollout
	}
	for _, set := range c.Sets {
		for _, hold := range held[set.Key] {
			if s.cause = weightier(s.cause, hold.Cause); s.since.IsZero() || hold.At.Before(s.since) {
				s.since = hold.At
			}
		}
		waits = waits || len(set.Requested) > 0
	}
	if s.restarted = s.cause != ""; c.Reason.Code == model.CodePaused {
		s.step, s.since = stepPaused, time.Time{}
	} else if turn := ledger.Turn(c.Key); turn != nil {
		s.step, s.since = turn.Step, turn.Since
	}
	if turn := ledger.Turn(c.Key); turn != nil {
		s.cause, s.restarted = weightier(s.cause, turn.Cause), s.restarted || turn.Restarted || turn.Step == model.StepVerify
	}
	proves := func(sb model.Standby) bool {
		return sb.Cluster == c.Key && sb.Outcome != model.Unable && (sb.Step != model.StandbyLeaves || sb.Outcome == model.Passed)
	}
	if s.cause == "" && state != nil && state.Attempt.State == model.StateWaiting && slices.ContainsFunc(ledger.Standbys, proves) {
		s.cause, s.step = model.CauseRollout, stepStandby
	}
	if begun {
		if waits = true; state.Attempt.State == model.StateCanary && ledger.Turn(c.Key) == nil {
			s.step, s.since = stepCanary, time.Time{}
		}
	}
	if stall := ledger.Stall(c.Key); stall != nil && len(stall.Pods) > 0 {
		s.stall = "pod " + snap.PodName(model.Key{Namespace: c.Namespace, Name: stall.Pods[0]}) + " did not come up"
	} else if stall != nil {
		s.stall = "no progress at step " + string(stall.Step)
	}
	return s, waits || s.stall != ""
}

// lastUp is when the last of a cluster's pods came up, by the clock of its node.
func lastUp(c *model.Cluster) (last time.Time) {
	for _, set := range c.Sets {
		for _, pod := range set.Slots {
			if pod != nil && ReadyBy(set, pod).After(last) {
				last = ReadyBy(set, pod)
			}
		}
	}
	return last
}

// ReadyBy is the latest moment at which a Ready pod can have come up.
func ReadyBy(set *model.Set, pod *model.Pod) time.Time {
	return pod.Since.Add(set.MinReady + timer.Stamp)
}

// apply brings a history up to a sighting.
func (s sighting) apply(rollouts []Rollout) []Rollout {
	for i := range rollouts {
		r := &rollouts[i]
		if r.open() && !slices.ContainsFunc(s.clusters, func(c seen) bool { return c.cluster == r.Cluster }) {
			s.end(r)
		}
	}
	for _, c := range s.clusters {
		i := slices.IndexFunc(rollouts, func(r Rollout) bool { return r.open() && r.Cluster == c.cluster })
		if i >= 0 && c.release.taken && rollouts[i].Restarted && rollouts[i].Release != c.release.id {
			if rollouts[i].enter("", s.at); rollouts[i].Result == Running {
				rollouts[i].Result = Replaced
			}
			// The turn goes on, and its step so far belongs to the release before.
			i, c.since = -1, time.Time{}
		}
		if i < 0 && (c.cause == "" || slices.ContainsFunc(rollouts, c.partOf)) {
			continue
		}
		if i < 0 {
			i, rollouts = len(rollouts), append(rollouts, Rollout{Cluster: c.cluster, Started: stamp(cmp.Or(c.since, s.at)), Steps: []Spent{}})
		}
		// An owner's revert names no change. It takes out what the rollout before it brought.
		if c.update(&rollouts[i], s.at); rollouts[i].Undo && rollouts[i].Changes == nil {
			for _, before := range rollouts[:i] {
				if before.Cluster == c.cluster && before.Changes != nil {
					rollouts[i].Changes = before.Changes
				}
			}
		}
	}
	judge(rollouts, &model.Ledger{Clusters: s.states, Refusals: s.refusals})
	return rollouts
}

// partOf reports a rollout that has ended since. A lagging ledger shows it once more.
func (c seen) partOf(r Rollout) bool {
	return r.Cluster == c.cluster && r.Release == c.release.id && !c.since.IsZero() && stamp(c.since).Before(r.Ended)
}

func (c seen) update(r *Rollout, now time.Time) {
	if r.Release == "" || c.release.taken && !r.Restarted {
		r.Release, r.Changed, r.Changes, r.Images, r.Undo = c.release.id, c.release.changed, c.release.changes, c.release.images, c.release.undo
	}
	at := cmp.Or(c.since, now)
	if r.Step == stepPaused {
		at = now
	}
	r.enter(c.step, at)
	r.Cause, r.Restarted = weightier(r.Cause, c.cause), r.Restarted || c.restarted
	if r.Result == Bad {
		return
	}
	if r.Result, r.Note = Running, clip(c.stall, maxNote); c.stall != "" {
		r.Result = Stalled
	}
}

func (s sighting) end(r *Rollout) {
	at := s.at
	up, present := s.up[r.Cluster]
	// While no daemon ran, a restart in service ended all the same. A turn did not: its cluster stayed out.
	if r.Step == model.StepRestart && up.After(r.StepSince) && up.Before(at) {
		at = up
	}
	switch r.enter("", at); {
	case r.Result == Bad:
	case !present:
		r.Result = Gone
	case !r.Restarted:
		r.Result, r.Note = CalledOff, ""
	case r.Undo:
		r.Result, r.Note = Undone, ""
	default:
		r.Result, r.Note = Done, ""
	}
}
