package turn

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

const (
	// staleListing is how long a coordinator may still call a worker active that has gone.
	staleListing = 5 * time.Second
	// identityPatience outlasts a request's time limit.
	identityPatience = 20 * time.Second
)

// disagreement says where Trino contradicts the labels that made a cluster of these sets, and gave them their roles.
// Only an answer counts against the labels. While one is on its way, the reason has the code CodeTurn.
func (p *Planner) disagreement(cluster *model.Cluster, every time.Duration) model.Reason {
	if no := twoInstances(cluster); !no.None() || !p.snap.IsTrino(cluster) {
		return no
	}
	r := p.roster(cluster, every, time.Time{})
	if r == nil {
		if waiting := p.noRoster(cluster, time.Time{}); waiting.Code == model.CodeTurn {
			return waiting
		}
	}
	no := p.twoClusters(cluster)
	// The pods of a set are nearly always alike, but an entry point may make a coordinator of the first.
	var last *model.Set
	for set, pod := range workerPods(cluster) {
		if set != last && pod.Ready && !pod.Terminating && !r.lists(pod) {
			last, no = set, firm(no, p.misplaced(set, pod, every))
		}
	}
	return no
}

// firm prefers what is known to what is awaited.
func firm(a, b model.Reason) model.Reason {
	if a.Code == model.CodeTurn && b.Code != model.CodeTurn {
		return b.Or(a)
	}
	return a.Or(b)
}

// known leaves out a reason that only waits for an answer.
func known(no model.Reason) model.Reason {
	if no.Code == model.CodeTurn {
		return model.Reason{}
	}
	return no
}

// twoInstances needs no Trino: Argo CD's tracking label overwrites the label of a set, and leaves that of its pods.
func twoInstances(cluster *model.Cluster) model.Reason {
	var first *model.Set
	for _, set := range cluster.Sets {
		switch instance := set.Template.Labels[model.LabelInstance]; {
		case set.Role != model.Coordinator || set.Replicas == 0 || instance == "" || set.Labels[model.LabelCluster] != "":
		case first == nil:
			first = set
		//guard:two-instances
		case first.Template.Labels[model.LabelInstance] != instance:
			return model.Because(model.CodeLabelsDisagree, "the labels of %s and %s make one cluster of them, %s, but their pods are of the instances %s and %s; give every set the label %s",
				first.Name, set.Name, cluster.Name, first.Template.Labels[model.LabelInstance], instance, model.LabelCluster)
		}
	}
	return model.Reason{}
}

// twoClusters finds two coordinators with no worker in common.
func (p *Planner) twoClusters(cluster *model.Cluster) model.Reason {
	var first coordinator
	var firsts []model.Node
	for _, c := range coordinators(cluster) {
		if c.pod == nil {
			continue
		}
		reading := p.snap.Readings.Coordinators[c.pod.UID].Workers
		shared := slices.ContainsFunc(reading.Value, func(node model.Node) bool {
			return slices.ContainsFunc(firsts, func(other model.Node) bool { return other.Host == node.Host })
		})
		switch {
		case !reading.Known(p.snap.Now):
		case first.pod == nil:
			first, firsts = c, reading.Value
		case c.set == first.set && (len(firsts) == 0 || len(reading.Value) == 0):
			// A spare coordinator has no workers.
		//guard:two-clusters
		case !shared:
			return model.Because(model.CodeLabelsDisagree, "the labels make one cluster, %s, of coordinators %s and %s, but they have no worker in common; give every set the label %s",
				cluster.Name, first.name, c.name, model.LabelCluster)
		}
	}
	return model.Reason{}
}

// misplaced finds out what a pod is that its labels call a worker, and that its cluster's coordinator does not list.
func (p *Planner) misplaced(set *model.Set, pod *model.Pod, every time.Duration) model.Reason {
	if pod.IP == "" || p.deaf() {
		return model.Reason{}
	}
	var no model.Reason
	// A worker seldom listens where coordinators do, so no answer is no sign of anything.
	switch identity := p.askCoordinator(coordinator{set, pod.Name, pod}, model.TopicIdentity, every, time.Time{}).Identity; {
	//guard:worker-is-coordinator
	case identity.Good() && identity.Value.Coordinator:
		return model.Because(model.CodeLabelsDisagree, "pod %s says that it is a coordinator, but the labels of %s make it a worker; give that set the label %s=%s",
			pod.Name, set.Name, model.LabelRole, model.Coordinator)
	case identity.At.IsZero() && !p.timers.Lasted(timer.Identifying.Of(pod.UID), identityPatience):
		no = model.Because(model.CodeTurn, "asking pod %s whether it is a worker", pod.Name)
	}
	for _, other := range p.snap.Clusters {
		if other == set.Cluster || !p.snap.Contacts(other) {
			continue
		}
		switch r := p.roster(other, every, time.Time{}); {
		case r == nil:
			if waiting := p.noRoster(other, time.Time{}); waiting.Code == model.CodeTurn {
				no = no.Or(waiting)
			}
		// Two namespaces may each have a pod of this name.
		//guard:worker-of-another
		case r.listed[pod.IP] || other.Namespace == set.Namespace && r.listed[pod.Name]:
			return p.listedAgain(other, pod.UID).Or(model.Because(model.CodeLabelsDisagree, "pod %s is a worker of cluster %s, but the labels of %s put it in cluster %s; give both the same label %s",
				pod.Name, other.Name, set.Name, set.Cluster.Name, model.LabelCluster))
		}
	}
	return no
}

// strangers says why a cluster's coordinator is not upgraded: it would lose the workers that nobody here restarts.
func (p *Planner) strangers(cluster *model.Cluster, every time.Duration) model.Reason {
	r := p.roster(cluster, every, time.Time{})
	//guard:strangers=true
	if r == nil || len(r.strangers) == 0 || p.snap.Now.Before(cluster.ExpediteUntil) {
		return model.Reason{}
	}
	return p.listedAgain(cluster, cluster.String()).Or(model.Because(model.CodeLabelsDisagree,
		"the coordinator of cluster %s has workers that are not among that cluster's pods in group %s, and a new version would lose them; give their set the labels %s and %s, or expedite the cluster",
		cluster.Name, p.snap.Group, model.LabelGroup, model.LabelCluster).With("%d, such as %.100s", len(r.strangers), r.strangers[0]))
}

// listedAgain waits for a list of workers that cannot be explained by a pod which has just gone.
func (p *Planner) listedAgain(cluster *model.Cluster, subject string) model.Reason {
	if p.timeless {
		return model.Reason{}
	}
	if end := p.timers.Since(timer.Unexplained.Of(subject)).Add(staleListing); p.timers.Reached(end) && p.roster(cluster, retry, end) != nil {
		return model.Reason{}
	}
	return model.Because(model.CodeTurn, "waiting for the coordinator of cluster %s to list its workers again", cluster.Name)
}

// upgrades reports a coordinator that would come back different.
func upgrades(cluster *model.Cluster) bool {
	return slices.ContainsFunc(coordinators(cluster), func(c coordinator) bool { return c.set.Outdated(c.pod) })
}

// mistaken says why a cluster must not take a turn as the labels describe it.
func (p *Planner) mistaken(cluster *model.Cluster, every time.Duration) model.Reason {
	no := firm(p.disagreement(cluster, every), p.misdirected(cluster, every))
	if upgrades(cluster) {
		no = firm(no, p.strangers(cluster, every))
	}
	return no
}

// checkLabels warns ahead of the first restart. It asks once, and again for as long as something is wrong.
func (p *Planner) checkLabels(cluster *model.Cluster) {
	checks := []func(*model.Cluster, time.Duration) model.Reason{p.disagreement}
	if p.snap.Contacts(cluster) {
		checks = append(checks, p.misdirected, p.strangers)
	}
	for _, check := range checks {
		if no := known(check(cluster, once)); !no.None() {
			p.warn(cluster, no)
			check(cluster, retry)
		}
	}
}
