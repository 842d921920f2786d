package exam

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// How unlikely a symptom must be by chance. The question is asked again every few seconds, so these are small.
const (
	clearly = 1e-4
	// beyondPeers is for the peers alone, whose queries also show what has gone wrong everywhere since.
	beyondPeers = 2e-3
	// beyondOneUser is for what is left without any one user.
	beyondOneUser = 1e-3
	// perhaps is enough to watch a little longer.
	perhaps = 1e-2
)

const (
	// recently is how long ago a cluster may have had its last user, and still get a canary that nobody has asked for.
	recently = time.Hour
	// maxOvertime bounds the time that a canary goes on in doubt. A cold cluster is slow for a while.
	maxOvertime = 5 * time.Minute
	// A query hangs once it has taken hangTime, and hangFactor times what makes it slow.
	hangTime   = time.Minute
	hangFactor = 3
	// minFailures is the fewest for which the peers are read before the canary's end.
	minFailures = 3
	// allTraffic is the share of the usual queries from which one account stands for all users.
	allTraffic = 0.9
)

// evidence is what a canary is judged by.
type evidence struct {
	settings *config.Canary
	// own is since the restart, peers since its first query, and before from the sample.
	own, peers, before runs
	// total stands in for a sample that was lost with its leader.
	total model.Tally
	// over means that the canary's time is up, and late that its overtime is too.
	over, late bool
}

func (e *Examiner) canary(ctx context.Context, s Subject) (_ model.Finding, err error) {
	now, settings := time.Now(), s.Settings.Canary
	ev := evidence{settings: settings, before: e.recall(s).runs, total: s.Before.Queries}
	if !s.Until.IsZero() {
		ev.over, ev.late = !now.Before(s.Until), !now.Before(s.Until.Add(min(settings.For, maxOvertime)))
	}
	if ev.own, err = readRuns(ctx, s.Own, s.Since); err != nil {
		return model.Finding{}, err
	}
	if len(ev.own) == 0 {
		if settings.Implied && !s.Before.Users && !peersHaveUsers(ctx, s, now) {
			return model.Finding{Outcome: model.Unable, Moot: true, Note: "it has had no user in the last hour"}, nil
		}
		return ev.judge(), nil
	}
	// A healthy canary costs its peers one download.
	waiting := slices.ContainsFunc(ev.own, func(r run) bool { return r.ending != succeeded && r.took > ev.hangTime() })
	var unread error
	if ev.over || waiting || ev.own.tally(fails).Failed >= minFailures {
		for _, peer := range s.Others {
			theirs, err := readRuns(ctx, peer, ev.own.first())
			if unread = cmp.Or(unread, err); err == nil {
				ev.peers = append(ev.peers, theirs...)
			}
		}
	}
	found := ev.judge()
	if unread != nil {
		found.Note += "; a peer could not be read"
	}
	return found, ctx.Err()
}

// peersHaveUsers takes one that cannot be read for one that has.
func peersHaveUsers(ctx context.Context, s Subject, now time.Time) bool {
	return slices.ContainsFunc(s.Others, func(peer Coordinator) bool {
		theirs, err := readRuns(ctx, peer, now.Add(-recently))
		return err != nil || len(theirs) > 0
	})
}

func (ev evidence) hangTime() time.Duration { return min(hangTime, ev.settings.For/2) }

// symptom is one way in which queries go wrong.
type symptom struct {
	measure
	// verb says what such queries did.
	verb string
	// blocks means that users who meet it send no more queries, so that few will ever show it on either side.
	blocks bool
}

func (ev evidence) judge() model.Finding {
	ended := ev.own.tally(fails)
	counted := fmt.Sprintf("%d of %d queries failed", ended.Failed, ended.Queries)
	found := ev.examine(symptom{measure: fails, verb: "failed"})
	if factor := ev.settings.MaxSlowdown; factor > 0 {
		pace := paceOf(slices.Concat(ev.before, ev.peers))
		found = graver(found, ev.examine(symptom{measure: pace.slower(hangFactor*factor, ev.hangTime()), verb: "hung", blocks: true}))
		if ev.over && len(ev.own) > 0 {
			slow := ev.laterHalf().examine(symptom{measure: pace.slower(factor, 0), verb: fmt.Sprintf("took over %g times as long as they should", factor)})
			//guard:cold-is-not-slow
			if slow.Outcome == model.Failed && !ev.late {
				slow.Outcome = model.Pending
			}
			found = graver(found, slow)
		}
	}
	switch usual := max(ev.total.Queries, len(ev.before)) + len(ev.peers); {
	case found.Outcome == model.Failed, found.Outcome == model.Pending && !ev.late:
		return found
	case ended.Queries < ev.settings.MinQueries:
		return finding(model.Unable, "%s, and it takes %d to judge", counted, ev.settings.MinQueries)
	//guard:failures-need-a-yardstick
	case usual < ev.settings.MinQueries && share(ended) > ev.tolerated():
		return finding(model.Unable, "%s, with too few others to compare them with", counted)
	}
	return finding(model.Passed, "%s", counted)
}

func graver(a, b model.Finding) model.Finding {
	if order := []model.Outcome{model.Passed, model.Pending, model.Failed}; slices.Index(order, b.Outcome) > slices.Index(order, a.Outcome) {
		return b
	}
	return a
}

// laterHalf leaves out the time in which the cluster warmed up.
func (ev evidence) laterHalf() evidence {
	first, last := ev.own.first(), slices.MaxFunc(ev.own, func(a, b run) int { return a.sent.Compare(b.sent) }).sent
	middle := first.Add(last.Sub(first) / 2)
	ev.own, ev.peers = ev.own.since(middle), ev.peers.since(middle)
	return ev
}

func (ev evidence) tolerated() float64 { return float64(ev.settings.MaxMoreFailures) / 100 }

// examine fails a release for one symptom, or leaves it pending while there is a doubt.
func (ev evidence) examine(s symptom) model.Finding {
	usual := slices.Concat(ev.before, ev.peers)
	if len(usual) == 0 {
		ev.own, usual = ev.againstTotal()
	}
	all := compare(ev.own, usual, s.measure)
	if all.excess <= ev.tolerated() || all.chance > perhaps {
		return model.Finding{Outcome: model.Passed}
	}
	own := ev.own.tally(s.measure)
	found := finding(model.Pending, "%d of %d queries %s, where %.0f%% is usual", own.Failed, own.Queries, s.verb, 100*share(usual.tally(s.measure)))
	if all.chance > clearly || ev.peersMayFollow(s) {
		return found
	}
	suspects := ev.suspects(s, usual)
	if slices.ContainsFunc(suspects, func(r run) bool { return ev.isOneUser(s, usual, r.user) }) {
		return found
	}
	found.Outcome, found.Note = model.Failed, found.Note+"; see query "+suspects[0].id
	if name := suspects[0].errorName; name != "" {
		found.Note += fmt.Sprintf(", with %.60s", name)
	}
	return found
}

// suspects returns a query with the symptom for each of the few users who have the most such, beyond their usual share.
func (ev evidence) suspects(s symptom, usual runs) runs {
	const few = 3
	example, own, before := map[string]run{}, map[string]model.Tally{}, map[string]model.Tally{}
	for side, tallies := range []map[string]model.Tally{own, before} {
		for _, r := range []runs{ev.own, usual}[side] {
			t := tallies[r.user]
			if counts, has := s.measure(r); counts {
				if count(&t, has); has && side == 0 {
					example[r.user] = r
				}
			}
			tallies[r.user] = t
		}
	}
	excess := func(r run) float64 {
		return float64(own[r.user].Failed) - float64(own[r.user].Queries)*share(before[r.user])
	}
	all := slices.SortedFunc(maps.Values(example), func(a, b run) int { return cmp.Or(cmp.Compare(excess(b), excess(a)), cmp.Compare(a.user, b.user)) })
	return all[:min(len(all), few)]
}

// againstTotal takes all queries for one shape, since the total tells none apart.
func (ev evidence) againstTotal() (own, usual runs) {
	own = slices.Clone(ev.own)
	for i := range own {
		own[i].shape = 0
	}
	for i := range min(ev.total.Queries, maxRuns) {
		if usual = append(usual, run{ending: succeeded}); i < ev.total.Failed {
			usual[i].ending = failed
		}
	}
	return own, usual
}

// peersMayFollow reports a symptom that the peers have too, or have yet to be seen without. A table may have been dropped.
func (ev evidence) peersMayFollow(s symptom) bool {
	theirs := ev.peers.tally(s.measure)
	// Peers that get few queries would never settle it.
	if s.blocks && theirs.Failed == 0 || 4*theirs.Queries < ev.own.tally(s.measure).Queries {
		return false
	}
	//guard:canary-fails-elsewhere
	return compare(ev.own, ev.peers, s.measure).chance > beyondPeers
}

// isOneUser reports a symptom that may be all this user's doing.
func (ev evidence) isOneUser(s symptom, usual runs, user string) bool {
	theirs, others := func(r run) bool { return r.user == user }, func(r run) bool { return r.user != user }
	// A retry loop since the restart must not make its user all the traffic.
	traffic := ev.before
	if len(traffic) == 0 {
		traffic = slices.Concat(ev.own, ev.peers).where(func(r run) bool { return r.ending == succeeded || others(r) })
	}
	if float64(len(traffic.where(theirs))) >= allTraffic*float64(len(traffic)) {
		return false
	}
	// Whatever a user does, the same queries should fare alike on a peer at the same time.
	if weigh(sameShapes(byShape(ev.own.where(theirs), ev.peers, s.measure))).chance <= clearly {
		return false
	}
	limit := beyondOneUser
	if s.blocks {
		limit = 10 * perhaps
	}
	//guard:one-user-refuses-nothing
	return compare(ev.own.where(others), usual.where(others), s.measure).chance > limit
}
