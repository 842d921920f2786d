package safety_test

import (
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

type fleet = picture.Fleet

func annotate(set, key, value string) func(*fleet) {
	return func(f *fleet) { f.Set(set).Annotations[key] = value }
}

func budget(selector, limit string) func(*fleet) {
	return func(f *fleet) { f.Budget("pdb-"+limit, selector, limit) }
}

func stored(ledger model.Ledger) func(*fleet) { return func(f *fleet) { f.Store(ledger) } }

func held(pod string) func(*fleet) {
	return stored(model.Ledger{Holds: []model.Hold{{Pod: picture.Key(pod), UID: "gone", Cause: model.CauseRollout}}})
}

func TestTheRule(t *testing.T) {
	type with = []func(*fleet)
	const (
		coordinators = model.LabelComponent + "=coordinator"
		workers      = model.LabelComponent + "=worker"
	)
	two := annotate("a-worker", model.AnnotationMaxUnavailable, "2")
	tolerant := annotate("a-worker", model.AnnotationTolerate, "1")
	aStalled := stored(model.Ledger{Stalls: []model.Stall{{Cluster: picture.Key("a")}}})
	ordered := func(f *fleet) { f.Set("a-worker").OrderedReady = true }
	bySet := func(f *fleet) { f.Config.Defaults.Evictions.WorkersBySet = true }
	waves := func(f *fleet) {
		f.Config.Defaults.Trino = config.DefaultTrino()
		f.Config.Defaults.Trino.DrainedMaxUnavailable = &config.Amount{Value: 100, Percent: true}
	}
	for _, tc := range []struct {
		name, fleet, pod string
		with             with
		req              safety.Request
		code             model.Code
		names            string
	}{
		{name: "a whole fleet", fleet: "a:o/ooo b:o/ooo", pod: "a-worker-2"},
		{name: "a missing pod is down", fleet: "a:o/oo_", pod: "a-worker-0", code: model.CodeMaxUnavailable, names: "a-worker-2"},
		{name: "a terminating pod that is Ready is down", fleet: "a:o/oot", pod: "a-worker-0", code: model.CodeMaxUnavailable, names: "a-worker-2"},
		{name: "a held pod is down", fleet: "a:o/ooN", with: with{held("a-worker-2")}, pod: "a-worker-0", code: model.CodeMaxUnavailable, names: "a-worker-2"},
		{name: "a pod within minReadySeconds is down", fleet: "a:o/ooo", pod: "a-worker-0", code: model.CodeMaxUnavailable, names: "a-worker-1", with: with{func(f *fleet) {
			f.Set("a-worker").MinReady, f.Pod("a-worker-1").Since = time.Minute, f.Now.Add(-time.Minute)
		}}},
		{name: "the set's status knows of more down", fleet: "a:o/ooo", with: with{func(f *fleet) { f.Set("a-worker").ReadyReplicas = 2 }}, pod: "a-worker-0", code: model.CodeMaxUnavailable, names: "a pod of a-worker"},
		{name: "a pod of another owner fills no slot", fleet: "a:o/ooo", with: with{func(f *fleet) { f.Pod("a-worker-1").OwnerUID = "other" }}, pod: "a-worker-0", code: model.CodeMaxUnavailable, names: "a-worker-1"},
		{name: "a count", fleet: "a:o/oo_", with: with{two}, pod: "a-worker-0"},
		{name: "a percentage rounds down", fleet: "a:o/oooooo_", with: with{annotate("a-worker", model.AnnotationMaxUnavailable, "25%")}, pod: "a-worker-0", code: model.CodeMaxUnavailable},
		{name: "a percentage is at least one", fleet: "a:o/ooo", with: with{annotate("a-worker", model.AnnotationMaxUnavailable, "1%")}, pod: "a-worker-0"},

		{name: "another set is down", fleet: "a:o/oo_ b:o/ooo", pod: "b-worker-0", code: model.CodeOtherSetDown, names: "a-worker-2"},
		{name: "a pause hides nothing", fleet: "a:o/oou b:o/ooo", with: with{annotate("a-worker", model.AnnotationPaused, "true")}, pod: "b-worker-0", code: model.CodeOtherSetDown},
		{name: "a tolerated slot blocks nobody", fleet: "a:o/oo_ b:o/ooo", with: with{tolerant}, pod: "b-worker-0"},
		{name: "one more than tolerated blocks", fleet: "a:o/o__ b:o/ooo", with: with{tolerant}, pod: "b-worker-0", code: model.CodeOtherSetDown},
		{name: "a held slot is never tolerated", fleet: "a:o/oo_ b:o/ooo", with: with{tolerant, held("a-worker-2")}, pod: "b-worker-0", code: model.CodeOtherSetDown},
		{name: "an added slot blocks nobody", fleet: "a:o/oo_ b:o/ooo", pod: "b-worker-0", with: with{stored(model.Ledger{Scales: map[model.Key]model.Scale{picture.Key("a-worker"): {End: 3, Added: []int{2}}}})}},
		{name: "a stalled cluster is set aside", fleet: "a:X/ooo b:o/ooo", with: with{aStalled}, pod: "b-worker-0"},
		{name: "workers by set: an eviction", fleet: "a:o/oo_ b:o/ooo", with: with{bySet}, pod: "b-worker-0", req: safety.Request{Eviction: true}},
		{name: "workers by set: not a rollout", fleet: "a:o/oo_ b:o/ooo", with: with{bySet}, pod: "b-worker-0", code: model.CodeOtherSetDown},
		{name: "workers by set: not a coordinator", fleet: "a:o/oo_ b:o/ooo", with: with{bySet}, pod: "b-coordinator-0", req: safety.Request{Eviction: true}, code: model.CodeOtherSetDown},

		{name: "the last available cluster keeps its coordinator", fleet: "a:X/ooo b:o/ooo", with: with{aStalled}, pod: "b-coordinator-0", code: model.CodeMinAvailable, names: "a-coordinator-0"},
		{name: "and its last worker", fleet: "a:X/ooo b:o/o", with: with{aStalled}, pod: "b-worker-0", code: model.CodeMinAvailable},
		{name: "a cluster in its turn is not available", fleet: "a:o/o b:o/o", pod: "b-coordinator-0", code: model.CodeMinAvailable, names: "cluster a",
			with: with{stored(model.Ledger{Turns: []model.Turn{{Cluster: picture.Key("a"), Step: model.StepDrain, Backends: []string{"a"}}}})}},
		{name: "a turn that leaves a backend in the gateway stays under the rule", fleet: "a:X/o b:o/o", pod: "b-coordinator-0", code: model.CodeMinAvailable,
			with: with{stored(model.Ledger{
				Stalls: []model.Stall{{Cluster: picture.Key("a")}},
				Turns:  []model.Turn{{Cluster: picture.Key("b"), Step: model.StepRestart, Backends: []string{"b-adhoc"}, Exposed: true}},
			})}},
		{name: "a slot counted twice does not make a cluster pass for lost", fleet: "a:X/o b:o/oo", pod: "b-worker-0", code: model.CodeMinAvailable, with: with{
			annotate("b-worker", model.AnnotationMaxUnavailable, "3"),
			func(f *fleet) {
				f.Set("b-worker").ReadyReplicas = 1
				f.Store(model.Ledger{Stalls: []model.Stall{{Cluster: picture.Key("a")}}, Holds: []model.Hold{{Pod: picture.Key("b-worker-1"), UID: "1", Cause: model.CauseLabel}}})
			},
		}},
		{name: "a lone cluster may restart", fleet: "a:o/o", pod: "a-coordinator-0"},
		{name: "a cluster without replicas does not count", fleet: "a:o/o b:_/", with: with{func(f *fleet) { f.Set("b-coordinator").Replicas = 0 }}, pod: "a-coordinator-0"},
		{name: "an unavailable cluster has nothing to lose", fleet: "a:o/X b:X/o", pod: "a-coordinator-0",
			with: with{stored(model.Ledger{Stalls: []model.Stall{{Cluster: picture.Key("a")}, {Cluster: picture.Key("b")}}})}},

		{name: "a budget with room", fleet: "a:o/o b:o/o", with: with{budget(coordinators, "min=1")}, pod: "a-coordinator-0"},
		{name: "the stricter of two budgets", fleet: "a:o/o b:o/o", with: with{budget(coordinators, "max=1"), budget(coordinators, "min=2")}, pod: "a-coordinator-0", code: model.CodeBudget, names: "pdb-min=2"},
		{name: "a tolerated slot is unhealthy to a budget", fleet: "a:o/oo_", with: with{tolerant, budget(workers, "max=1")}, pod: "a-worker-0", code: model.CodeBudget, names: "a-worker-2"},
		{name: "a budget's percentage rounds up", fleet: "a:o/ooo", with: with{budget(workers, "min=70%")}, pod: "a-worker-0", code: model.CodeBudget},
		{name: "a budget on one pod", fleet: "a:o/ooo", with: with{budget(model.LabelPodIndex+"=1", "max=0")}, pod: "a-worker-1", code: model.CodeBudget},
		{name: "leaves the others alone", fleet: "a:o/ooo", with: with{budget(model.LabelPodIndex+"=1", "max=0")}, pod: "a-worker-2"},
		{name: "a budget counts another group's pods", fleet: "a:o/oo b:o/o_", pod: "a-worker-0", code: model.CodeBudget,
			with: with{budget(workers, "max=1"), func(f *fleet) { f.Set("b-worker").Labels[model.LabelGroup] = "other" }}},
		{name: "budgets ignored", fleet: "a:o/ooo", with: with{budget(workers, "max=0"), func(f *fleet) { f.Config.Defaults.IgnoreBudgets = true }}, pod: "a-worker-0"},

		{name: "OrderedReady would not recreate it", fleet: "a:o/uoo", with: with{two, ordered}, pod: "a-worker-2", code: model.CodeOrderedReady, names: "a-worker-0"},
		{name: "OrderedReady recreates a lower one", fleet: "a:o/oou", with: with{two, ordered}, pod: "a-worker-0"},

		{name: "a drained cluster finishes whatever the others do", fleet: "a:o/ooo b:X/ooo", pod: "a-coordinator-0", req: safety.Request{Standing: safety.Drained}},
		{name: "drained waves replace the workers' own budget", fleet: "a:o/o__", with: with{waves, budget(workers, "max=1")}, pod: "a-worker-0", req: safety.Request{Standing: safety.Drained}},
		{name: "but not a shared one", fleet: "a:o/o__ b:o/o", with: with{waves, budget(workers, "max=1")}, pod: "a-worker-0", req: safety.Request{Standing: safety.Drained}, code: model.CodeBudget},
		{name: "and never in service", fleet: "a:o/oo_", with: with{waves}, pod: "a-worker-0", code: model.CodeMaxUnavailable},
		{name: "leaving loses the whole cluster", fleet: "a:X/ooo b:o/ooo", with: with{aStalled}, pod: "b-worker-0", req: safety.Request{Standing: safety.Leaving}, code: model.CodeMinAvailable},

		{name: "an unreadable ledger allows nothing", fleet: "a:o/ooo", with: with{func(f *fleet) { f.Record = model.Record{ResourceVersion: "1", Data: "{"} }}, pod: "a-worker-0", code: model.CodeLedgerUnreadable},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := picture.Draw(tc.fleet)
			for _, change := range tc.with {
				change(f)
			}
			snap := f.Snapshot()
			tc.req.Set, tc.req.Ordinal = snap.Slot(picture.Key(tc.pod))
			got := safety.Assess(snap, &snap.Ledger).Ask(tc.req)
			if got.Code != tc.code || !strings.Contains(got.Text, tc.names) {
				t.Errorf("got %q: %s\nwant %q naming %q", got.Code, got, tc.code, tc.names)
			}
		})
	}
}
