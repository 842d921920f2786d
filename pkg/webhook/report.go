package webhook

import (
	"fmt"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// Troubles hears how each attempt at a task went, and logs a lasting failure once.
type Troubles interface {
	Note(task string, err error)
}

// report makes the log lines, Events and metrics of evictions.
type report struct {
	logger   log.Logger
	events   controller.Events
	troubles Troubles
	answers  *prometheus.CounterVec
}

func newReport(opts EvictionOptions) *report {
	return &report{
		logger: opts.Logger, events: opts.Events, troubles: opts.Troubles,
		answers: promauto.With(opts.Registry).NewCounterVec(prometheus.CounterOpts{
			Name: "trino_rollout_evictions_total", Help: "Answers to evictions, by verdict and by the rule that refused.",
		}, []string{"group", "verdict", "code"}),
	}
}

func (r *report) about(group string, pod model.Key, set *model.Set) log.Logger {
	return log.With(r.logger, "group", group, "cluster", set.Cluster.Name, "set", set.Name, "pod", pod.Name)
}

func (r *report) count(group string, verdict plan.Answer) {
	word, code := "refused", verdict.Reason.Code
	if verdict.Reason.None() {
		word, code = "allowed", overdue(verdict).Code
	}
	r.answers.WithLabelValues(group, word, string(code)).Inc()
}

// overdue is the warning about a refusal that maxWait has overruled, or none.
func overdue(verdict plan.Answer) model.Reason {
	if verdict.Overdue.None() || !verdict.Reason.None() {
		return model.Reason{}
	}
	return model.Because(model.CodeMaxWait, "an eviction has waited for evictions.maxWait, and passes against the rule: %s", verdict.Overdue)
}

func (r *report) held(group string, pod model.Key, verdict plan.Answer) {
	logger := r.about(group, pod, verdict.Set)
	_ = level.Info(logger).Log("msg", "eviction allowed")
	r.events.Normal(verdict.Set.Object(), "Evicting", "allowed the eviction of pod "+pod.Name)
	if warning := overdue(verdict); !warning.None() {
		_ = level.Warn(logger).Log("msg", "warning", "code", warning.Code, "reason", warning)
		r.events.Warning(verdict.Set.Object(), controller.EventReason(warning.Code), fmt.Sprintf("pod %s: %s", pod.Name, warning))
	}
}

// waits is called as often as a pod's refusal is recorded, however fast its caller retries.
func (r *report) waits(group string, pod model.Key, verdict plan.Answer) {
	_ = level.Info(r.about(group, pod, verdict.Set)).Log("msg", "eviction refused", "code", verdict.Reason.Code, "reason", verdict.Reason)
}

func (r *report) would(group string, pod model.Key, no model.Reason) {
	action := "would allow the eviction of pod " + pod.Name
	if !no.None() {
		action = fmt.Sprintf("would refuse the eviction of pod %s: %s", pod.Name, no)
	}
	_ = level.Info(r.logger).Log("msg", "dry run", "group", group, "action", action)
}
