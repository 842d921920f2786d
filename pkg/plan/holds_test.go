package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

func (r *run) hold(cause model.Cause, pods ...string) {
	var ledger model.Ledger
	for _, pod := range pods {
		ledger.Holds = append(ledger.Holds, model.Hold{Pod: picture.Key(pod), UID: r.Pod(pod).UID, Cause: cause, At: r.Now})
	}
	r.Store(ledger)
}

func TestALostDeleteIsFinishedWhenTheRuleAllows(t *testing.T) {
	r := draw(t, "a:N/NNN b:N/NU")
	r.hold(model.CauseLabel, "a-worker-1", "a-worker-2")
	r.restarts("")
	r.pass(time.Second)
	r.waits(model.CodeOtherSetDown, "b-worker-1")
	r.Put("b-worker-1", 'N')
	r.finish("a2, a1")
}

func TestAHoldOutlivesItsSlotWhileItsPodIsThere(t *testing.T) {
	r := draw(t, "a:N/NN")
	r.hold(model.CauseRollout, "a-worker-1")
	r.Set("a-worker").Replicas = 1
	if r.next(); len(r.plan.Ledger.Holds) != 1 {
		t.Fatal("the hold was withdrawn, though a frozen replica may still delete its pod")
	}
	r.Put("a-worker-1", '_')
	if r.next(); len(r.plan.Ledger.Holds) != 0 {
		t.Fatal("the hold outlived its slot and its pod")
	}
}

func TestAHoldEndsOnlyOnALiveRead(t *testing.T) {
	r := draw(t, "a:N/oo")
	r.restarts("a-worker-1")
	r.Put("a-worker-1", 'N')
	snap := r.Snapshot()
	snap.Fresh = map[model.Key]bool{}
	if p := plan.Next(snap, nil); len(p.Restarts) > 0 || len(p.Ledger.Holds) != 1 {
		t.Fatalf("went on without reading the new pod: %+v", p.Change)
	}
}

func TestScalingUpStarvesNobody(t *testing.T) {
	r := draw(t, "a:N/N b:N/NN")
	r.restarts("")
	r.Set("a-worker").Replicas = 3
	r.Retemplate("b-worker", "newer")
	r.finish("b1, b0")

	// Once it has been up, an added slot is like any other.
	r.Put("a-worker-2", 'N')
	r.restarts("")
	r.Put("a-worker-2", 'U')
	r.Retemplate("b-worker", "newest")
	r.waits(model.CodeOtherSetDown, "a-worker-2")
}

func TestAnEvictionsHold(t *testing.T) {
	r := draw(t, "a:N/NN b:N/NN")
	r.evicts("a-worker-0", "")
	r.restarts("")
	r.evicts("b-worker-0", model.CodeOtherSetDown)
	r.pass(29 * time.Second)
	if verdict := r.evict("a-worker-0"); !verdict.Reason.None() || verdict.Held {
		t.Fatalf("a retry gave %+v, want it let through with no new hold", verdict)
	}
	r.pass(time.Second)
	r.evicts("a-worker-0", model.CodeEvictionHeld)
	r.pass(89 * time.Second)
	r.restarts("")
	r.evicts("b-worker-0", model.CodeOtherSetDown)
	r.pass(time.Second)
	r.restarts("")
	r.evicts("b-worker-0", "")
}

func TestAStartingPodThatTurnsReadyUnderItsEvictionStaysDown(t *testing.T) {
	r := draw(t, "a:N/NU b:N/NU")
	r.evicts("a-worker-1", "")
	r.Put("b-worker-1", 'N')
	r.Pod("a-worker-1").Ready, r.Set("a-worker").ReadyReplicas = true, 2
	r.restarts("")
	r.evicts("b-worker-0", model.CodeOtherSetDown)
}

func TestADrainAndARolloutTakeTurns(t *testing.T) {
	r := draw(t, "a:N/oooo b:N/NNN")
	r.annotate("a-worker", model.AnnotationMaxUnavailable, "2")
	r.annotate("b-worker", model.AnnotationMaxUnavailable, "2")
	r.restarts("a-worker-3 a-worker-2")
	r.evicts("b-worker-0", model.CodeOtherSetDown)
	r.Put("a-worker-3", 'N')
	r.restarts("")
	r.Put("a-worker-2", 'N')
	r.waits(model.CodeTakingTurns, "b-worker-0")

	r.evicts("b-worker-0", "")
	r.Put("b-worker-0", 'U')
	r.restarts("")
	r.evicts("b-worker-1", model.CodeTakingTurns)
	r.Put("b-worker-0", 'N')
	r.restarts("a-worker-1 a-worker-0")
}

func TestTheLoopGoesOnWhenADrainGivesUp(t *testing.T) {
	r := draw(t, "a:N/oo b:N/NN")
	r.restarts("a-worker-1")
	r.evicts("b-worker-0", model.CodeOtherSetDown)
	r.Put("a-worker-1", 'N')
	r.restarts("")
	r.pass(25 * time.Second)
	r.finish("a0")
}

func TestAnEvictionThatCouldNeverPassGetsNoRoom(t *testing.T) {
	r := draw(t, "a:N/oo b:N/NN")
	r.Budget("none", model.LabelInstance+"=b", "max=0")
	r.evicts("b-worker-0", model.CodeBudget)
	r.finish("a1, a0")
}

func TestAFullLedgerSlowsDownAndDropsNothing(t *testing.T) {
	r := draw(t, "a:N/"+strings.Repeat("o", 2100)+"N")
	r.annotate("a-worker", model.AnnotationMaxUnavailable, "100%")
	r.next()
	if got := fmt.Sprint(len(r.Deleted), len(r.plan.Ledger.Holds), " ", r.plan.Reason.Code); got != "2000 2000 ledger-full" {
		t.Fatalf("deleted, held and the reason are %s", got)
	}
}

func TestALateRecordOfAnEvictionSparesTheSuccessor(t *testing.T) {
	r := draw(t, "a:N/NN b:N/N")
	r.hold(model.CauseRollout, "b-worker-0")
	_, verdicts := plan.Evictions(r.Snapshot(), []plan.Eviction{{Pod: picture.Key("a-worker-0")}})
	recorded := func() int {
		return len(plan.RecordEvictions(r.Snapshot(), []plan.Eviction{verdicts[0].Refused}).Ledger.Evictions)
	}
	if !verdicts[0].Record || recorded() != 1 {
		t.Fatalf("the refusal is not recorded: %+v", verdicts[0])
	}
	if r.Put("a-worker-0", 'N'); recorded() != 0 {
		t.Error("the successor has got the record")
	}
	if waiting := plan.RecordEvictions(r.Snapshot(), []plan.Eviction{{Pod: picture.Key("a-worker-0")}}).Ledger.Evictions; len(waiting) != 1 || waiting[0].UID != r.Pod("a-worker-0").UID {
		t.Errorf("by name alone, the records are %+v", waiting)
	}
}
