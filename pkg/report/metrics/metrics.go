// Package metrics exports what the passes see and do. Labels carry names and codes, never a pod or a sentence.
package metrics

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// Metrics is a controller.Listener and a prometheus.Collector. A pass only leaves its result here; gauges are worked out at a scrape.
type Metrics struct {
	restartTime, stepTime *prometheus.HistogramVec

	mu     sync.Mutex
	groups map[string]*group
}

type group struct {
	// latest is the last pass whose reasons hold; its Plan is nil before the first.
	latest           controller.Result
	lastGood         time.Time
	passes, failures float64
	restarts         map[restartKey]float64
}

type restartKey struct {
	set   model.Key
	cause model.Cause
}

// New returns Metrics that have seen no pass.
func New() *Metrics {
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		buckets := []float64{1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600}
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"group", label})
	}
	return &Metrics{
		groups:      map[string]*group{},
		restartTime: histogram("trino_rollout_restart_duration_seconds", "Time from a pod's disruption until its replacement was back.", "cause"),
		stepTime:    histogram("trino_rollout_turn_step_duration_seconds", "Time that turns spent in each step.", "step"),
	}
}

// Passed takes note of a pass.
func (m *Metrics) Passed(result controller.Result) {
	snap := result.Plan.Snapshot
	for _, back := range status.Returned(result) {
		m.restartTime.WithLabelValues(snap.Group, string(back.Cause)).Observe(back.Seconds)
	}
	for step, seconds := range status.StepsEnded(result) {
		m.stepTime.WithLabelValues(snap.Group, string(step)).Observe(seconds)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	g := m.groups[snap.Group]
	if g == nil {
		g = &group{restarts: map[restartKey]float64{}}
		m.groups[snap.Group] = g
	}
	for _, restart := range result.Deleted {
		g.restarts[restartKey{restart.Set.Key, restart.Cause}]++
	}
	if g.passes++; result.Err != nil {
		g.failures++
	} else if snap.Unknown.None() {
		g.lastGood = snap.Now
	}
	if !result.Acted || result.Err != nil {
		g.latest = result
	} else {
		g.latest.Wake = snap.Now // Another pass follows at once.
	}
}

// Gone drops a group's series.
func (m *Metrics) Gone(name string) {
	m.restartTime.DeletePartialMatch(prometheus.Labels{"group": name})
	m.stepTime.DeletePartialMatch(prometheus.Labels{"group": name})
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.groups, name)
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(out chan<- *prometheus.Desc) {
	m.restartTime.Describe(out)
	m.stepTime.Describe(out)
	for _, desc := range descriptions {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	m.restartTime.Collect(out)
	m.stepTime.Collect(out)
	for _, g := range m.copies() {
		g.collect(out)
	}
}

// copies lets a slow scrape hold up no pass. It also drops the counts of the sets that have gone.
func (m *Metrics) copies() []group {
	m.mu.Lock()
	defer m.mu.Unlock()
	var all []group
	for _, g := range m.groups {
		if g.latest.Plan == nil {
			continue
		}
		if snap := g.latest.Plan.Snapshot; snap.Unknown.None() {
			present := make(map[model.Key]bool, len(snap.Sets))
			for _, set := range snap.Sets {
				present[set.Key] = true
			}
			maps.DeleteFunc(g.restarts, func(key restartKey, _ float64) bool { return !present[key.set] })
		}
		own := *g
		own.restarts = maps.Clone(g.restarts)
		all = append(all, own)
	}
	return all
}
