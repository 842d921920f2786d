package metrics

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

var descriptions []*prometheus.Desc

func describe(name, help string, labels []string, more ...string) *prometheus.Desc {
	desc := prometheus.NewDesc(name, help, slices.Concat(labels, more), nil)
	descriptions = append(descriptions, desc)
	return desc
}

// A scrape usually adds `namespace` and `cluster` for the target, so ours have other names.
var (
	groupLabels   = []string{"group"}
	clusterLabels = []string{"group", "trino_namespace", "trino_cluster"}
	setLabels     = []string{"group", "trino_namespace", "trino_cluster", "statefulset"}

	upToDate     = describe("trino_rollout_group_up_to_date", "Whether all of the group is up to date and in service.", groupLabels)
	groupWaiting = describe("trino_rollout_group_waiting", "The rule or reason that the group waits for.", groupLabels, "code")
	halted       = describe("trino_rollout_group_halted", "Whether too many stalled clusters have halted the group's rollouts.", groupLabels)
	warnings     = describe("trino_rollout_warnings", "Warnings in force.", groupLabels, "code")
	lastGoodPass = describe("trino_rollout_last_successful_pass_timestamp_seconds", "When a pass last read the group and met no error; 0 if none has.", groupLabels)
	passes       = describe("trino_rollout_passes_total", "Passes over the group.", groupLabels)
	nextWake     = describe("trino_rollout_next_wake_timestamp_seconds", "When a timer or a poll next calls for a pass, should nothing change.", groupLabels)
	passFailures = describe("trino_rollout_pass_failures_total", "Passes in which a request to the API server failed.", groupLabels)
	blocked      = describe("trino_rollout_evictions_waiting", "Pods whose eviction is refused and still being tried.", groupLabels)
	blockedSince = describe("trino_rollout_eviction_waiting_since_timestamp_seconds", "When the longest-waiting eviction was first refused.", groupLabels)

	clusterWaiting = describe("trino_rollout_cluster_waiting", "The rule or reason that the cluster waits for.", clusterLabels, "code")
	available      = describe("trino_rollout_cluster_available", "Whether the cluster counts towards minAvailableClusters.", clusterLabels)
	stalled        = describe("trino_rollout_cluster_stalled", "Whether the cluster is stalled and set aside.", clusterLabels)
	verdict        = describe("trino_rollout_cluster_verdict", "How far the judging of the cluster's latest release has got.", clusterLabels, "state")
	badRelease     = describe("trino_rollout_cluster_bad_release", "A release of the cluster that has failed this check, and is neither mended nor accepted.", clusterLabels, "check")
	outOfGateway   = describe("trino_rollout_cluster_out_of_gateway", "Whether a turn has taken the cluster out of the gateway and not yet seen it routed again.", clusterLabels)
	stepSince      = describe("trino_rollout_turn_step_start_timestamp_seconds", "When the present step of the cluster's turn began.", clusterLabels, "step")

	desired   = describe("trino_rollout_pods_desired", "Pods that the set should have.", setLabels)
	outdated  = describe("trino_rollout_pods_outdated", "Pods on another revision than the set's.", setLabels)
	down      = describe("trino_rollout_pods_down", "Slots whose pod is missing, terminating, unready or held.", setLabels)
	requested = describe("trino_rollout_pods_requested", "Pods that are labelled for deletion.", setLabels)
	paused    = describe("trino_rollout_set_paused", "Whether the set is paused.", setLabels)
	restarts  = describe("trino_rollout_restarts_total", "Pods that the daemon has deleted.", setLabels, "cause")
)

// series sends values that share their first labels.
type series struct {
	out    chan<- prometheus.Metric
	labels []string
}

func (s series) with(labels ...string) series {
	return series{out: s.out, labels: slices.Concat(s.labels, labels)}
}

func (s series) gauge(desc *prometheus.Desc, value int) {
	s.out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), s.labels...)
}

func (s series) counter(desc *prometheus.Desc, value float64) {
	s.out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, s.labels...)
}

func (s series) flag(desc *prometheus.Desc, holds bool) {
	if holds {
		s.gauge(desc, 1)
	} else {
		s.gauge(desc, 0)
	}
}

func (s series) time(desc *prometheus.Desc, t time.Time) { s.gauge(desc, int(max(0, t.Unix()))) }

func (s series) reason(desc *prometheus.Desc, reason model.Reason) {
	if !reason.None() {
		s.with(string(reason.Code)).gauge(desc, 1)
	}
}

func (g group) collect(out chan<- prometheus.Metric) {
	p := g.latest.Plan
	s := series{out: out, labels: []string{p.Snapshot.Group}}
	s.flag(upToDate, status.Why(g.latest).None())
	s.reason(groupWaiting, status.Why(g.latest))
	s.flag(halted, p.Halted)
	s.time(lastGoodPass, g.lastGood)
	s.counter(passes, g.passes)
	s.counter(passFailures, g.failures)
	if !g.latest.Wake.IsZero() {
		s.time(nextWake, g.latest.Wake)
	}

	counts := map[model.Code]int{}
	for _, warning := range p.Warnings {
		counts[warning.Code]++
	}
	for code, n := range counts {
		s.with(string(code)).gauge(warnings, n)
	}
	waiting := p.Ledger.Evictions
	if s.gauge(blocked, len(waiting)); len(waiting) > 0 {
		s.time(blockedSince, slices.MinFunc(waiting, func(a, b model.RefusedEviction) int { return a.First.Compare(b.First) }).First)
	}

	for _, c := range p.Clusters {
		g.collectCluster(s.with(c.Namespace, c.Name), c)
	}
	// A turn can outlast its cluster's sets, and then most needs to be seen.
	for _, turn := range p.Snapshot.Ledger.Turns {
		of := s.with(turn.Cluster.Namespace, turn.Cluster.Name)
		of.with(string(turn.Step)).time(stepSince, turn.Since)
		if p.Snapshot.Cluster(turn.Cluster) == nil {
			of.flag(outOfGateway, status.Out(&turn))
		}
	}
}

func (g group) collectCluster(s series, c *plan.Cluster) {
	p := g.latest.Plan
	turn := p.Snapshot.Ledger.Turn(c.Key)
	s.reason(clusterWaiting, c.Reason)
	s.flag(available, c.Available)
	if state := p.Ledger.Cluster(c.Key); state != nil {
		s.with(string(state.Verdict())).gauge(verdict, 1)
	}
	if refusal := p.Ledger.Refusal(c.Key); refusal != nil {
		s.with(string(refusal.Check)).gauge(badRelease, 1)
	}
	s.flag(stalled, p.Ledger.Stall(c.Key) != nil)
	// A ledger that is lost or cannot be read must not end the alert on a cluster that is still out.
	off := slices.ContainsFunc(p.OffBackends, func(b model.OffBackend) bool { return b.Off && b.Cluster == c.Key })
	s.flag(outOfGateway, off || turn != nil && status.Out(turn))
	for _, set := range c.Sets {
		of := s.with(set.Name)
		of.gauge(desired, set.Replicas)
		of.gauge(outdated, set.Old)
		of.gauge(down, len(set.Down))
		of.gauge(requested, len(set.Requested))
		of.flag(paused, set.Paused)
		// Starting at zero lets increase() see the first restart.
		for _, cause := range []model.Cause{model.CauseRollout, model.CauseLabel, model.CauseRepair, model.CauseResize} {
			of.with(string(cause)).counter(restarts, g.restarts[restartKey{set.Key, cause}])
		}
	}
}
