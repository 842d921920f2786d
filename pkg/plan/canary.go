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
		return release.Result{Outcome: model.Pending, Waiting: waiting.With("it begins once the cluster is in service")}
	}
	if a.Until.IsZero() {
		a.Until = p.snap.Now.Add(settings.For)
	}
	// An answer must show the canary's end; the clock alone does not.
	over := p.timers.Reached(a.Until)
	if over {
		since = p.timers.Since(c.stretch(timer.CanaryOver))
	}
	found, last := p.watch(c, since)
	switch {
	case found.Outcome != model.Passed && found.Outcome != model.Pending:
		return found
	case last[model.CheckCanary].Outcome == model.Pending && over:
		return release.Result{Outcome: model.Pending, Waiting: waiting.With("it goes on a little longer, since %s", last[model.CheckCanary].Note)}
	case found.Outcome == model.Pending || !over && !last[model.CheckCanary].Moot:
		return release.Result{Outcome: model.Pending, Waiting: waiting.With("until %s", a.Until.UTC().Format(time.RFC3339))}
	}
	var report model.CheckReport
	for _, check := range []model.Check{model.CheckCanary, model.CheckPromQL} {
		if finding, ran := last[check]; ran && found.Outcome == model.Passed {
			found = conclude(c, check, finding, settings.Implied, &report)
		}
	}
	found.Report = report
	return found
}

// watchBetweenWaves stops a release that begins to fail once more workers have it.
func (p *planner) watchBetweenWaves(c *Cluster, since time.Time) release.Result {
	found, _ := p.watch(c, since)
	return found
}

// watch asks how a release is faring in service. It passes once every check has answered, and none has failed.
func (p *planner) watch(c *Cluster, since time.Time) (release.Result, map[model.Check]model.Finding) {
	checks := []model.Check{model.CheckCanary}
	readings := []model.Reading[model.Finding]{p.examine(c, model.TopicCanary, canaryEvery, since)}
	if p.snap.RulesOf(c.Key).Trino.Canary.PromQL != nil {
		checks, readings = append(checks, model.CheckPromQL), append(readings, p.trino.Examine(c.Cluster, model.TopicPromQL, p.exam(c), promQLEvery, since))
	}
	found, findings := release.Result{Outcome: model.Passed}, map[model.Check]model.Finding{}
	for i, reading := range readings {
		switch findings[checks[i]] = reading.Value; {
		//guard:canary-refuses
		case reading.Value.Outcome == model.Failed:
			return failed(checks[i], reading.Value.Note), nil
		//guard:canary-needs-answers
		case reading.Err != "":
			found = release.Result{Outcome: model.Unable, Waiting: model.Because(model.CodeCanaryUnknown, "the canary of cluster %s cannot be judged: %s", c.Name, reading.Err)}
		case reading.At.IsZero() && found.Outcome == model.Passed:
			found.Outcome = model.Pending
		}
	}
	return found, findings
}
