package release

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestACheckIsRunOnlyOnPodsThatShowTheRelease(t *testing.T) {
	one := Count{Target: 1}
	for name, tc := range map[string]struct {
		pods Census
		want bool
	}{
		"all on the target":           {Census{Coordinators: one, Workers: one}, true},
		"a first wave":                {Census{Coordinators: one, Workers: Count{Target: 1, Good: 7}}, true},
		"no worker shows the change":  {Census{Coordinators: one, Workers: Count{Good: 7, Lacking: true}}, false},
		"no coordinator is up":        {Census{Coordinators: Count{Lacking: true}, Workers: one}, false},
		"a worker of a third release": {Census{Coordinators: one, Workers: Count{Target: 7, Other: 1}}, false},
		"an outdated coordinator":     {Census{Coordinators: Count{Target: 1, Good: 1}, Workers: one}, false},
		"scaled to zero":              {Census{Coordinators: one, Parked: true}, false},
	} {
		if got := tc.pods.Testable(); got != tc.want {
			t.Errorf("%s: testable is %t", name, got)
		}
	}
}

func TestAResultIsWeighedByThePodsBesideIt(t *testing.T) {
	mixed := Census{Workers: Count{Target: 1, Good: 1}}
	for name, tc := range map[string]struct {
		found        Outcome
		pods         Census
		passedBefore bool
		want         Outcome
	}{
		"a failure of the target alone":           {Failed, Census{}, false, Failed},
		"a failure beside pods that passed":       {Failed, mixed, true, Failed},
		"a failure beside pods that did not":      {Failed, mixed, false, Unable},
		"a pass beside good pods":                 {Passed, mixed, false, Passed},
		"a pass while a pod is down":              {Passed, Census{Down: true}, true, Pending},
		"a pass while a pod is still on its way":  {Passed, Census{Coming: true}, true, Pending},
		"a failure while another pod is down too": {Failed, Census{Down: true}, false, Failed},
	} {
		if got := Weigh(Result{Outcome: tc.found}, tc.pods, model.Baseline{Passed: tc.passedBefore}).Outcome; got != tc.want {
			t.Errorf("%s: the outcome is %d, want %d", name, got, tc.want)
		}
	}
}
