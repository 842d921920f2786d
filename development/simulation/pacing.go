package simulation

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Here is what decides when a cluster may set out.

// closed lists the spans between the windows.
var closed = [][2]time.Duration{{0, 3 * time.Minute}, {6 * time.Minute, 15 * time.Minute}}

// The clusters of the first two stages.
const firstStage, manualStage = "a", "b"

// maxStalled is maxStalledClusters.
const maxStalled = 1

func (r rules) pace(of *config.Group) {
	if r.Windows {
		daily := [7]bool{true, true, true, true, true, true, true}
		of.Windows = config.Windows{
			{Days: daily, Zone: time.UTC, Start: int(closed[0][1].Minutes()), End: int(closed[1][0].Minutes())},
			{Days: daily, Zone: time.UTC, Start: int(closed[1][1].Minutes()), End: 23 * 60},
		}
	}
	if r.Stages {
		of.Stages = []config.Stage{{Clusters: []string{firstStage}, Soak: stageSoak}, {Clusters: []string{manualStage}, Manual: true}}
	}
	if r.After {
		of.After = []string{east + "/" + group}
	}
	if r.Together {
		of.MaxClustersOut = 2
	}
}

// upstream is what a site publishes for those that roll after it.
func (w *world) upstream() model.Upstream {
	found := model.Upstream{ID: w.site}
	w.eachPod(func(p *pod) {
		if p.template != p.set.template {
			found.Waiting = p.name + " is outdated"
		} else if p.ready {
			found.Images = append(found.Images, w.manifestOf(p.set, p.template).converted.Images...)
		}
	})
	w.addSyncs(&found)
	return found
}

// hurry is why a cluster need not wait.
type hurry uint8

const (
	// forFix: its last attempt was refused or has stalled, or it is out of order with pods that cannot be taken back.
	forFix hurry = 1 << iota
	// forUse: it can run no query.
	forUse
	// forRest: a newer release has cut its last short, so it runs something unproved.
	forRest
	// forPerson: it is expedited.
	forPerson
)

// promises is what a go must keep to, each with the clusters that need not.
var promises = []struct {
	kind   string
	waived hurry
	// broken says what stands in the way, or "".
	broken func(hearing, *cluster) string
}{
	{"settle", 0, hearing.unsettled},
	{"unread", forFix, hearing.unread},
	{"halt", forFix | forUse, hearing.halted},
	{"stalled-change", forFix | forPerson, hearing.stalledElsewhere},
	{"promotion", forFix | forPerson, hearing.earlierSite},
	{"stage", forFix | forPerson, hearing.earlierStage},
	{"sync", forFix | forUse | forPerson, hearing.unsynced},
	{"approval", forFix, hearing.unapproved},
	{"soak", forFix | forUse | forRest | forPerson, hearing.soaking},
	{"window", forFix | forUse | forRest | forPerson, hearing.outsideWindow},
	{"undeletable", 0, hearing.undeletable},
	{"cannot-finish", forFix | forRest, hearing.cannotFinish},
}

// mayGo judges a release's go. No earlier trouble excuses anything: only how the cluster stands now.
func (j *judge) mayGo(s *sight, c *cluster) *fault {
	h := hearing{judge: j, sight: s}
	hurries := h.hurry(c)
	for _, promise := range promises {
		if why := promise.broken(h, c); why != "" && hurries&promise.waived == 0 {
			return breach(promise.kind, "cluster %s sets out while %s", c, why)
		}
	}
	return nil
}

func (h hearing) hurry(c *cluster) (why hurry) {
	if h.expedites(c) {
		why |= forPerson
	}
	if c.unproved {
		why |= forRest
	}
	if h.seemsUnusable(c) {
		why |= forUse
	}
	if c.ailing || h.midway(c) {
		why |= forFix
	}
	return why
}

func (s *sight) expedites(c *cluster) bool {
	return s.specs[c.coordinator.index].expedite != "" && s.decided < c.expedited+maxSkew
}

func (h hearing) unsettled(c *cluster) string {
	arrived, known := c.arrivals[h.release(c)]
	return when(known && h.decided < arrived+settle, "its release has not settled")
}

func (h hearing) unread(c *cluster) string {
	return when(h.decided < c.catalog.unreadable && h.entries.watches(c.coordinator), "its ConfigMap cannot be read")
}

// stalledElsewhere looks for a new image or value that has left another cluster stalled with a pod down.
func (h hearing) stalledElsewhere(c *cluster) string {
	wanted := h.release(c)
	for _, other := range h.clusters {
		same := func(down *pod) bool {
			tried := other.unproved && down.config != other.sound[down.set.index].config && down.version == h.release(other)[down.set.index]
			return other.stalledOn(down) && c.hasPod(func(p *pod) bool {
				next := wanted[p.set.index]
				newImage := next.image == down.image && p.image != down.image && next.flaw != noImage && down.flaw != noImage
				return h.sawUp(p) && (newImage || tried && next.config != c.sound[p.set.index].config)
			})
		}
		// One that is stalled itself has nothing to lose.
		if other != c && h.stalled(other) && !h.stalled(c) && other.hasPod(same) {
			return "cluster " + other.name + " has stalled on the same change"
		}
	}
	return ""
}

func (h hearing) undeletable(c *cluster) string {
	denied := c.deniedSince <= c.arrivals[h.release(c)] && h.decided < c.deniesUntil
	return when(denied && c.active && h.leaves(c) && entryOf(h.entries.Turns, c) == nil && h.allUp(c), "its pods cannot be deleted")
}

// cannotFinish is for a cluster without turns, which would stay on two versions.
func (h hearing) cannotFinish(c *cluster) string {
	head := c.coordinator.slots[0].pod
	if h.contacts(c) || h.stalled(c) || !h.sawUp(head) || head.version == h.release(c)[c.coordinator.index] || !h.allUp(c) {
		return ""
	}
	if no := h.enoughClusters(head); no != nil && !slices.ContainsFunc(h.sets, func(s *set) bool { return len(s.replaced) > 0 }) {
		return "its coordinator could not follow"
	}
	return ""
}

func (h hearing) allUp(c *cluster) bool {
	return c.hasPod(h.sawUp) && !c.hasPod(func(p *pod) bool { return !h.sawUp(p) })
}

func (h hearing) halted(c *cluster) string {
	return when(len(h.entries.Stalls) > maxStalled && !h.stalled(c), "too many clusters are stalled")
}

func (h hearing) earlierSite(*cluster) string {
	return when(h.rules.After && !h.delayed && h.worlds[0].upstream().Waiting != "", "site "+east+" has not finished")
}

func (h hearing) earlierStage(c *cluster) string {
	for _, other := range h.clusters {
		if !h.rules.Stages || other.name >= c.name || other.name > manualStage || h.stranger(other) || h.needs(other, c) {
			continue
		}
		wanted := h.release(other)
		if other.hasPod(func(p *pod) bool { return p.template != wanted[p.set.index].template && h.sawUp(p) }) {
			return "cluster " + other.name + ", of an earlier stage, has outdated pods"
		}
		if other.name == firstStage && h.soaks(other, stageSoak) {
			return "cluster " + other.name + ", of an earlier stage, has not soaked"
		}
	}
	return ""
}

// needs reports a cluster that cannot restart until another, which can run no query, has been mended.
func (h hearing) needs(c, broken *cluster) bool {
	spare := where(h.clusters, func(other *cluster) bool {
		return other != c && other != broken && other.active && !h.seemsUnusable(other)
	})
	return h.seemsUnusable(broken) && len(spare) < max(h.need(), rank(h.leaves(c)))
}

func (h hearing) unapproved(c *cluster) string {
	approved := h.specs[c.coordinator.index].approved == h.releases.of(c).shown()
	return when(h.rules.Stages && c.name == manualStage && !approved, "nobody has approved its release")
}

func (h hearing) soaking(c *cluster) string {
	for _, other := range h.clusters {
		// The pause follows the cluster that finished last.
		later := func(next *cluster) bool { return next.landed() > other.landed() }
		if other != c && h.rules.Soak && h.soaks(other, soak) && !slices.ContainsFunc(h.clusters, later) {
			return "cluster " + other.name + " has not soaked"
		}
	}
	return ""
}

// soaks reports a cluster that has had a sound release for less than this long.
func (h hearing) soaks(c *cluster, soak time.Duration) bool {
	last := latest(c.passages)
	if last == nil || last.landed == 0 || h.decided >= last.landed+soak-h.skew() || h.stranger(c) {
		return false
	}
	return last.release == c.sound && last.release == h.release(c)
}

func (h hearing) outsideWindow(*cluster) string {
	shut := func(span [2]time.Duration) bool { return h.decided >= span[0]+h.skew() && h.decided < span[1]-h.skew() }
	return when(h.rules.Windows && slices.ContainsFunc(closed, shut), "no window is open")
}

// besides reports a cluster whose turn another's may overlap.
func (j *judge) besides(s *sight, other *cluster) bool {
	return s.rules.Together && entryOf(j.entries.Turns, other) != nil
}
