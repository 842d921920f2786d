// Package plan turns a snapshot into the next steps, and into a reason for everything that waits.
package plan

import (
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

// Plan is what to do about one group now, and how things stand once that is done.
type Plan struct {
	model.Change
	Snapshot *model.Snapshot
	// Reason is the one thing that the group waits for. None means that all is up to date and in service.
	Reason model.Reason
	// Clusters is in the order in which they roll.
	Clusters  []*Cluster
	Halted    bool
	Warnings  []model.Warning
	Questions []model.Question
	// Lock is what it wants of the gateway's lock until the next plan.
	Lock model.LockWish
	// DryRuns lists the deletes to try by a dry run, and OffBackends the backends that must be seen back.
	DryRuns     []model.Restart
	OffBackends []model.OffBackend
	// Seen goes into the next plan, which is due at Wake unless that is zero.
	Seen model.Seen
	Wake time.Time

	// synced has what has reached each stage. It is made when first needed.
	synced map[int]model.Synced
	// atRest is the fleet once all that is under way has ended.
	atRest *safety.Fleet
	// shut has a bit for each row of gates.
	shut uint64
}

// Cluster is where one cluster stands.
type Cluster struct {
	*model.Cluster
	// Sets is in the order in which they roll.
	Sets      []*Set
	Reason    model.Reason
	Available bool
	// Stalled means that it is set aside, and that no fix is on its way.
	Stalled bool
	// HeldForGood is why a refusal keeps it from its release, unless a fix that is being tried may end that.
	HeldForGood model.Reason
	// Held is why a refusal keeps it from its release now, and Crashing a pod of it whose container does not run.
	Held, Crashing model.Reason
	// HandsOver means that a standby takes over from its coordinator, before its workers restart.
	HandsOver bool

	// unsettled is why its templates cannot be acted on yet.
	unsettled model.Reason
	// exposed means that a turn cannot take it out of the gateway altogether.
	exposed bool
	// unusable is the phase of that name, and blocked an attempt that the rule or its peers have long kept from going on.
	unusable, blocked   bool
	coordinatorOutdated bool
	// stage is its index among the group's stages.
	stage int
	// awaited is made when first needed, and starts with the cluster itself.
	awaited []*Cluster
	// unproved means that the gate for a standby is shut. standbyChecks is what that standby has yet to show, and standbyFailed a
	// check that it has not passed on standbyRan. standby is why the cluster has one at all.
	unproved               bool
	standbyChecks, standby model.Reason
	standbyFailed          release.Result
	standbyRan             versions
	standingOfRelease
}

// lastSet is where a warning about the whole cluster goes.
func (c *Cluster) lastSet() *model.Set { return c.Sets[len(c.Sets)-1].Set }

// Set is where one set stands.
type Set struct {
	*model.Set
	Reason model.Reason
	Down   []safety.Down
	// Old counts its pods of another revision, up or not.
	Old int

	cluster *Cluster
	// due lists its outdated pods that are up, highest ordinal first.
	due   []*model.Pod
	moved bool
	// awaitsCopies means that its pin would move if its copies were made.
	awaitsCopies bool
	// witness is a pod that works on its target.
	witness *model.Pod
	// repairs lists its broken pods that still serve, and so need a turn.
	repairs []job
	// gate is why they must wait, whatever the rule says.
	gate shut
	// needs lists the sets that it waits for; badNeed is a cycle or an unknown name among them.
	needs   []need
	badNeed model.Reason
	// untidy is what keeps its own objects from being at rest.
	untidy model.Reason
}

type planner struct {
	*Plan
	snap   *model.Snapshot
	ledger *model.Ledger
	timers timer.Set
	fleet  *safety.Fleet
	trino  *turn.Planner
	// sets is indexed like Snapshot.Sets.
	sets []*Set
	// resized lists, by set, the ordinals whose pods must restart for their volumes to grow.
	resized map[model.Key][]int
	// taken lists the pods that this plan restarts.
	taken map[model.Key]bool
	// wanted has the IDs of the standbys that this plan has a use for.
	wanted map[string]bool
	// attempts lists the clusters that others may have to wait for: those that have had a go, or have stalled.
	attempts []*Cluster
	// retargeted names a cluster whose claim only the next plan knows. No release sets out before that.
	retargeted model.Reason
	// current is the cluster that the others queue behind.
	current *Cluster
	// behind is why the ledger cannot be planned from, and lostTurn why nobody knows yet whether a backend was left off.
	behind, lostTurn model.Reason
	frontier         frontier
	// badAfter is a cycle or an unknown name in the group's `after`.
	badAfter model.Reason
	// turnQueued means that something other than a rollout waits for a turn.
	turnQueued bool
	// evictionsServed is set once waiting evictions have had their place in this plan.
	evictionsServed bool
	reservations    int
}

// Next plans a group. It changes neither of its arguments.
func Next(snap *model.Snapshot, seen model.Seen) *Plan {
	timers := model.NewTimers(snap.Now, seen)
	p := &planner{Plan: &Plan{Snapshot: snap}, snap: snap, taken: map[model.Key]bool{}, wanted: map[string]bool{}, timers: timer.On(timers)}
	p.Ledger = snap.Ledger.Clone()
	p.ledger = &p.Ledger
	p.trino = turn.New(snap, timers)

	p.behind = p.restore()
	if p.known() {
		p.trackScaling()
		p.endHolds()
		p.lapseEvictions()
		p.trino.TrackShutdowns(p.ledger)
	}
	p.fleet = safety.Assess(snap, p.ledger)
	p.survey()
	p.loadStates()
	for _, c := range p.Clusters {
		c.unsettled = p.settling(c)
	}
	if p.known() {
		p.lostTurn = p.trino.Reclaim(p.ledger)
		p.trackStandbys()
		p.trackReleases()
		p.trackStalls()
		p.findAttempts()
		p.trackSoak()
		p.trackConfigs()
		p.trackStages()
		p.checkAfter()
		p.findUnusable()
		p.trackUndos()
		p.contain()
		p.planVolumes(timers)
		p.repair()
		p.advanceTurns()
		p.shelter()
		p.arbitrate()
		p.serveAll()
		p.tendStandbys()
		p.noteWaits()
		p.steadyReservation()
		p.tidySets()
		p.trino.Check(p.ledger)
		p.markBackup()
		p.OffBackends = p.trino.SwitchedOff(p.ledger)
	} else {
		p.OffBackends = p.trino.WithoutLedger(p.fleet)
	}
	p.summarise()

	p.Switches, p.Questions, p.Confirm = p.trino.Switches, p.trino.Questions, append(p.Confirm, p.trino.Reads...)
	p.Warnings = append(append(p.Warnings, p.trino.Warnings...), snap.Warnings...)
	p.Lock = p.trino.Wish
	p.Seen, p.Wake = timers.Seen, timers.Wake
	return p.Plan
}

// known reports a snapshot and a ledger that can be planned from.
func (p *planner) known() bool { return p.snap.Unknown.None() && p.behind.None() }

// survey sorts each set's pods into outdated and not, once for all that follows.
func (p *planner) survey() {
	p.sets = make([]*Set, len(p.snap.Sets))
	for _, cluster := range p.snap.Clusters {
		c := &Cluster{Cluster: cluster, coordinatorOutdated: coordinatorOutdated(cluster)}
		for _, set := range cluster.Sets {
			s := &Set{Set: set, cluster: c}
			for i := len(set.Slots) - 1; i >= 0; i-- {
				p.surveyPod(s, set.Slots[i])
			}
			p.sets[set.Index], c.Sets = s, append(c.Sets, s)
		}
		p.Clusters = append(p.Clusters, c)
	}
	p.link()
}

func (p *planner) surveyPod(s *Set, pod *model.Pod) {
	if pod == nil || pod.Terminating {
		return
	}
	if pod.Ready && s.MinReady > 0 {
		p.timers.Reached(s.UpAt(pod))
	}
	if !s.Outdated(pod) {
		s.moved = true
		return
	}
	s.Old++
	if _, down := p.fleet.Slot(s.Set, pod.Ordinal); !down {
		s.due = append(s.due, pod)
	}
}

// fresh notes that the plan rests on a pod's state, and reports whether it may.
func (p *planner) fresh(pod model.Key) bool {
	p.Confirm = append(p.Confirm, pod)
	return p.snap.Confirmed(pod)
}

func (p *planner) warn(set *model.Set, reason model.Reason) {
	p.Warnings = append(p.Warnings, model.Warning{Set: set, Reason: reason})
}
