package plan_test

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestAPauseInMidTurnIsNoStall(t *testing.T) {
	s := drawSite(t, "a:o/o b:o/N c:N/N")
	s.Config.Defaults.MaxStalledClusters = 0
	s.Retemplate("b-coordinator", "other")
	s.restarts("")
	s.quiet()
	s.restarts("a-worker-0")
	s.annotate("a-coordinator", model.AnnotationPaused, "true")
	s.Put("a-worker-0", 'N')
	s.uncounted["a-worker-0"] = true
	s.waits(model.CodePaused, "a-coordinator is paused, which leaves cluster a half restarted")
	s.told("a false")

	// It holds up another change no longer than a stall would.
	s.pass(s.Config.Defaults.ProgressDeadline)
	s.restarts("")
	s.nothingIsStalled()
	s.quiet()
	s.finish("bC")
	s.backend("b").Routed = true
	s.waits(model.CodePaused, "a-coordinator")

	s.annotate("a-coordinator", model.AnnotationPaused, "false")
	clear(s.uncounted)
	s.restarts("")
	s.quiet()
	s.finish("aC")
	s.told("a false, b false, b true, a true")
	s.nothingIsStalled()
}
