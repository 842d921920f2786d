// Package notify tells people of rollouts, once each. Nothing is decided from it.
package notify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// These bound a notice.
const (
	maxClusters = 20
	maxText     = 1000
)

// Notice is one message. Its JSON is what a receiver gets, and a stored format.
type Notice struct {
	ID       string       `json:"id"`
	Event    config.Event `json:"event"`
	Time     time.Time    `json:"time"`
	Group    string       `json:"group"`
	Clusters []model.Key  `json:"clusters,omitempty"`
	Text     string       `json:"text"`
	// Next is the thing to do about it.
	Next string `json:"next,omitempty"`
}

// sighting is what one pass shows of a group.
type sighting struct {
	group, namespace string
	// ledger is the version of the group's ledger.
	ledger string
	now    time.Time
	// rolling is the clusters that are being restarted, and pending those that have not finished.
	rolling, pending []model.Key
	// stored has only the clusters' states.
	stored model.Ledger
	// standing has a key for each state that is told once, for as long as it lasts. Its notice is nil while that is not due.
	standing map[string]*Notice
}

// same leaves out the time and the words.
func (s sighting) same(other sighting) bool {
	return slices.Equal(s.rolling, other.rolling) && slices.Equal(s.pending, other.pending) &&
		maps.EqualFunc(s.standing, other.standing, func(a, b *Notice) bool { return (a == nil) == (b == nil) })
}

// see goes by the stored ledger, since the plan's may never be stored.
func see(p *plan.Plan, namespace string) sighting {
	snap := p.Snapshot
	s := sighting{group: snap.Group, namespace: namespace, ledger: snap.LedgerVersion, now: snap.Now.UTC().Truncate(time.Second), stored: model.Ledger{Clusters: snap.Ledger.Clusters}, standing: map[string]*Notice{}}
	stages := map[int][]*plan.Cluster{}
	for _, c := range p.Clusters {
		turn := snap.Ledger.Turn(c.Key)
		rolling := snap.Ledger.Rolling(c.Key) || turn != nil && turn.Cause == model.CauseRollout
		if rolling {
			s.rolling = append(s.rolling, c.Key)
		}
		if rolling || promotion.Unproven(&snap.Ledger, c.Cluster) != "" {
			s.pending = append(s.pending, c.Key)
		}
		stage := snap.Rules.StageOf(c.Namespace, c.Name)
		stages[stage] = append(stages[stage], c)
		s.seeTrouble(p, c)
	}
	for stage, clusters := range stages {
		s.seeApproval(p, stage, clusters)
	}
	return s
}

// daemonItself stands in the place of a group for what is about none.
const daemonItself = ""

// seeConfig tells of a rejected config file, since the sync that brought it looks healthy.
func seeConfig(inForce *config.Config, rejected error, now time.Time) sighting {
	s := sighting{group: daemonItself, now: now.UTC().Truncate(time.Second), standing: map[string]*Notice{}}
	if rejected != nil {
		key := fmt.Sprintf("config %x", sha256.Sum256([]byte(rejected.Error())))
		s.standing[key] = s.notice(key, config.EventConfigRejected, nil, "The config file of trino-rollout is rejected, and %s stays in force: %v.", inForce.Hash, rejected)
		s.standing[key].Next = reasons.Advice(model.CodeConfigRejected)
	}
	return s
}

func (s *sighting) seeTrouble(p *plan.Plan, c *plan.Cluster) {
	snap, own := p.Snapshot, []model.Key{c.Key}
	tell := func(key string, event config.Event, reason model.Reason, format string, args ...any) {
		s.standing[key] = s.notice(key, event, own, "Cluster %s of group %s "+format, append([]any{c.Name, s.group}, args...)...)
		s.standing[key].Next = status.Next(p, c, reason, s.namespace)
	}
	refusal, state := snap.Ledger.Refusal(c.Key), snap.Ledger.Cluster(c.Key)
	// A cluster that is set aside for its bad release is told of once. An undo or a fix that stalls is news.
	if stall := snap.Ledger.Stall(c.Key); stall != nil && (refusal == nil || state != nil && state.Attempt.UnderWay() && stall.Attempt.Equal(state.Attempt.Begun)) {
		why := fmt.Sprintf("its turn is stuck at step %s: %s", stall.Step, c.Reason)
		if len(stall.Pods) > 0 {
			why = c.Crashing.Or(model.Because(model.CodeStalled, "pod %s has not come up", snap.PodName(model.Key{Namespace: c.Namespace, Name: stall.Pods[0]}))).String()
		}
		tell(fmt.Sprint("stalled ", c.Key, " ", stall.Since.Unix()), config.EventStalled, model.Reason{Code: model.CodeStalled, Pod: cmp.Or(c.Crashing.Pod, c.Reason.Pod)}, "has stalled: %s.", why)
	}
	if refusal == nil || state == nil {
		return
	}
	about, next, goesBack := fmt.Sprint(c.Key, " ", refusal.Release.ID), model.Reason{Code: model.CodeBadRelease}, ""
	if state.Attempt.Back != nil {
		next.Code, goesBack = model.CodeUndone, " It goes back to its last good release by itself."
	}
	tell("bad "+about, config.EventBadRelease, next, "has a bad release%s: %s.%s%s", brings(refusal.Release), refusal.Why, s.checks(own), goesBack)
	if s.standing["undone "+about] = nil; state.Attempt.State == model.StateUndone {
		tell("undone "+about, config.EventUndone, next, "runs its last good release: the bad one%s is undone.", brings(refusal.Release))
	}
}

// brings says in brackets what a release changes.
func brings(r model.Release) string {
	if changes := release.Describe(r); len(changes) > 0 {
		return " (" + strings.Join(changes, ", ") + ")"
	}
	return ""
}

// seeApproval asks once for a stage's releases, when approval is all that they lack.
func (s *sighting) seeApproval(p *plan.Plan, stage int, clusters []*plan.Cluster) {
	snap := p.Snapshot
	slices.SortFunc(clusters, func(a, b *plan.Cluster) int { return a.Compare(b.Key) })
	var keys []model.Key
	codes := map[model.Code]bool{}
	for _, c := range clusters {
		if promotion.Unapproved(snap, c.Cluster) && slices.Contains(s.pending, c.Key) {
			keys, codes[c.Reason.Code] = append(keys, c.Key), true
		}
	}
	if len(keys) == 0 {
		return
	}
	// An approval reaches the clusters one by one, so those that have it still count in what is told once.
	releases := sha256.New()
	for _, c := range clusters {
		_, _ = fmt.Fprintln(releases, c.Key, c.ReleaseID())
	}
	key := fmt.Sprintf("approval %x", releases.Sum(nil)[:8])
	if s.standing[key] = nil; codes[model.CodeApproval] && !codes[model.CodeSettling] && !codes[model.CodeSync] {
		s.standing[key] = s.notice(key, config.EventApproval, keys, "Stage %d of group %s needs approval: %s.%s", stage+1, s.group, names(keys), s.changes(keys))
		first := clusters[slices.IndexFunc(clusters, func(c *plan.Cluster) bool { return c.Reason.Code == model.CodeApproval })]
		s.standing[key].Next = status.Next(p, first, first.Reason, s.namespace)
	}
}

func (s *sighting) notice(key string, event config.Event, clusters []model.Key, format string, args ...any) *Notice {
	id := sha256.Sum256(fmt.Append(nil, s.group, " ", key, " ", s.now.Unix()))
	return &Notice{
		ID: fmt.Sprintf("%x", id[:8]), Event: event, Time: s.now, Group: s.group, Clusters: clusters[:min(len(clusters), maxClusters)],
		Text: render.Plain(fmt.Sprintf("%.*s", maxText, fmt.Sprintf(format, args...))),
	}
}

// checks says which checks the clusters' releases have passed, and which could not run and why.
func (s *sighting) checks(clusters []model.Key) string {
	return s.alike(clusters, "Checks", func(state *model.ClusterState) string { return state.Summary() })
}

// changes says what those releases bring.
func (s *sighting) changes(clusters []model.Key) string {
	return s.alike(clusters, "Change", func(state *model.ClusterState) string { return strings.Join(release.Describe(state.Latest()), ", ") })
}

// alike has one sentence for the clusters of which the same can be said.
func (s *sighting) alike(clusters []model.Key, label string, say func(*model.ClusterState) string) string {
	var text strings.Builder
	for _, alike := range render.Gather(clusters, func(cluster model.Key) string { return say(cmp.Or(s.stored.Cluster(cluster), &model.ClusterState{})) }) {
		where := ""
		if len(alike.Items) < len(clusters) {
			where = " on " + names(alike.Items)
		}
		fmt.Fprintf(&text, " %s%s: %s.", label, where, alike.Sentence)
	}
	return text.String()
}

func names(clusters []model.Key) string {
	var all []string
	for _, key := range clusters[:min(len(clusters), maxClusters)] {
		all = append(all, key.Name)
	}
	if more := len(clusters) - len(all); more > 0 {
		all = append(all, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(all, ", ")
}
