package exam

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

const (
	// minFailures is the fewest that can refuse a release.
	minFailures = 3
	// deviations is how sure "clearly higher" is. It is high because the question is asked again every few seconds.
	deviations = 3.5
	// peersCatchUp is the time that peers get to meet a user's error too, as they do when a table has been dropped.
	peersCatchUp = 10 * time.Second
	userError    = "USER_ERROR"
)

// outcome is how the queries of one shape have ended on one cluster, or on several.
type outcome struct {
	succeeded, failed int
	// lastSuccess is when the latest that succeeded was sent.
	lastSuccess time.Time
	// first is the earliest that failed, without its text.
	first trino.Query
}

type outcomes map[shape]outcome

func (all outcomes) add(q trino.Query) shape {
	id := shapeOf(q)
	o := all[id]
	switch {
	case succeeded(q):
		if o.succeeded++; q.Created.After(o.lastSuccess) {
			o.lastSuccess = q.Created
		}
	case failed(q):
		if o.failed++; o.failed == 1 || q.Ended.Before(o.first.Ended) {
			o.first, o.first.Text = q, ""
		}
	default:
		return id
	}
	all[id] = o
	return id
}

// tally counts a shape that keeps failing once, so that a retry loop raises no cluster's share.
func (all outcomes) tally() (t model.Tally) {
	for _, o := range all {
		t.Failed += min(o.failed, 1)
		t.Queries += o.succeeded + min(o.failed, 1)
	}
	return t
}

// sound has each shape, and is true for those that never failed.
func (all outcomes) sound() map[shape]bool {
	sound := make(map[shape]bool, len(all))
	for id, o := range all {
		sound[id] = o.failed == 0
	}
	return sound
}

func (all outcomes) read(ctx context.Context, from Coordinator, since time.Time) error {
	return from.History(ctx, func(q trino.Query) {
		if !q.Created.Before(since) {
			all.add(q)
		}
	})
}

// evidence is what a canary is judged by.
type evidence struct {
	own outcomes
	// peers is nil where there is none.
	peers  outcomes
	before map[shape]bool
	now    time.Time
}

func (e *Examiner) canary(ctx context.Context, s Subject) (model.Finding, error) {
	ev := evidence{own: outcomes{}, before: e.recall(s).sound, now: time.Now()}
	if err := ev.own.read(ctx, s.Own, s.Since); err != nil {
		return model.Finding{}, err
	}
	failures := 0
	for _, o := range ev.own {
		failures += o.failed
	}
	// A healthy canary costs its peers no download.
	if failures >= minFailures && len(s.Others) > 0 {
		ev.peers = outcomes{}
		for _, peer := range s.Others {
			if err := ev.peers.read(ctx, peer, s.Since); err != nil {
				return model.Finding{}, fmt.Errorf("a peer cannot be asked: %w", err)
			}
		}
	}
	return ev.judge(s.Settings.Canary, s.Before), nil
}

// proven reports a shape that is known to work: on a peer since it failed here, or with no peer, here before the release.
func (ev evidence) proven(id shape) bool {
	if ev.peers == nil {
		return ev.before[id]
	}
	return ev.peers[id].lastSuccess.After(ev.own[id].first.Ended)
}

// count returns the cluster's tally, and the failure that weighs most.
func (ev evidence) count() (t model.Tally, example trino.Query) {
	heaviest, mistakes := 0, map[string]int{}
	for id, o := range ev.own {
		t.Queries += o.succeeded
		weight := 1
		switch sound, ran := ev.before[id]; {
		//guard:canary-fails-elsewhere
		case o.failed == 0, ev.peers[id].failed > 0:
			continue
		case ev.proven(id) && (sound || !ran || o.succeeded == 0):
			weight = o.failed
		case ran && !sound:
			continue
		case o.first.ErrorType != userError:
		case ev.peers != nil && ev.now.Sub(o.first.Ended) < peersCatchUp:
			continue
		default:
			mistakes[o.first.User]++
		}
		if t.Failed += weight; weight > heaviest || weight == heaviest && o.first.ID < example.ID {
			heaviest, example = weight, o.first
		}
	}
	// One person who keeps getting a query wrong, each time in another way, counts for little beside the others.
	most := 0
	for _, n := range mistakes {
		most = max(most, n)
	}
	t.Failed -= max(0, most-max(minFailures-1, t.Failed-most))
	t.Queries += t.Failed
	return t, example
}

func (ev evidence) judge(settings *config.Canary, before model.Tally) model.Finding {
	own, example := ev.count()
	counted := fmt.Sprintf("%d of %d queries failed", own.Failed, own.Queries)
	if own.Queries < settings.MinQueries {
		return model.Finding{Tally: own, Blind: true, Note: fmt.Sprintf("%s, and it takes %d to judge", counted, settings.MinQueries)}
	}
	usual, higher := clearlyHigher(settings, own, before, ev.peers.tally())
	if !higher {
		return model.Finding{Tally: own, Note: counted}
	}
	return model.Finding{Tally: own, Bad: fmt.Sprintf("%s, where %.0f%% is usual; query %s failed with %.60s", counted, 100*usual, example.ID, cmp.Or(example.ErrorName, "UNKNOWN"))}
}

// clearlyHigher compares a tally with others, and returns the highest share among those.
func clearlyHigher(settings *config.Canary, own model.Tally, others ...model.Tally) (usual float64, _ bool) {
	var all model.Tally
	for _, t := range others {
		all.Queries, all.Failed = all.Queries+t.Queries, all.Failed+t.Failed
		// A handful of queries, one of them broken, is no measure for anything.
		if t.Queries >= settings.MinQueries {
			usual = max(usual, share(t))
		}
	}
	// The others may have been lucky, as the cluster may have been unlucky.
	expected := usual
	if all.Queries >= max(1, settings.MinQueries) {
		expected = max(usual, unlucky(all))
	}
	return usual, own.Failed >= minFailures && share(own) > usual+float64(settings.MaxMoreFailures)/100 && excess(own, expected) >= deviations
}

func share(t model.Tally) float64 { return float64(t.Failed) / float64(max(1, t.Queries)) }

// unlucky returns the true share of failures that is one standard deviation above a tally's: Wilson's upper bound.
func unlucky(t model.Tally) float64 {
	n, p := float64(t.Queries), share(t)
	return (p + 1/(2*n) + math.Sqrt(p*(1-p)/n+1/(4*n*n))) / (1 + 1/n)
}

// excess says by how many standard deviations a tally is above a true share of failures. It goes by the ratio of
// likelihoods, since the normal curve makes too much of a few failures among few queries.
func excess(t model.Tally, expected float64) float64 {
	if share(t) <= expected {
		return 0
	}
	ratio := float64(t.Failed) * math.Log(share(t)/expected)
	if t.Failed < t.Queries {
		ratio += float64(t.Queries-t.Failed) * math.Log((1-share(t))/(1-expected))
	}
	return math.Sqrt(2 * ratio)
}
