package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// world is a drawn fleet, a leader that rolls it, and the store of its history.
type world struct {
	*picture.Fleet
	t        *testing.T
	recorder *Recorder
	seen     model.Seen
	stored   model.Record
	writes   int
	// refusal fails each write; with lost, only after it has been applied.
	refusal error
	lost    bool
}

func draw(t *testing.T, fleet string) *world {
	w := &world{Fleet: picture.Draw(fleet), t: t}
	w.newLeader()
	return w
}

func (w *world) newLeader() { w.recorder, w.seen = NewRecorder(w, nil), nil }

func (w *world) ReadHistory(context.Context, string) (model.Record, error) { return w.stored, nil }

func (w *world) WriteHistory(_ context.Context, _ string, record model.Record) error {
	if w.refusal == nil || w.lost {
		w.stored, w.writes = model.Record{Name: "h", ResourceVersion: record.ResourceVersion + "1", Data: record.Data}, w.writes+1
	}
	return w.refusal
}

// run lets time pass and pods come up, and then plans until nothing more is to be done.
func (w *world) run(after time.Duration, up ...string) {
	w.Now = w.Now.Add(after)
	w.up(up...)
	for acted := true; acted; {
		snap := w.Snapshot()
		p := plan.Next(snap, w.seen)
		if w.seen, acted = p.Seen, ledger.Pending(snap, p.Change); acted {
			w.Store(p.Ledger)
		}
		w.recorder.Passed(controller.Result{Plan: p, Acted: acted})
		for _, restart := range p.Restarts {
			_, _ = w.DeletePod(w.t.Context(), restart.Key(), restart.Pod.UID)
		}
	}
}

func (w *world) up(pods ...string) {
	for _, pod := range pods {
		w.Put(pod, 'N')
		w.Pod(pod).Since = w.Now.Add(-time.Second)
	}
}

// shows compares the rows of the table, without their dates.
func (w *world) shows(want ...string) {
	w.t.Helper()
	if err := w.recorder.flush(w.t.Context()); err != nil {
		w.t.Fatal(err)
	}
	past, err := Decode(w.stored)
	if err != nil {
		w.t.Fatal(err)
	}
	var table strings.Builder
	past.Print(&table, w.Now)
	var got []string
	for line := range strings.Lines(table.String()) {
		got = append(got, strings.TrimPrefix(strings.Join(strings.Fields(line), " "), "2030-01-07T"))
	}
	if got, want := strings.Join(got[1:], "\n"), strings.Join(want, "\n"); got != want {
		w.t.Fatalf("the history is\n%s\nwant\n%s", got, want)
	}
}

func TestEachClustersRolloutIsOneEntry(t *testing.T) {
	w := draw(t, "a:o/oo b:N/l c:N/N")
	w.Pod("b-worker-0").Revision = "new"
	w.Set("b-worker").Annotations[model.AnnotationPaused] = "true"
	w.run(0)
	w.run(time.Minute, "a-worker-1")
	w.shows("12:00:00Z b paused - -", "12:00:00Z a trino:old -> trino:new 60s running now restart for 60s")
	a := w.Set("a-coordinator").Annotations
	a[model.AnnotationPaused], a[model.AnnotationPauseReason] = "2030-02-01T00:00:00Z", "month end"
	a[model.AnnotationSteeredBy] = model.Signature(a, "ops")
	w.run(time.Minute, "a-worker-0")
	w.Now = w.Now.Add(time.Hour)
	delete(w.Set("a-coordinator").Annotations, model.AnnotationPaused)
	w.run(0)
	w.run(time.Minute, "a-coordinator-0")
	delete(w.Set("b-worker").Annotations, model.AnnotationPaused)
	w.run(0)
	w.run(10*time.Second, "b-worker-0")
	w.shows(
		"12:00:00Z b paused - -",
		"12:00:00Z a trino:old -> trino:new 63m good restart 3m, paused 60m; passed start",
		"12:02:00Z a paused by ops until 2030-02-01T00:00:00Z (month end) - -",
		// The name is of the pause. Whoever lifted it left none.
		"13:02:00Z a resumed - -",
		"13:03:00Z b resumed - -",
		"13:03:00Z b labelled pods 10s done restart 10s",
	)

	writes := w.writes
	w.newLeader()
	w.run(time.Hour)
	if err := w.recorder.flush(t.Context()); err != nil || w.writes != writes {
		t.Errorf("an idle leader wrote the history: %v", err)
	}
}

func TestAStallAndItsFixAreTwoEntries(t *testing.T) {
	w := draw(t, "a:/o")
	w.run(0)
	w.Put("a-worker-0", 'P')
	w.run(0)
	w.run(20 * time.Minute)
	w.Retemplate("a-worker", "fixed")
	w.run(0)
	w.run(time.Minute, "a-worker-0")
	w.shows("12:00:00Z a trino:old -> trino:new 20m stalled restart 20m; pod a-worker-0 did not come up", "12:20:00Z a trino:old -> trino:fixed 60s good restart 60s; passed start")
}

func TestARolloutThatIsOvertakenOrLosesItsCluster(t *testing.T) {
	w := draw(t, "a:/oo b:/N")
	w.run(0)
	w.Retemplate("a-worker", "newer")
	w.run(time.Minute, "a-worker-1")
	w.Remove("a-worker")
	w.run(time.Minute)
	w.shows("12:00:00Z a trino:old -> trino:new 60s replaced restart 60s", "12:01:00Z a trino:old -> trino:newer 60s gone restart 60s")
}

func TestVerdictsReachTheRolloutsThatTheyAreAbout(t *testing.T) {
	w := draw(t, "a:/N")
	w.Pinning()
	rule := func(order model.Order) {
		w.Now = w.Now.Add(time.Hour)
		w.Set("a-worker").Annotations[model.AnnotationVerdict] = model.Ruling{Order: order, Release: w.Snapshot().Clusters[0].ReleaseID(), At: w.Now}.String()
		w.run(0)
	}
	w.run(0)
	w.Retemplate("a-worker", "next")
	w.run(0)
	w.run(time.Minute, "a-worker-0")
	w.shows("12:00:00Z a trino:new -> trino:next 60s good restart 60s; passed start")
	rule(model.OrderUndo)
	w.run(0)
	w.run(time.Minute, "a-worker-0")
	w.shows(
		"12:00:00Z a trino:new -> trino:next 60s bad restart 60s; somebody ran `trino-rollout undo`; passed start",
		"13:01:00Z a undone (release f984174347c1) - -",
		"13:01:00Z a undo of trino:new -> trino:next 60s undone restart 60s",
	)
}

func TestARestartOfAWholeSetIsCalledThat(t *testing.T) {
	w := draw(t, "a:/L")
	w.Set("a-worker").Annotations[model.AnnotationRestart] = w.Now.Format(time.RFC3339)
	w.run(0)
	w.run(time.Minute, "a-worker-0")
	w.shows("12:00:00Z a restart 60s good restart 60s; passed start")
}

func TestTheDaemonsDowntimeIsNotTheRollouts(t *testing.T) {
	// Of a leader that was killed before it wrote, the ledger still tells.
	for _, written := range []bool{true, false} {
		w := draw(t, "a:/o")
		if w.run(0); written {
			w.shows("12:00:00Z a trino:old -> trino:new 1s running now restart for 0s")
		}
		w.Now = w.Now.Add(30 * time.Second)
		w.up("a-worker-0")
		w.newLeader()
		w.run(time.Hour)
		w.shows("12:00:00Z a trino:old -> trino:new 30s good restart 30s; passed start")
	}
}

func TestALedgerThatLagsOpensNoRolloutAgain(t *testing.T) {
	w := draw(t, "a:/o")
	w.run(0)
	w.Now = w.Now.Add(30 * time.Second)
	w.up("a-worker-0")
	stale := plan.Next(w.Snapshot(), nil)
	w.run(0)
	w.recorder.Passed(controller.Result{Plan: stale})
	w.run(time.Second)
	w.shows("12:00:00Z a trino:old -> trino:new 30s good restart 30s; passed start")
}

func TestWhatCouldNotBeWrittenIsWrittenLaterAndOnce(t *testing.T) {
	for _, lost := range []bool{false, true} {
		w := draw(t, "a:/o")
		w.run(0)
		w.run(time.Minute, "a-worker-0")
		w.refusal, w.lost = errors.New("timeout"), lost
		if err := w.recorder.flush(t.Context()); err == nil {
			t.Error("the failure was not reported")
		}
		w.refusal = nil
		w.shows("12:00:00Z a trino:old -> trino:new 60s good restart 60s; passed start")
	}
}

func TestAHistoryThatCannotBeReadIsLeftAlone(t *testing.T) {
	for data, want := range map[string]string{`{"version":2,"rollouts":{}}`: "newer release", `{"version":1,"roll`: "delete it to start afresh"} {
		w := draw(t, "a:/o")
		w.stored = model.Record{ResourceVersion: "1", Data: data}
		w.run(0)
		if err := w.recorder.flush(t.Context()); err == nil || !strings.Contains(err.Error(), want) || w.writes > 0 {
			t.Errorf("%s gave %v and %d writes", data, err, w.writes)
		}
	}
}

func TestTheLastHundredAlwaysFit(t *testing.T) {
	now, long := time.Now(), strings.Repeat(`"`, 1000)
	largest := Rollout{
		Cluster: model.Key{Namespace: strings.Repeat("n", 63), Name: strings.Repeat("c", 257)}, Release: "0123456789ab", Cause: model.CauseEviction,
		Started: now, Ended: now, Restarted: true, Result: CalledOff, Changed: []string{"template", "configmap", "restart"}, Note: clip(long, maxNote),
	}
	for i := range 12 {
		largest.Steps = append(largest.Steps, Spent{Step: model.Step(fmt.Sprint("rehearse", i)), Seconds: 1234567.8})
	}
	for range 4 {
		largest.Images = append(largest.Images, model.ImageMove{From: clip(long, maxImage), To: clip(long, maxImage)})
	}
	for range maxChanges {
		largest.Changes = append(largest.Changes, clip(long, maxChange))
	}
	largest.Checks = map[model.Check]model.Outcome{}
	for i := range 8 {
		largest.Checks[model.Check(fmt.Sprint("catalog", i))] = model.Passed
	}
	rollouts := []Rollout{{Release: "still open"}}
	for range 300 {
		rollouts = append(rollouts, largest)
	}
	rollouts[300].Release = "the newest"
	act := Act{Cluster: largest.Cluster, At: now, Until: now, Ruled: now, Verb: expedited, Release: clip(long, maxChange), Reason: clip(long, maxChange), By: clip(long, maxChange)}
	data, err := encode(History{rollouts, slices.Repeat([]Act{act}, 2*maxActs)})
	read, _ := Decode(model.Record{ResourceVersion: "1", Data: data})
	const configMapLimit = 1 << 20
	if kept := read.Rollouts; err != nil || len(data) > configMapLimit || len(read.Acts) != maxActs || len(kept) <= 100 || kept[0].Release != "still open" || kept[len(kept)-1].Release != "the newest" {
		t.Errorf("%d bytes hold %d rollouts: %v", len(data), len(kept), err)
	}
}

// A daemon's first verdict is on what it finds running, and may come just after such a restart.
func TestARestartOntoTheSameReleaseGetsNoVerdict(t *testing.T) {
	w := draw(t, "a:/L")
	w.run(0)
	w.run(time.Minute, "a-worker-0")
	w.run(time.Minute)
	w.shows("12:00:00Z a labelled pods 60s done restart 60s")
}

func TestOnlyWhatBroughtAReleaseIsCalledGood(t *testing.T) {
	good := []model.ClusterState{{Good: model.Release{ID: "r"}}}
	for _, cause := range []model.Cause{model.CauseRollout, model.CauseRepair, model.CauseResize, model.CauseLabel, model.CauseEviction} {
		for _, changed := range [][]string{nil, {"template"}} {
			rollouts := []Rollout{{Release: "r", Cause: cause, Changed: changed, Restarted: true, Result: Done, Ended: time.Unix(1, 0)}}
			judge(rollouts, &model.Ledger{Clusters: good})
			if got, want := rollouts[0].Result == Good, cause == model.CauseRollout || changed != nil; got != want {
				t.Errorf("a restart for %s that changed %v is %s", cause, changed, rollouts[0].Result)
			}
		}
	}
}

func TestAHistoryOfTheLastReleaseOpensWhole(t *testing.T) {
	w := draw(t, "a:/o")
	w.stored = model.Record{ResourceVersion: "1", Data: `{"version":1,"rollouts":[{"cluster":"ns/a","release":"1","cause":"rollout",
		"changed":["configmap","template"],"images":[{"from":"trino:1","to":"trino:2"}],"started":"2030-01-07T11:00:00Z","ended":"2030-01-07T11:00:30Z",
		"steps":[{"step":"restart","seconds":30}],"restarted":true,"result":"good","note":"no trouble"}]}`}
	w.run(0)
	w.shows("11:00:00Z a trino:1 -> trino:2, new ConfigMap 30s good restart 30s; no trouble", "12:00:00Z a trino:old -> trino:new 1s running now restart for 0s")
}
