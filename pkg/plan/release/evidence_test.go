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
		found        model.Outcome
		pods         Census
		passedBefore bool
		want         model.Outcome
	}{
		"a failure of the target alone":           {model.Failed, Census{}, false, model.Failed},
		"a failure beside pods that passed":       {model.Failed, mixed, true, model.Failed},
		"a failure beside pods that did not":      {model.Failed, mixed, false, model.Unable},
		"a pass beside good pods":                 {model.Passed, mixed, false, model.Passed},
		"a pass while a pod is down":              {model.Passed, Census{Down: true}, true, model.Pending},
		"a pass while a pod is still on its way":  {model.Passed, Census{Coming: true}, true, model.Pending},
		"a failure while another pod is down too": {model.Failed, Census{Down: true}, false, model.Failed},
	} {
		if got := Weigh(Result{Outcome: tc.found}, tc.pods, model.Baseline{Passed: tc.passedBefore}).Outcome; got != tc.want {
			t.Errorf("%s: the outcome is %s, want %s", name, got, tc.want)
		}
	}
}
