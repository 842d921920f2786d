package simulation

import (
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
)

// Here one repository feeds every cluster, each at its own time, and each with values of its own.

const (
	// syncGap lies between two commits, and between two syncs of a cluster, so that each settles.
	syncGap = 20 * time.Second
	// syncSkew is the default.
	syncSkew = 5 * time.Minute
	// slowestSync leaves a minute of syncSkew for the daemon to see it.
	slowestSync = 4 * time.Minute
)

// repository is the commits so far, the first of which every cluster starts on.
type repository struct {
	commits   []version
	committed time.Duration
	// refused has when each bad change was first refused, and by whom.
	refused map[change]refusedBy
	// skipped means that some cluster has passed over a commit.
	skipped bool
}

type refusedBy struct {
	world *world
	at    time.Duration
}

// follower is a cluster's place in the repository.
type follower struct {
	synced   int
	lastSync time.Duration
}

// The variants of a commit.
const (
	commitChange = iota
	commitUpgrade
	commitCatalog
	commitRevert
	commitFix
	commitBadTemplate
	commitBadCatalog = commitBadTemplate + 4
	commitVariants   = commitBadCatalog + 4
)

func (w *world) head() version { return latest(w.commits) }

// next makes a commit. A flaw that has been taken out is not brought back, since that would be a second trial of it.
func (w *world) next(variant int) version {
	next, fresh := w.head(), len(w.commits)
	wrong := w.checkable([]flaw{failsProbe, crashing, failsRehearsal, failsCanary}[(variant+3)%4])
	switch {
	case variant == commitChange:
		next.config = fresh
	case variant == commitUpgrade:
		next.image = fresh
	case variant == commitCatalog && w.Rules.ConfigMaps:
		next.content.edit = fresh
	case variant == commitRevert && next.flawed() && !w.commits[fresh-2].flawed():
		next = w.commits[fresh-2]
	case variant == commitFix || variant == commitRevert:
		if next.flaw != "" {
			next.flaw, next.config = "", fresh
		}
		if next.content.flaw != "" {
			next.content = content{edit: fresh}
		}
	case variant < commitBadTemplate || next.flawed() || slices.ContainsFunc(w.commits, func(v version) bool { return v.has(wrong) }):
	case variant < commitBadCatalog || !w.Rules.ConfigMaps:
		next.flaw = wrong
	default:
		next.content.flaw = wrong
	}
	return next
}

// commit spreads the syncs over the step's time, in an order that its set and pod choose.
func (w *world) commit(s step) {
	next := w.next(s.N)
	if next == w.head() || w.now < w.committed+syncGap && len(w.commits) > 1 {
		return
	}
	w.commits, w.committed = append(w.commits, next), w.now
	number := len(w.commits) - 1
	for _, each := range w.worlds {
		for i, c := range each.clusters {
			place := (s.Set + (2*s.Pod+1)*(i+3*each.index)) % 8
			c.lastSync = max(c.lastSync+syncGap, w.now+min(s.For.duration(), slowestSync)*time.Duration(place)/7)
			w.after(c.lastSync-w.now, func() { each.sync(c, either(w.Fleet.Polls, len(w.commits)-1, number)) })
		}
	}
}

func (w *world) sync(c *cluster, number int) {
	if number <= c.synced {
		return
	}
	w.logf("cluster %s syncs commit %d, %s", c, number, w.commits[number])
	w.skipped, c.synced = w.skipped || number > c.synced+1, number
	w.retemplate(c, func(_ *set, t *template) { *t = w.commits[number].template })
	w.editCatalog(c, w.commits[number].content)
}

// mendRepository commits a fix. Nobody does more, unless a cluster has passed over a commit.
func (w *world) mendRepository() {
	w.after(syncGap, func() { w.commit(step{N: commitFix, Set: 5, Pod: 1, For: 100}) })
	for wait := 15 * time.Minute; wait < patience; wait += 15 * time.Minute {
		w.after(wait, func() {
			held := func(each *world) bool { return len(each.judge.releases.Refusals) > 0 }
			if w.judge.mayMistakeFix() && slices.ContainsFunc(w.worlds, held) {
				fresh := len(w.commits)
				w.commits = append(w.commits, version{template{image: fresh, config: fresh}, content{edit: fresh * rank(w.Rules.ConfigMaps)}})
				for _, each := range w.worlds {
					for _, c := range each.clusters {
						each.sync(c, fresh)
					}
				}
			}
		})
	}
}

// behind names a cluster among some that has yet to get a commit which another is setting out for.
func behind(some []*cluster, c *cluster) string {
	for _, other := range some {
		if other.synced < c.synced && other.wanted()[other.coordinator.index] != c.wanted()[c.coordinator.index] {
			return "its commit has not reached cluster " + other.name
		}
	}
	return ""
}

func (h hearing) unsynced(c *cluster) string {
	var earlier []*cluster
	if h.release(c) != c.wanted() {
		return "" // It goes for the commit before.
	}
	if h.rules.Stages {
		earlier = where(h.clusters, func(other *cluster) bool { return other.name < c.name && other.name <= manualStage })
	}
	if h.rules.After {
		earlier = append(earlier, h.worlds[0].clusters...)
	}
	return behind(earlier, c)
}

// refusedBefore reports a bad change that a cluster of this group has refused, or one of another site in good time.
func (j *judge) refusedBefore(bad change) bool {
	by, refused := j.refused[bad]
	return refused && (by.world == j.world || j.now > by.at+lease)
}

// addSyncs adds what a site's daemon says of its syncs and its refusals. The owners at two sites share only a repository.
func (w *world) addSyncs(group *model.Upstream) {
	for _, r := range w.replicas {
		if r.term != nil && r.term.plan != nil {
			w.lastPublished = promotion.Of(r.term.plan.Snapshot)
		}
	}
	if group.Synced = w.lastPublished.Synced; w.Fleet.Repository {
		group.Verdicts, group.Waiting = w.lastPublished.Verdicts, either(group.Waiting == "", w.lastPublished.Waiting, group.Waiting)
	}
}

var syncActions = []action{{name: "commit", says: "a commit of variant NUMBER reaches the clusters within TIME", takes: aSlot | aTime, variants: commitVariants, do: (*world).commit}}

func init() { actions = append(actions, syncActions...) }

// skewedSyncs have no change but by commits, and trouble that does not keep the daemon from seeing when those arrive.
var skewedSyncs = rapid.Custom(func(t *rapid.T) schedule {
	s := schedule{
		Fleet: fleet{
			Repository: true, Polls: rarely(t), Clusters: pick(t, 2, 3), Workers: pick(t, 1, 2), Start: pick[seconds](t, 2, 15), Tail: pick[seconds](t, 0, 25),
			Skew: pick[seconds](t, 0, 0, 3, -3), Deployments: pick(t, false, true), SecondSite: rarely(t),
		},
		Rules: rules{Trino: true, Gateway: true, Limit: 1, MinAvailable: 1, Checks: pick(t, true, false), Undo: !rarely(t), Stages: pick(t, false, true), Together: rarely(t)},
	}
	s.Rules.After = s.Fleet.SecondSite && pick(t, false, true)
	s.Rules.ConfigMaps = pick(t, false, true)
	s.Rules.Auto = s.Rules.ConfigMaps && !rarely(t)
	trouble := stepsOf([]string{"approve", "approve", "elect", "label", "drain", "query", "fail", "lose-reply"})
	for range 1 + below(t, 5) {
		next := stepsOf([]string{"commit"}).Draw(t, "commit")
		next.Wait, next.For = pick[seconds](t, 20, 45, 90, 200, 400), pick[seconds](t, 5, 60, 160, 240)
		next.N = pick(t, next.N, next.N, commitRevert, commitFix)
		s.Steps = append(append(s.Steps, next), rapid.SliceOfN(trouble, 0, 2).Draw(t, "trouble")...)
	}
	s.Steps = append(s.Steps, step{Do: "approve", Wait: 300})
	return s
})
