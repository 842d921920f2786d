package turn

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

// maxPeers bounds the clusters that a check compares with.
const maxPeers = 3

// serving returns a coordinator of the cluster that is up.
func (p *Planner) serving(cluster *model.Cluster) (coordinator, bool) {
	all := coordinators(cluster)
	if i := slices.IndexFunc(all, func(c coordinator) bool { return c.set.Up(c.pod, p.snap.Now) && c.pod.IP != "" }); i >= 0 {
		return all[i], true
	}
	return coordinator{}, false
}

// Serves reports a cluster with a coordinator that can be asked.
func (p *Planner) Serves(cluster *model.Cluster) bool {
	_, ok := p.serving(cluster)
	return ok
}

// witnesses lists coordinators of routed clusters that serve the same users, and reports whether the gateway has told.
// Where somebody has accepted a release that a check refused, its clusters show what is now to be expected.
func (p *Planner) witnesses(cluster *model.Cluster) (_ []coordinator, known bool) {
	if !p.hasGateway() {
		return nil, true
	}
	var all, accepted []coordinator
	for _, name := range cluster.Backends {
		for _, backend := range p.peers(cluster, p.backends[name]) {
			peer := p.owners[backend.Name]
			if peer == nil || !backend.Routed {
				continue
			}
			state := p.snap.Ledger.Cluster(peer.Key)
			if c, ok := p.serving(peer); ok && !suspect(state) && !slices.Contains(all, c) {
				if all = append(all, c); state != nil && state.Waived() {
					accepted = append(accepted, c)
				}
			}
		}
	}
	if len(accepted) > 0 {
		all = accepted
	}
	return all[:min(len(all), maxPeers)], p.askGateway(closely, time.Time{}).Known(p.snap.Now)
}

// suspect reports a cluster that shows nothing about another's release, since it runs one that it is to leave.
func suspect(state *model.ClusterState) bool {
	return state != nil && (state.Attempt.State == model.StateRefused || state.Attempt.State == model.StateRolling && state.Attempt.Back != nil)
}

// Examine keeps a check of a cluster's release going, and returns what it has found at or after since.
// That is the zero Reading until there is an answer.
func (p *Planner) Examine(cluster *model.Cluster, topic model.Topic, exam model.Exam, every time.Duration, since time.Time) model.Reading[model.Finding] {
	c, ok := p.serving(cluster)
	peers, known := p.witnesses(cluster)
	if err := p.snap.Readings.Gateway.Err; ok && err != "" {
		// Without its peers, a check would blame the release for what fails everywhere.
		return model.Reading[model.Finding]{At: p.snap.Now, Err: p.gatewayUnknown().Text}
	} else if !ok || !known {
		return model.Reading[model.Finding]{}
	}
	for _, peer := range peers {
		exam.Peers = append(exam.Peers, p.question(peer, topic))
	}
	findings := p.snap.Readings.Coordinators[c.pod.UID].Findings
	last, q := *findings.Of(topic), p.question(c, topic)
	// A long list of queries is downloaded less often.
	if q.Exam, q.NotBefore, q.Every = &exam, since, max(every, 4*last.Took); last.Err != "" {
		q.Every = min(every, retry)
	}
	if p.ask(q); last.At.Before(since) {
		return model.Reading[model.Finding]{}
	}
	return last
}

// Verify says why a cluster in its turn has not passed the verify step.
func (p *Planner) Verify(fleet *safety.Fleet, cluster *model.Cluster) model.Reason {
	return p.verify(fleet, cluster, false)
}

// Unlisted says why a cluster's coordinator has not listed its workers.
func (p *Planner) Unlisted(cluster *model.Cluster) model.Reason {
	if cluster.Replicas(model.Worker) == 0 || p.roster(cluster, loosely, time.Time{}) != nil {
		return model.Reason{}
	}
	return p.noRoster(cluster, time.Time{})
}

// Probe says why a cluster has not passed the probe at or after since. standing goes between its name and the failure.
func (p *Planner) Probe(cluster *model.Cluster, since time.Time, standing string) model.Reason {
	for _, c := range coordinators(cluster) {
		switch probe := p.askCoordinator(c, model.TopicProbe, 2*closely, since).Probe; {
		case probe.At.Before(since):
			return model.Because(model.CodeVerifying, "running the probe on coordinator %s", c.name)
		case probe.Err != "":
			return model.Because(model.CodeProbeFailed, "cluster %s %s the probe fails on %s: %s", cluster.Name, standing, c.name, probe.Err)
		}
	}
	return model.Reason{}
}

// FailsAlone reports that the probe, which fails on the cluster, has passed on a peer since then, or that it has none.
// A coordinator that cannot be reached at all may only be cut off.
func (p *Planner) FailsAlone(cluster *model.Cluster, since time.Time) bool {
	reached := true
	for _, c := range coordinators(cluster) {
		reached = after(p, p.askCoordinator(c, model.TopicStarted, 2*closely, since).Started, since) && reached
	}
	peers, known := p.witnesses(cluster)
	alone := known && len(peers) == 0
	for _, peer := range peers {
		probe := p.askCoordinator(peer, model.TopicProbe, retry, since).Probe
		alone = alone || probe.Good() && !probe.At.Before(since)
	}
	//guard:silence-is-no-verdict
	if !reached {
		return false
	}
	return alone
}
