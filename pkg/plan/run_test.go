package plan_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// run plans a drawn fleet again and again, and carries each plan out.
type run struct {
	*picture.Fleet
	t    *testing.T
	plan *plan.Plan
	seen model.Seen
	// readings answers a plan's questions, and switched hears of its switches.
	readings func() model.Readings
	switched func(model.Switch)
	// adds may put into a snapshot what the drawing cannot show.
	adds func(*model.Snapshot)
}

func draw(t *testing.T, fleet string) *run {
	return &run{Fleet: picture.Draw(fleet), t: t, readings: func() model.Readings { return model.Readings{} }}
}

func (r *run) annotate(set, key, value string) { r.Set(set).Annotations[key] = value }

// next plans until nothing more is to be done now, and returns the pods deleted meanwhile.
func (r *run) next() string {
	r.t.Helper()
	r.Deleted = nil
	for range 20 {
		snap := r.Snapshot()
		if snap.Readings = r.readings(); r.adds != nil {
			r.adds(snap)
		}
		r.plan = plan.Next(snap, r.seen)
		if r.seen = r.plan.Seen; !ledger.Pending(snap, r.plan.Change) {
			return strings.Join(r.Deleted, " ")
		}
		r.Store(r.plan.Ledger)
		for _, restart := range r.plan.Restarts {
			_, _ = r.DeletePod(context.Background(), restart.Key(), restart.Pod.UID)
		}
		for _, write := range r.plan.Writes {
			_, _ = r.WriteSet(context.Background(), write)
		}
		for _, change := range r.plan.Switches {
			r.switched(change)
		}
	}
	r.t.Fatal("the plan never comes to rest")
	return ""
}

func (r *run) pass(d time.Duration) { r.Now = r.Now.Add(d) }

func (r *run) restarts(want string) {
	r.t.Helper()
	if got := r.next(); got != want {
		r.t.Fatalf("restarted %q, want %q; the reason is %q", got, want, r.plan.Reason)
	}
}

func (r *run) waits(code model.Code, naming string) {
	r.t.Helper()
	r.restarts("")
	if got := r.plan.Reason; got.Code != code || !strings.Contains(got.String(), naming) {
		r.t.Fatalf("waits for %q: %s\nwant %q naming %q", got.Code, got, code, naming)
	}
}

func (r *run) warns(code model.Code, naming string) {
	r.t.Helper()
	for _, warning := range r.plan.Warnings {
		if warning.Code == code && strings.Contains(warning.Text, naming) {
			return
		}
	}
	r.t.Fatalf("no warning %q naming %q among %v", code, naming, r.plan.Warnings)
}

// finish brings every deleted pod back new, and checks the waves that go by until nothing more happens.
func (r *run) finish(want string) {
	r.t.Helper()
	var waves []string
	for wave := r.next(); wave != ""; wave = r.next() {
		waves = append(waves, wave)
		for _, pod := range r.Deleted {
			r.Put(pod, 'N')
		}
	}
	if got := strings.NewReplacer("-worker-", "", "-coordinator-0", "C").Replace(strings.Join(waves, ", ")); got != want {
		r.t.Fatalf("restarted %q, want %q; the reason is %q", got, want, r.plan.Reason)
	}
}

// stall lets a pod come back with no node for it, and the deadline pass.
func (r *run) stall(pod string) {
	r.t.Helper()
	r.Put(pod, 'P')
	r.restarts("")
	r.pass(r.Config.Defaults.ProgressDeadline)
}

// evict asks as the webhook does, and writes the note that a refusal asks for.
func (r *run) evict(pod string) plan.Answer {
	snap := r.Snapshot()
	snap.Readings = r.readings()
	change, verdicts := plan.Evictions(snap, []plan.Eviction{{Pod: picture.Key(pod)}})
	if r.Store(change.Ledger); verdicts[0].Record {
		r.Store(plan.RecordEvictions(r.Snapshot(), []plan.Eviction{verdicts[0].Refused}).Ledger)
	}
	return verdicts[0]
}

func (r *run) evicts(pod string, want model.Code) {
	r.t.Helper()
	if got := r.evict(pod).Reason; got.Code != want {
		r.t.Fatalf("evicting %s gave %q: %s; want %q", pod, got.Code, got, want)
	}
}
