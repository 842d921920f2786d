package turn

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// lead is what is known of whether a backend leads to a cluster's coordinator.
type lead struct {
	here, awaited bool
	// elsewhere is the evidence that it does not.
	elsewhere string
}

// misdirected says why switching a cluster's backends would not take that cluster out of service.
// While an answer is on its way, the reason has the code CodeTurn.
func (p *Planner) misdirected(cluster *model.Cluster, every time.Duration) (no model.Reason) {
	for _, name := range cluster.Backends {
		backend, listed := p.backends[name]
		if !listed {
			continue
		}
		own := p.leads(backend, cluster, every)
		rival, contested := p.snap.Claimed[name]
		contested = contested && !own.here
		for _, other := range p.snap.Clusters {
			if other != cluster && p.snap.Contacts(other) && slices.Contains(other.Backends, name) {
				if theirs := p.leads(backend, other, every); theirs.elsewhere == "" {
					rival, contested, own.awaited = other.Key, true, own.awaited || theirs.awaited
				}
			}
		}
		switch {
		//guard:wrong-backend
		case own.elsewhere != "":
			return model.Because(model.CodeWrongBackend, "backend %q does not lead to the coordinator of cluster %s: %s; name the right one in the annotation %s",
				name, cluster.Key, own.elsewhere, model.AnnotationBackend)
		case own.awaited:
			no = model.Because(model.CodeTurn, "checking that backend %q leads to cluster %s", name, cluster.Name)
		//guard:contested-backend
		case contested:
			return model.Because(model.CodeDuplicateBackend, "clusters %s and %s both claim backend %q; name each one's in the annotation %s", cluster.Key, rival, name, model.AnnotationBackend)
		}
	}
	return no
}

// leads goes by the backend's address where that is a pod's, then by who answers there, then by its name.
func (p *Planner) leads(backend model.Backend, cluster *model.Cluster, every time.Duration) lead {
	address, err := url.Parse(backend.ProxyTo)
	if err != nil || address.Hostname() == "" {
		return lead{}
	}
	host := address.Hostname()
	ip, err := netip.ParseAddr(host)
	if err == nil {
		bears := func(c *model.Cluster) bool {
			return slices.ContainsFunc(coordinators(c), func(c coordinator) bool { return c.pod != nil && c.pod.IP == ip.String() })
		}
		if bears(cluster) {
			return lead{here: true}
		}
		if i := slices.IndexFunc(p.snap.Clusters, bears); i >= 0 {
			return lead{elsewhere: "its address is that of the coordinator of " + p.snap.Clusters[i].String()}
		}
	} else if !strings.Contains(host, ".") && host != "localhost" {
		// A bare name means a Service beside the gateway. From here it could reach another.
		return lead{}
	}
	if answer := p.answersAt(backend.ProxyTo, cluster, every); answer != (lead{}) {
		return answer
	}
	return p.byServiceName(host, cluster)
}

// answersAt compares what the server at an address says of itself with what the cluster's coordinators do.
func (p *Planner) answersAt(address string, cluster *model.Cluster, every time.Duration) (result lead) {
	if p.deaf() {
		return lead{}
	}
	unanswered := false
	for _, c := range coordinators(cluster) {
		if c.pod == nil || c.pod.IP == "" || c.pod.Terminating {
			unanswered = true
			continue
		}
		// A restart, even of the container alone, makes another server of it.
		since := p.since(timer.SameServer.Of(c.pod.UID, c.pod.Since.UTC().String()))
		p.ask(model.Question{Topic: model.TopicIdentity, UID: address, URL: address, Trino: p.snap.RulesOf(cluster.Key).Trino, Every: every, NotBefore: since})
		theirs, ours := p.snap.Readings.Coordinators[address].Identity, p.askCoordinator(c, model.TopicIdentity, every, since).Identity
		switch {
		case awaits(p, theirs, since) || awaits(p, ours, since):
			result.awaited = true
		case theirs.Err != "" || ours.Err != "":
			unanswered = true
		default:
			if result.elsewhere = difference(ours.Value, theirs.Value); result.elsewhere == "" {
				return lead{here: true}
			}
		}
	}
	if unanswered || result.awaited {
		result.elsewhere = ""
	}
	return result
}

// difference tells two servers apart. An id alone does not: many configs give every coordinator the same.
func difference(ours, theirs model.Identity) string {
	switch {
	case !theirs.Coordinator:
		return "a worker answers at its address"
	case ours.NodeID != theirs.NodeID && ours.NodeID != "" && theirs.NodeID != "":
		return "the server at its address has another node id"
	case ours.Environment != theirs.Environment:
		return "the server at its address has another environment"
	case ours.Version != theirs.Version:
		return "the server at its address has another version"
	case !ours.Started.IsZero() && !theirs.Started.IsZero() && ours.Started.Sub(theirs.Started).Abs() > ours.Slack+theirs.Slack:
		return "the server at its address started at another time"
	}
	return ""
}

// byServiceName reads the namespace out of SERVICE.NAMESPACE.svc. A proxy there could still forward to the cluster,
// so whoever names the backend in the annotation is believed.
func (p *Planner) byServiceName(host string, cluster *model.Cluster) lead {
	labels := strings.Split(host, ".")
	at := slices.Index(labels, "svc") - 1
	if len(labels) == 2 && slices.ContainsFunc(p.snap.Clusters, func(c *model.Cluster) bool { return c.Namespace == labels[1] }) {
		at = 1
	}
	switch {
	case at < 1:
		return lead{}
	case labels[at] == cluster.Namespace:
		return lead{here: true}
	case slices.ContainsFunc(cluster.Sets, func(set *model.Set) bool { return set.Annotations[model.AnnotationBackend] != "" }):
		return lead{}
	}
	return lead{elsewhere: "its address is in namespace " + labels[at]}
}
