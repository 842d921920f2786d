package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestCoordinatorsThatAllWantALoginSaySo(t *testing.T) {
	for _, fleet := range []string{"a:o/oo b:o/oo", "a:N/oo b:N/oo"} {
		s := drawSite(t, fleet)
		s.Config.Defaults.Trino = config.Default().Defaults.Trino
		for _, fault := range []string{"a queries", "a workers", "a probe", "b queries", "b workers", "b probe"} {
			s.faults[fault] = "Trino asks for a login"
		}
		s.waits(model.CodeTrinoUnknown, "a-coordinator-0: Trino asks for a login")
	}
}

func TestSetsWithoutACoordinatorAreNotAskedByDefault(t *testing.T) {
	r := draw(t, "a:/oo b:/o")
	r.Config.Defaults.Trino = config.Default().Defaults.Trino
	r.readings = func() model.Readings {
		if r.plan != nil && len(r.plan.Questions) > 0 {
			t.Fatalf("it asks %+v", r.plan.Questions)
		}
		return model.Readings{Coordinators: map[string]model.Report{}}
	}
	r.finish("a1, a0, b0")
}

func TestAChangeThatOnlyTheRevisionShowsSettlesToo(t *testing.T) {
	r := draw(t, "a:N/N")
	r.Config.Settle = 10 * time.Second
	r.restarts("")
	r.pass(time.Minute)
	r.Set("a-worker").Revision = "newer"
	r.waits(model.CodeSettling, "unchanged for 10s")
	r.pass(10 * time.Second)
	r.restarts("a-worker-0")
}
