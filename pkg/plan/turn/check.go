package turn

import (
	"cmp"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// idleProbe is the time between two probes of a cluster at rest. A password can be revoked without any rollout.
const idleProbe = 2 * time.Minute

// Check finds the mistakes that would stop a turn, before the first one. Once all has passed, it only runs the probe now and then.
func (p *Planner) Check(ledger *model.Ledger) {
	for _, cluster := range p.snap.Clusters {
		inTurn := ledger.Turn(cluster.Key) != nil
		if !inTurn && !slices.ContainsFunc(coordinators(cluster), func(c coordinator) bool { return !c.set.Up(c.pod, p.snap.Now) }) {
			p.checkLabels(cluster)
		}
		if !p.snap.Contacts(cluster) {
			continue
		}
		p.rememberOverwrites(cluster, inTurn)
		p.checkBackends(cluster, inTurn)
		p.checkMetrics(cluster)
		for _, set := range cluster.Sets {
			if unsound := HookWarning(ledger, set); !unsound.None() {
				p.Warnings = append(p.Warnings, model.Warning{Set: set, Reason: unsound})
			}
		}
		for _, c := range coordinators(cluster) {
			if !inTurn && c.set.Up(c.pod, p.snap.Now) {
				p.checkCoordinator(cluster, c)
			}
		}
	}
}

func (p *Planner) checkCoordinator(cluster *model.Cluster, c coordinator) {
	// passes asks once, and again for as long as the answer is wrong.
	passes := func(topic model.Topic, code model.Code, what, err string, good bool) bool {
		every := time.Duration(once)
		if err != "" {
			every = retry
			p.warn(cluster, model.Because(code, "%s coordinator %s: %s", what, c.name, err))
		} else if !good {
			every = 2 * closely
		}
		p.askCoordinator(c, topic, every, time.Time{})
		return good
	}
	report := p.snap.Readings.Coordinators[c.pod.UID]
	if !passes(model.TopicStarted, model.CodeTrinoUnknown, "cannot reach", report.Started.Err, report.Started.Good() && report.Started.Value) {
		return
	}
	passes(model.TopicQueries, model.CodeTrinoUnknown, "cannot see the queries of", report.Queries.Err, report.Queries.Good())
	// Without an active worker the probe would only queue.
	active := p.HadWorkers(cluster)
	if cluster.Replicas(model.Worker) > 0 {
		passes(model.TopicWorkers, model.CodeTrinoUnknown, "cannot list the workers of", report.Workers.Err, active)
	}
	if !active {
		if cluster.Replicas(model.Worker) > 0 && report.Workers.Good() {
			p.failing[cluster] = model.Because(model.CodeNotCounted, "coordinator %s counts no worker, and so runs no query", c.name)
		}
		return
	}
	passes(model.TopicProbe, model.CodeProbeFailed, "the probe fails on", report.Probe.Err, report.Probe.Good())
	//guard:probe-at-rest
	if report.Probe.Good() {
		p.askCoordinator(c, model.TopicProbe, max(loosely, min(idleProbe, p.snap.Config.RepairAfter)), time.Time{})
	}
	// One failure may be a lost answer.
	if report.Probe.Err != "" && report.Probe.At.After(p.timers.Since(timer.Failing.Of(c.pod.UID))) {
		p.failing[cluster] = model.Because(model.CodeProbeFailed, "the probe fails on coordinator %s: %s", c.name, report.Probe.Err)
	}
}

// Failing says why a cluster that has no turn is of no use to its users. Call it after Check.
func (p *Planner) Failing(cluster *model.Cluster) model.Reason { return p.failing[cluster] }

// checkMetrics has each PromQL expression tried once, for the first cluster that has it.
func (p *Planner) checkMetrics(cluster *model.Cluster) {
	settings := p.snap.RulesOf(cluster.Key).Trino
	if settings.Canary == nil || settings.Canary.PromQL == nil {
		return
	}
	q := model.Question{Topic: model.TopicMetrics, UID: settings.Canary.PromQL.URL + " " + settings.Canary.PromQL.FailIf, Trino: settings, Exam: &model.Exam{Cluster: cluster.Key}}
	if _, asked := p.asked[subject{q.Topic, q.UID}]; asked {
		return
	}
	if found := p.snap.Readings.Coordinators[q.UID].Findings[q.Topic]; found.Err != "" || found.Value.Outcome == model.Unable {
		q.Every = retry
		p.warn(cluster, model.Because(model.CodeCanaryUnknown, "no canary of cluster %s could pass: %s", cluster.Name, cmp.Or(found.Err, found.Value.Note)))
	}
	p.ask(q)
}

func (p *Planner) checkBackends(cluster *model.Cluster, inTurn bool) {
	exposed := model.Because(model.CodeExposed, "users of cluster %s may notice its coordinator's restart, since no other cluster can take its queries", cluster.Name)
	if !p.hasGateway() {
		p.warn(cluster, exposed.With("no gateway is configured"))
		return
	}
	warnings := len(p.Warnings)
	defer func() {
		if len(p.Warnings) > warnings {
			p.askGateway(retry, time.Time{})
		}
	}()
	// A late deactivation that its sender could not undo shows nowhere else.
	reading := p.askGateway(time.Minute, time.Time{})
	if !reading.Good() {
		if reading.Err != "" {
			p.warn(nil, p.gatewayUnknown())
		}
		return
	}
	if no := p.unlisted(cluster, cluster.Backends).Or(p.unreadable(cluster)); !no.None() {
		p.warn(cluster, no)
		return
	}
	if _, alone := p.leavable(cluster); alone && !p.standsInFor(cluster) {
		p.warn(cluster, exposed.With("it is the only backend of its routing group"))
	}
	for _, name := range cluster.Backends {
		backend := p.backends[name]
		if !backend.Active && !inTurn {
			p.warn(cluster, model.Because(model.CodeBackendInactive, "backend %q of cluster %s is inactive; the daemon did not switch it off, so it is not put back", name, cluster.Name))
		}
		for _, other := range reading.Value {
			if other.ProxyTo != "" && other.ProxyTo == backend.ProxyTo && !slices.Contains(cluster.Backends, other.Name) {
				p.warn(cluster, model.Because(model.CodeDuplicateBackend, "backend %q has the same proxyTo as %q, and would keep cluster %s busy; add it to the annotation %s", other.Name, name, cluster.Name, model.AnnotationBackend))
			}
		}
	}
}

func (p *Planner) standsInFor(cluster *model.Cluster) bool {
	standby := p.snap.RulesOf(cluster.Key).Trino.Standby
	return standby != nil && !standby.Implied && p.snap.Standbys.Possible && !p.isTrinoLB()
}
