package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// strayed has a's release refused, and b's for a worker of it that broke b. No undo can be written.
func strayed(t *testing.T) *court {
	c := drawCourt(t, "a:o/o b:o/oo c:N/N")
	c.Config.Defaults.OnBadRelease, c.locked = config.UndoBadRelease, true
	c.failsProbe("a0, aC")
	c.Put("b-worker-1", 'N')
	c.uncounted["b-worker-1"] = true
	for range 2 {
		c.next()
		c.pass(time.Minute)
	}
	if c.finds("b", model.VerdictBad); !c.verdict("b").Bad.Stray {
		t.Fatalf("b is refused for %+v", c.verdict("b").Bad)
	}
	clear(c.faults)
	clear(c.uncounted)
	return c
}

func TestAStrayReleaseGoesOnOnceItsCauseIsPromoted(t *testing.T) {
	c := strayed(t)
	c.rule("a", model.OrderAccept)
	c.finish("b0, bC")
	c.finds("b", model.VerdictGood)
}

func TestAStrayReleaseStaysRefusedWhenItsCauseFleesFromIt(t *testing.T) {
	c := strayed(t)
	c.sync("fixed", "a")
	c.finish("a0, aC")
	c.pass(time.Hour)
	c.restarts("")
	c.finds("a", model.VerdictGood)
	c.finds("b", model.VerdictBad)
}

func TestAStrayReleaseThatSomebodyAbortsIsNotPardoned(t *testing.T) {
	c := strayed(t)
	c.rule("b", model.OrderAbort)
	c.rule("a", model.OrderAccept)
	c.restarts("")
	c.finds("b", model.VerdictBad)
}

func TestNewWorkersAreNotBlamedBesideTheirOldCoordinator(t *testing.T) {
	c := drawCourt(t, "a:o/oN b:N/N")
	c.Store(model.Ledger{Rolling: []model.Key{picture.Key("a")}})
	c.annotate("a-coordinator", model.AnnotationPaused, "true")
	c.faults["a probe"] = "no active worker"
	for range 3 {
		c.restarts("")
		c.pass(time.Minute)
	}
	c.finds("a", model.VerdictPending)
}

func TestAReleaseIsNotGoodWhileItsOnlyPodIsBeingEvicted(t *testing.T) {
	r := draw(t, "a:N/o")
	r.Store(model.Ledger{Holds: []model.Hold{{Pod: picture.Key("a-worker-0"), UID: r.Pod("a-worker-0").UID, Cause: model.CauseEviction, At: r.Now}}})
	r.restarts("")
	r.finds("a", model.VerdictPending)
}
