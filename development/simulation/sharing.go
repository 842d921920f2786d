package simulation

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	readLease  call = "read-lease"
	writeLease call = "write-lease"

	// east keeps the gateway's lock.
	east, west = "east", "west"
	// sitePoll is how soon a site that is back is noticed.
	sitePoll = 2 * time.Second
	// lockMargin is how long after its decision a deactivation is still protected by the lock.
	lockMargin = 10 * time.Second
)

// universe is what the groups of a run have in common: the time, the gateway's lock, and the link between the sites.
type universe struct {
	now    time.Duration
	tick   tick
	timers []timer
	fault  *fault

	// worlds has one for each group. Their backends are all in one routing group.
	worlds []*world
	lock   model.Lease
	// cutOff is until when the sites cannot reach each other.
	cutOff time.Duration
	repository
}

// member is a world's place in its universe.
type member struct {
	index int
	site  string
	// heard is when the other site's daemon was last seen to run, and polls when it is next looked at.
	heard, polls  time.Duration
	lastPublished model.Upstream
}

// newUniverse builds a schedule's groups, each with a fleet of the same shape.
func newUniverse(s schedule, reached counts, trace *strings.Builder) *universe {
	u := &universe{repository: repository{commits: []version{{}}, refused: map[change]refusedBy{}}}
	sites := []string{east}
	if s.Fleet.SecondGroup {
		sites = append(sites, east)
	}
	if s.Fleet.SecondSite {
		sites = append(sites, west)
	}
	for i, site := range sites {
		u.worlds = append(u.worlds, &world{universe: u, member: member{index: i, site: site}, schedule: s, reached: reached, trace: trace})
	}
	for _, w := range u.worlds {
		w.judge.world, w.Rules.After = w, s.Rules.After && w.site == west
		w.build()
	}
	for _, w := range u.worlds {
		for i := range w.replicas {
			w.replicas[i] = newReplica(w, i)
		}
		w.replicas[0].lead(true)
	}
	return u
}

func (u *universe) shared() bool { return len(u.worlds) > 1 }

// clusterNames are a, b and c in the first group, and go on through the alphabet.
func (w *world) clusterNames() []string {
	return strings.Split("abcdefghi", "")[3*w.index:][:w.Fleet.Clusters]
}

// speaker tells the groups apart in a story.
func (w *world) speaker() string {
	return when(w.shared(), fmt.Sprintf("[%s, group %d] ", w.site, w.index))
}

// allClusters lists every group's.
func (u *universe) allClusters() []*cluster {
	if !u.shared() {
		return u.worlds[0].clusters
	}
	var all []*cluster
	for _, w := range u.worlds {
		all = append(all, w.clusters...)
	}
	return all
}

// sharing stands in for pkg/sites. The lock itself is the daemon's own.
func (t *task) sharing() *controller.Sharing {
	w, r := t.world, t.replica
	if !w.shared() {
		return nil
	}
	request := func(kind call, effect func() error) error {
		if w.site == west && w.now < w.cutOff {
			return errRequest
		}
		return t.request(kind, effect)
	}
	return &controller.Sharing{
		Identity: w.speaker() + t.String(), Now: r.clock, Sites: w.otherSites,
		Go: func(step func()) { step() }, Wake: func(string) { r.wake() },
		ReadLease: func(context.Context, *config.Config, string) (lease model.Lease, err error) {
			err = request(readLease, func() error { lease = w.lock; return nil })
			return lease, err
		},
		WriteLease: func(_ context.Context, _ *config.Config, _ string, lease model.Lease) error {
			return request(writeLease, func() error { return w.storeLock(lease) })
		},
	}
}

func (w *world) storeLock(next model.Lease) error {
	if next.ResourceVersion != w.lock.ResourceVersion {
		return model.ErrConflict
	}
	if next.Holder != w.lock.Holder {
		w.logf("the gateway's lock is now %s", either(next.Holder == "", "free", "held"))
		w.reached["lock changes hands"]++
	}
	next.ResourceVersion = strconv.Itoa(int(w.moment().tick))
	w.lock = next
	return nil
}

// otherSites calls a site unknown while it is cut off, or once its daemon has been away for as long as its lease.
func (w *world) otherSites(*config.Config) []model.Site {
	i := slices.IndexFunc(w.worlds, func(other *world) bool { return other.site != w.site })
	if i < 0 {
		return nil
	}
	other := w.worlds[i]
	if slices.ContainsFunc(other.replicas[:], func(r *replica) bool { return r.term != nil && r.present() }) {
		w.heard = w.now
	}
	site := model.Site{Name: other.site}
	if w.Rules.After || w.Fleet.Repository {
		site.Heard, site.Upstreams = epoch.Add(w.heard), map[string]model.Upstream{group: other.upstream()}
	}
	if w.now < w.cutOff || w.now-w.heard >= lease {
		site.Unknown = model.Because(model.CodeSiteUnknown, "site %s is unknown", site.Name)
		if w.reached["pass with a lost site"]++; w.polls <= w.now {
			w.polls = max(w.now+sitePoll, w.cutOff, min(other.replicas[0].away, other.replicas[1].away))
			w.after(w.polls-w.now, w.wakeAll)
		}
	}
	return []model.Site{site}
}

// neighbourRouted reports another group's backend that a deactivation may count on. The lock leaves no excuse for
// overlooking one that its own daemon took out in good time.
func (h hearing) neighbourRouted() bool {
	return slices.ContainsFunc(h.allClusters(), func(c *cluster) bool {
		return !slices.Contains(h.clusters, c) && (c.active || c.by != daemon && c.switched.at >= h.decided-readingLife)
	})
}

// deactivates holds a deactivation that was only briefly held up to the lock: no other group's may have come between.
func (j *judge) deactivates(t *task, c *cluster) {
	for _, other := range j.allClusters() {
		between := !other.active && other.by == daemon && other.switched.tick > t.began.tick && other.switched.at > t.decided
		if between && j.now-t.decided < lockMargin && !slices.Contains(j.clusters, other) {
			j.fail("lock", "cluster %s leaves on a decision from before %s left", c, other)
		}
	}
}

var (
	leaseCalls     = []call{readLease, writeLease, writeLease, deactivateOne}
	sharingActions = []action{
		{name: "upgrade-everywhere", says: "one commit upgrades every cluster of every group", do: func(w *world, _ step) {
			for _, each := range w.worlds {
				for _, c := range each.clusters {
					each.retemplate(c, upgrade)
				}
			}
		}},
		{name: "slow-everywhere", says: "the gateway and Trino answer every group slowly for TIME", takes: aTime, do: func(w *world, s step) {
			for _, each := range w.worlds {
				each.slowAnswers = w.outage(s)
			}
		}},
		{name: "cut-off", says: "the sites cannot reach each other for TIME", takes: aTime, do: func(w *world, s step) { w.cutOff = w.outage(s) }},
		{name: "lose-lock-reply", says: "the reply to the next CALL will be lost", calls: leaseCalls, do: traps(fails, true)},
		{name: "crash-at-lock", says: "the next CALL's sender will crash after it, for TIME", takes: aTime, calls: leaseCalls, do: traps(crashes, true)},
		{name: "freeze-before-lock", says: "the next CALL's sender will freeze before it, for TIME", takes: aTime, calls: leaseCalls, do: traps(freezes, false)},
		{name: "freeze-after-lock", says: "the next CALL's sender will freeze after it, for TIME", takes: aTime, calls: leaseCalls, do: traps(freezes, true)},
	}
)

func init() { actions = append(actions, sharingActions...) }
