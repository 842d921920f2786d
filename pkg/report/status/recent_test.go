package status

import (
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

func TestARestartIsListedOnceWithItsOwnTimeWheneverTheDaemonStopped(t *testing.T) {
	for name, tc := range map[string]struct{ published, held bool }{
		"before it published the restart": {false, true},
		"after it published the restart":  {true, true},
		"before it published the return":  {true, false},
	} {
		f := picture.Draw("a:/N")
		restart := Restart{Pod: picture.Key("a-worker-0"), Cause: model.CauseRollout, At: f.Now}
		f.Pod("a-worker-0").Since, f.Now = f.Now.Add(29*time.Second), f.Now.Add(time.Hour)
		var last Group
		if tc.published {
			last.Recent = []Restart{restart}
		}
		if tc.held {
			f.Store(model.Ledger{Holds: []model.Hold{{Pod: restart.Pod, UID: "old", Cause: restart.Cause, At: restart.At}}})
		}
		m := memoryOf(&last)
		m.takeOver(f.Snapshot())
		m.add(controller.Result{Plan: plan.Next(f.Snapshot(), nil), Acted: true})
		if restart.Seconds = 30; !slices.Equal(m.recent, []Restart{restart}) {
			t.Errorf("stopped %s: it lists %+v", name, m.recent)
		}
	}
}
