package doctor

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

const (
	// consultation outlasts the second list of workers by which the planner confirms a stray one.
	consultation = 6 * time.Second
	// consultationLimit ends the wait for a probe that only queues.
	consultationLimit = time.Minute
)

// checkServers finds out whether Trino and the gateway answer, and agree with the labels.
// A daemon is the better witness: it is inside the network, and has the passwords.
func (e *exam) checkServers(ctx context.Context) {
	if e.published.Running && (!e.configGiven || e.config.Hash == e.published.Daemon.Config) {
		e.hearDaemon()
		return
	}
	plans := make([]*plan.Plan, len(e.groups))
	var wg sync.WaitGroup
	for i, snap := range e.groups {
		if snap.Rules.Trino != nil && snap.Unknown.None() {
			wg.Go(func() { plans[i] = e.consult(ctx, snap.Group) })
		}
	}
	wg.Wait()
	for _, p := range plans {
		if p != nil {
			e.judgeAnswers(p)
		}
	}
}

func (e *exam) hearDaemon() {
	for _, problem := range e.published.Daemon.Problems {
		e.reason(problem.Reason)
	}
	for _, site := range e.published.Daemon.Sites {
		e.reason(site.Unknown.Reason)
	}
	for _, g := range e.published.Groups {
		e.lasting(g.Reason.Reason)
		for _, warning := range g.Warnings {
			e.reason(warning.Reason)
		}
		for _, cluster := range g.Clusters {
			e.lasting(cluster.Reason.Reason)
		}
	}
}

// consult plans as the daemon does, sends the plan's questions and carries out nothing, until the answers are in.
func (e *exam) consult(ctx context.Context, group string) *plan.Plan {
	ctx, cancel := context.WithTimeout(ctx, consultationLimit)
	defer cancel()
	answered := make(chan struct{}, 1)
	servers := observe.NewServers(func() {
		select {
		case answered <- struct{}{}:
		default:
		}
	})
	var seen model.Seen
	for end := time.Now().Add(consultation); ; {
		snap := e.observer.Cached(e.config, group)
		// The other groups and sites are not in the snapshot; checkAfter sees to them.
		snap.Readings, snap.Rules.After = servers.Readings(e.config), nil
		p := plan.Next(snap, seen)
		if ctx.Err() != nil || time.Now().After(end) && !unanswered(p) {
			return p
		}
		seen = p.Seen
		servers.Ask(ctx, snap.Rules.Trino, p.Questions)
		select {
		case <-answered:
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// unanswered reports a question of the plan to which no answer has come, good or bad.
func unanswered(p *plan.Plan) bool {
	for _, q := range p.Questions {
		report := p.Snapshot.Readings.Coordinators[q.UID]
		at, known := map[model.Topic]time.Time{
			model.TopicBackends: p.Snapshot.Readings.Gateway.At, model.TopicStarted: report.Started.At, model.TopicQueries: report.Queries.At,
			model.TopicWorkers: report.Workers.At, model.TopicProbe: report.Probe.At, model.TopicIdentity: report.Identity.At,
			model.TopicMetrics: report.Findings[model.TopicMetrics].At,
		}[q.Topic]
		if known && at.IsZero() {
			return true
		}
	}
	return false
}

// refusal matches the errors of a coordinator that did answer.
var refusal = regexp.MustCompile(`HTTP \d{3}|login|denied access`)

func (e *exam) judgeAnswers(p *plan.Plan) {
	const fromDaemon = " Install the daemon with `defaults: {paused: true}`, and run doctor again: it then reports what the daemon finds."
	reached := false
	for _, report := range p.Snapshot.Readings.Coordinators {
		reached = reached || report.Started.Good() || refusal.MatchString(report.Started.Err)
	}
	for _, warning := range p.Warnings {
		unknown := slices.Contains([]model.Code{model.CodeTrinoUnknown, model.CodeGatewayUnknown, model.CodeProbeFailed}, warning.Code) ||
			warning.Code == model.CodeCanaryUnknown && strings.Contains(warning.Text, "promql.url does not answer")
		switch {
		case unknown && strings.Contains(warning.Text, syscall.ENOENT.Error()):
			e.add(Skipped, string(warning.Code), "The daemon's Secrets are not on this machine."+fromDaemon, "%s", warning.Reason)
		case unknown && !reached:
			e.add(Skipped, string(warning.Code), "Pods can seldom be reached from outside Kubernetes."+fromDaemon, "%s", warning.Reason)
		default:
			e.reason(warning.Reason)
		}
	}
	for _, set := range p.Snapshot.Sets {
		for _, pod := range set.Slots {
			if set.Role != model.Coordinator || pod == nil {
				continue
			}
			if report := p.Snapshot.Readings.Coordinators[pod.UID]; report.Workers.Good() && report.Probe.At.IsZero() && set.Cluster.Replicas(model.Worker) > 0 {
				e.add(Fail, string(model.CodeNotCounted), "Compare the workers' Trino version and discovery URI with the coordinator's, and see whether the probe queues.",
					"coordinator %s has no active worker, or did not finish the probe within %s", pod.Name, consultationLimit)
			}
		}
	}
}
