package turn

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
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

// Run names the present run of a cluster's coordinator, or is "" while none is up.
func (p *Planner) Run(cluster *model.Cluster) string {
	c, ok := p.serving(cluster)
	if !ok {
		return ""
	}
	return c.pod.UID + "/" + strconv.Itoa(c.pod.Restarts)
}

// HadWorkers reports a cluster on which a statement would have run when it was last asked, however long ago.
func (p *Planner) HadWorkers(cluster *model.Cluster) bool {
	c, ok := p.serving(cluster)
	if !ok || cluster.Replicas(model.Worker) == 0 {
		return ok && !hasWorkerSets(cluster)
	}
	return slices.ContainsFunc(p.snap.Readings.Coordinators[c.pod.UID].Workers.Value, func(n model.Node) bool { return n.Active })
}

// Staffed reports a cluster that runs statements now, and whose coordinator has counted the workers that it is going to.
func (p *Planner) Staffed(cluster *model.Cluster) bool {
	if cluster.Replicas(model.Worker) == 0 {
		return p.HadWorkers(cluster)
	}
	r := p.roster(cluster, loosely, time.Time{})
	return r != nil && r.active > 0 && p.Registering(cluster).None()
}

// Compare is Examine for a check that needs the cluster's peers.
func (p *Planner) Compare(cluster *model.Cluster, topic model.Topic, exam model.Exam, every time.Duration, since time.Time) model.Reading[model.Finding] {
	peers, known := p.witnesses(cluster)
	if p.snap.Readings.Gateway.Err != "" && p.Serves(cluster) {
		// Without its peers, a check would blame the release for what fails everywhere.
		return model.Reading[model.Finding]{At: p.snap.Now, Err: p.gatewayUnknown().Text}
	} else if !known {
		return model.Reading[model.Finding]{}
	}
	for _, peer := range peers {
		// A rehearsal sends each side the other's texts.
		//guard:texts-stay-with-their-users
		if topic == model.TopicRehearsal && !p.sameUsers(cluster, peer.set.Cluster) {
			continue
		}
		exam.Peers = append(exam.Peers, p.question(peer, topic))
	}
	return p.Examine(cluster, topic, exam, every, since)
}

// sameUsers reports two clusters that are in the same routing groups, and in no other. trino-lb does not tell.
func (p *Planner) sameUsers(a, b *model.Cluster) bool {
	groups := func(cluster *model.Cluster) map[string]bool {
		all := map[string]bool{}
		for _, name := range cluster.Backends {
			all[p.backends[name].RoutingGroup] = true
		}
		return all
	}
	return maps.Equal(groups(a), groups(b)) && !groups(a)[""]
}

// Examine keeps a check of a cluster going, and returns what it has found at or after since. That is the zero Reading
// until there is an answer. With every at zero, it is asked again only after an error.
func (p *Planner) Examine(cluster *model.Cluster, topic model.Topic, exam model.Exam, every time.Duration, since time.Time) model.Reading[model.Finding] {
	c, ok := p.serving(cluster)
	if !ok {
		return model.Reading[model.Finding]{}
	}
	last, q := p.snap.Readings.Coordinators[c.pod.UID].Findings[topic], p.question(c, topic)
	switch q.Exam, q.NotBefore = &exam, since; {
	case last.Err != "":
		q.Every = min(cmp.Or(every, retry), retry)
	case every != once:
		// A long list of queries is downloaded less often.
		q.Every = max(every, 4*last.Took)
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
