package simulation

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Here the judge follows releases. What counts is what pods run: a go that breaks a promise is noted when it is stored,
// and is a fault once a pod gets something by it.

// release is a version for each set of a cluster, by the set's index.
type release [maxSets]version

// change is one bad value, the same in whichever cluster or set it is.
type change struct {
	flaw flaw
	// image is for a flaw of the image, and content for one of the ConfigMap.
	image   int
	content content
}

func (v version) badChanges() (bad []change) {
	if v.flaw != "" {
		bad = append(bad, change{flaw: v.flaw, image: v.image * rank(v.flaw == noImage)})
	}
	if v.content.flaw != "" {
		bad = append(bad, change{flaw: v.content.flaw, content: v.content})
	}
	return bad
}

func (r release) badChanges() (bad []change) {
	for _, v := range r {
		bad = append(bad, v.badChanges()...)
	}
	return bad
}

func (c *cluster) wanted() (r release) {
	for _, s := range c.sets {
		r[s.index] = s.wanted()
	}
	return r
}

// runs reports a cluster with no pod of another release.
func (c *cluster) runs(r release) bool {
	return !c.hasPod(func(p *pod) bool { return p.version != r[p.set.index] })
}

func (c *cluster) hasPod(picks func(*pod) bool) bool {
	for _, s := range c.sets {
		for i := range s.slots {
			if p := s.slots[i].pod; p.alive() && picks(p) {
				return true
			}
		}
	}
	return false
}

// course is what the judge remembers of a cluster's releases.
type course struct {
	// arrivals has when each release was first wanted, and changed is the owner's last change of release.
	arrivals map[release]time.Duration
	changed  tick
	// passages has each go that it has had, the latest last.
	passages []*passage
	// trying has the bad changes that it has begun, and could find out. barred has those that a refusal must keep from it.
	trying, barred map[change]bool
	// had has those that it has begun at some time, ran those that a pod of it has had, and inherited those that it was found with.
	// pushed has those that it began while it was expedited.
	had, ran, inherited, pushed map[change]bool
	// shown has those that a standby of it has had, and failedAside those that it has refused there.
	shown, failedAside map[change]bool
	// ailing means that its attempt was refused or has stalled, so that its next is a fix.
	ailing bool
	// unproved means that it has begun a release, and has not finished one since.
	unproved bool
	// ordered means that somebody has called its release bad, and idleAbort that there was then none to abort.
	ordered, idleAbort bool
	// condemned has the releases that it has refused, until its owner has dealt with them.
	condemned []release
	// heldFrom is the release that it had waiting when heldBy refused one, until that one's owner changes it.
	heldFrom string
	heldBy   *cluster
	// sound is the last release that it had nothing more to do for, and before the one before that.
	sound, before release
	// expedited is until when it is.
	expedited time.Duration
	follower
}

// landed is when its last pod was made for a release.
func (c *course) landed() (at time.Duration) {
	for _, p := range c.passages {
		at = max(at, p.landed)
	}
	return at
}

// tried reports a bad change for which the cluster is no longer a new one.
func (c *course) tried(bad change) bool {
	return c.had[bad] && c.ran[bad] || c.inherited[bad] || c.failedAside[bad]
}

// forbidden has the bad changes that no restart may now bring to a cluster: the refused ones, and those that another
// is still trying, unless a person has pushed one of the two ahead.
func (j *judge) forbidden(c *cluster) map[change]bool {
	all := maps.Clone(c.barred)
	for _, other := range j.clusters {
		for bad := range other.trying {
			if other != c && other.ran[bad] && !c.tried(bad) && !c.pushed[bad] && !other.pushed[bad] {
				all[bad] = true
			}
		}
	}
	return all
}

// passage is the daemon's go for a release.
type passage struct {
	release release
	// id is the daemon's name for it.
	id string
	// objection is the promise that it breaks, if any.
	objection *fault
	// landed is when a pod was last made in place of one that was restarted for it.
	landed time.Duration
	// lost means that it has gone with the ledger, and may be restored.
	lost bool
}

func (j *judge) opensBooks(s *set) {
	if s.give(s.wanted()); s.deployed != nil {
		s.give(version{template: ancient})
	}
	s.cluster.course = course{
		arrivals: map[release]time.Duration{}, trying: map[change]bool{}, barred: map[change]bool{}, had: map[change]bool{}, ran: map[change]bool{}, inherited: map[change]bool{}, pushed: map[change]bool{}, shown: map[change]bool{},
	}
}

// ownerWrites hears of each write to a set.
func (j *judge) ownerWrites(s *set, old spec) {
	if s.template != old.template {
		j.ownerEdits(s.cluster)
	}
	if s.replicas == 0 {
		clear(s.cluster.trying)
		j.parks(s)
	}
}

// ownerEdits hears of each change to a cluster's release.
func (j *judge) ownerEdits(c *cluster) {
	wanted := c.wanted()
	if _, known := c.arrivals[wanted]; !known {
		c.arrivals[wanted] = j.now
	}
	c.changed, c.idleAbort = j.moment().tick, false
	for _, s := range c.sets {
		s.aim = nil
	}
	bad := wanted.badChanges()
	maps.DeleteFunc(c.trying, func(change change, _ bool) bool { return !slices.Contains(bad, change) })
	// A cluster's own next release may be a fix that keeps the flaw, and only trying it shows that.
	maps.DeleteFunc(c.barred, func(change change, _ bool) bool { return !slices.Contains(bad, change) || c.tried(change) })
	for _, other := range j.clusters {
		if other.heldBy == c {
			other.heldBy = nil
		}
		for _, change := range bad {
			if other != c && other.barred[change] && other.had[change] && !c.tried(change) {
				c.barred[change] = true
			}
		}
	}
}

// checksEnd hears of a config that does not ask Trino. A release that only Trino could tell from a good one is then good.
func (j *judge) checksEnd() {
	for _, c := range j.clusters {
		for _, known := range []map[change]bool{c.trying, c.barred} {
			maps.DeleteFunc(known, func(change change, _ bool) bool { return !change.flaw.stopsPods() })
		}
	}
}

// findsOut reports a cluster that would show a bad change to be so.
func (j *judge) findsOut(c *cluster, bad change) bool {
	unasked := slices.ContainsFunc(j.replicas[:], func(r *replica) bool { return !r.rules.Trino })
	return (bad.flaw.stopsPods() || !unasked) && !slices.ContainsFunc(c.sets, func(s *set) bool { return s.replicas == 0 || s.outside })
}

// obeys hears of a person's abort or undo.
func (j *judge) obeys(c *cluster, abort bool) {
	busy := func(other *cluster) bool {
		return !other.runs(other.wanted()) || j.releases.of(other).Attempt.State != ""
	}
	c.ordered, c.idleAbort = true, abort && !slices.ContainsFunc(j.clusters, busy) && (!c.ordered || c.idleAbort)
}

// storedReleases judges what a write changes in the clusters' states.
func (j *judge) storedReleases(s *sight, next releaseEntries) {
	before := j.releases
	j.releases = next
	for _, r := range next.Refusals {
		old := slices.ContainsFunc(j.refusals, func(old refusalEntry) bool { return old.By == r.By && old.Since == r.Since })
		for _, c := range j.clusters {
			if c.is(r.By) && !old {
				j.refusals, j.lastRefusal = append(j.refusals, r), j.now
				j.refuses(s, c, r)
			}
			if c.is(r.By) && r.Doubted {
				maps.DeleteFunc(c.barred, func(change change, _ bool) bool { return c.had[change] })
			}
		}
	}
	for _, c := range j.clusters {
		// Nothing is promised to a cluster that joins the group after its refusals have ended.
		if len(next.Refusals) == 0 && !slices.ContainsFunc(c.sets, func(s *set) bool { return !s.outside }) {
			clear(c.barred)
		}
		was, is := before.of(c), next.of(c)
		for _, set := range c.sets {
			_, known := was.Good.Sets[set.name]
			if _, found := is.Good.Sets[set.name]; found && !known {
				j.firstSight(s, set)
			}
		}
		a, same := is.Attempt, was.Attempt.Wanted == is.Attempt.Wanted
		for _, set := range c.sets {
			if !same || !a.goes() && a.State != "" {
				set.aim = nil
			}
		}
		if a.goes() && (!same || !was.Attempt.goes()) {
			j.goes(s, c)
		}
		if a.goes() && a.Begun != "" && (!same || was.Attempt.Begun == "") {
			j.begins(s, c)
		}
		if a.State == "" && is.Cluster != "" {
			j.rests(c, s.release(c), was.Attempt.State != "" || was.Good.ID != is.Good.ID || was.Cluster == "")
		}
		if a.State == "undone" && was.Attempt.State != a.State {
			j.reached["undo"]++
		}
	}
}

func (j *judge) goes(s *sight, c *cluster) {
	j.reached["go"]++
	j.trouble(c)
	next := &passage{release: s.release(c), id: j.releases.of(c).shown()}
	if last := latest(c.passages); last != nil && last.lost && last.id == next.id {
		last.lost = false
		return
	}
	known := !slices.ContainsFunc(c.sets, func(set *set) bool { return !set.given(next.release[set.index]) })
	// Nothing is left to hold back from a cluster that Kubernetes has given all of it.
	if leaked := c.runs(next.release) && c.hasPod((*pod).alive); !known && !leaked {
		next.objection = j.mayGo(s, c)
	}
	c.passages = append(c.passages, next)
}

// begins judges a release's first touch of a cluster.
func (j *judge) begins(s *sight, c *cluster) {
	now, h := latest(c.passages), hearing{judge: j, sight: s}
	if c.unproved = true; c.heldBy != nil && c.heldFrom == j.releases.of(c).shown() && !c.runs(now.release) {
		now.objection = breach("held", "cluster %s begins a release that it had waiting when cluster %s refused one", c, c.heldBy)
	}
	for _, bad := range now.release.badChanges() {
		if c.inherited[bad] {
			continue
		}
		for _, other := range j.clusters {
			excused := c.ran[bad] && (c.had[bad] || h.midway(c)) || c.runs(now.release) || !c.barred[bad] && (s.expedites(c) || other.pushed[bad])
			if other != c && !excused && (other.trying[bad] && other.ran[bad] || c.barred[bad] && other.had[bad]) {
				now.objection = breach("spread", "cluster %s begins a release that %s, though cluster %s has had that", c, bad.flaw, other)
			}
		}
		if j.refusedBefore(bad) && !c.tried(bad) {
			now.objection = breach("spread", "cluster %s begins a release that %s, though that has been refused", c, bad.flaw)
		}
		c.pushed[bad] = s.expedites(c)
		if c.had[bad] = true; j.findsOut(c, bad) && slices.Contains(c.wanted().badChanges(), bad) {
			j.reached["bad release"]++
			c.trying[bad] = true
		}
	}
}

// refuses judges a refusal, and holds the daemon to it.
func (j *judge) refuses(s *sight, c *cluster, r refusalEntry) {
	refused := s.release(c)
	j.reached["refusal by "+r.Check]++
	bad := refused.badChanges()
	switch {
	case r.Check == "abort" && c.ordered && !c.idleAbort:
	case r.Check != "abort" && (len(bad) > 0 || j.looksBad(s, c)):
	default:
		j.fail("blame", "a good release of cluster %s is refused: %s", c, r.Why)
	}
	if c.ailing, c.condemned = true, append(c.condemned, refused); refused == c.sound && r.Check == "abort" {
		c.sound = c.before
	}
	for _, other := range j.clusters {
		// Pods that do not start may be their cluster's own trouble, and a probe may pass again.
		if waiting := j.releases.of(other).Attempt; other != c && !other.unproved && !other.ailing && r.Check != "start" && r.Check != "probe" && refused == c.wanted() && waiting.State == "waiting" {
			other.heldFrom, other.heldBy = waiting.Wanted.ID, c
		}
	}
	for _, change := range bad {
		// A flaw that its good release has too, that no pod has had, or that lets pods start where they did not, was not what it refused.
		aside := c.shown[change] && strings.HasPrefix(r.Why, "on a standby")
		if !aside && (!c.trying[change] || !c.ran[change]) || r.Check == "start" && !change.flaw.stopsPods() {
			continue
		}
		if aside {
			c.had[change], c.failedAside = true, model.With(c.failedAside, change, true)
		}
		if _, known := j.refused[change]; !known && j.Fleet.Repository {
			j.refused[change] = refusedBy{j.world, j.now}
		}
		for _, other := range j.clusters {
			if slices.Contains(other.wanted().badChanges(), change) && either(other == c, refused == c.wanted(), !other.tried(change)) {
				other.barred[change] = true
			}
		}
	}
	for _, other := range j.clusters {
		// A person's order sends the others back with no verdict, and the next to try is the cluster that it names.
		if other != c && r.Check == "abort" && !other.ailing {
			clear(other.trying)
		}
	}
}

// rests hears that a cluster has nothing more to do for a release. Anything older than the last then needs a new go.
func (j *judge) rests(c *cluster, on release, news bool) {
	if c.ailing, c.unproved = false, false; !news {
		return
	}
	for _, s := range c.sets {
		if s.outside {
			on[s.index] = c.sound[s.index]
		}
	}
	if on != c.sound {
		c.sound, c.before = on, c.sound
	}
	for _, s := range c.sets {
		// Kubernetes may have brought a release to every pod without a go.
		if c.runs(on) && c.hasPod((*pod).alive) {
			s.give(on[s.index])
		}
		keep := []version{on[s.index], c.before[s.index]}
		for _, p := range s.pods() {
			keep = append(keep, p.version)
		}
		if s.deployed != nil {
			// Kubernetes scales an old ReplicaSet up if the live one goes.
			for _, r := range slices.Concat(s.replicaSets, s.seen[viewForPods].replicaSets) {
				keep = append(keep, version{templateIn(&r.Spec.Template.Spec), on[s.index].content})
			}
		}
		s.templates = where(s.templates, func(t template) bool {
			return slices.ContainsFunc(keep, func(v version) bool { return v.template == t })
		})
		s.contents = where(s.contents, func(c content) bool { return slices.ContainsFunc(keep, func(v version) bool { return v.content == c }) })
	}
}
