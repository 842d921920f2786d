package plan

import (
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// How often the canary's questions are asked again.
const (
	canaryEvery = 2 * time.Second
	promQLEvery = 5 * time.Second
)

// canary watches a cluster for the set time. The time starts again whenever it has been out of service.
func (p *planner) canary(c *Cluster, since time.Time) release.Result {
	a, settings := c.attempt(), p.snap.RulesOf(c.Key).Trino.Canary
	waiting := model.Because(model.CodeCanary, "cluster %s is on its canary", c.Name)
	if settings == nil || c.pods.InTurn {
		a.Until = time.Time{}
		return release.Result{Outcome: release.Pending, Waiting: waiting.With("it begins once the cluster is in service")}
	}
	if a.Until.IsZero() {
		a.Until = p.snap.Now.Add(settings.For)
	}
	// An answer must show the canary's end; the clock alone does not.
	over := p.timers.Reached(a.Until)
	if over {
		since = p.timers.Since(c.stretch(timer.CanaryOver))
	}
	found, findings := p.watch(c, since)
	switch {
	case found.Outcome == release.Passed && over:
		for _, check := range []model.Check{model.CheckCanary, model.CheckPromQL} {
			p.record(c, check, findings[check])
		}
	case found.Outcome == release.Passed || found.Outcome == release.Pending:
		return release.Result{Outcome: release.Pending, Waiting: waiting.With("until %s", a.Until.UTC().Format(time.RFC3339))}
	}
	return found
}

// watchBetweenWaves stops a release that begins to fail once more workers have it.
func (p *planner) watchBetweenWaves(c *Cluster, since time.Time) release.Result {
	found, _ := p.watch(c, since)
	return found
}

// watch asks how a release is faring in service.
func (p *planner) watch(c *Cluster, since time.Time) (release.Result, map[model.Check]model.Finding) {
	checks := []model.Check{model.CheckCanary}
	readings := []model.Reading[model.Finding]{p.examine(c, model.TopicCanary, canaryEvery, since)}
	if p.snap.RulesOf(c.Key).Trino.Canary.PromQL != nil {
		checks, readings = append(checks, model.CheckPromQL), append(readings, p.examine(c, model.TopicPromQL, promQLEvery, since))
	}
	found, findings := release.Result{Outcome: release.Passed}, map[model.Check]model.Finding{}
	for i, reading := range readings {
		switch findings[checks[i]] = reading.Value; {
		//guard:canary-refuses
		case reading.Value.Bad != "":
			return failed(checks[i], reading.Value.Bad), nil
		//guard:canary-needs-answers
		case reading.Err != "":
			found = release.Result{Outcome: release.Unable, Waiting: model.Because(model.CodeCanaryUnknown, "the canary of cluster %s cannot be judged: %s", c.Name, reading.Err)}
		case reading.At.IsZero() && found.Outcome == release.Passed:
			found.Outcome = release.Pending
		}
	}
	return found, findings
}
