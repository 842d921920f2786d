package reasons

import (
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestAdviceFitsTheDetail(t *testing.T) {
	for reason, want := range map[model.Reason]string{
		{Code: model.CodeBusy, Detail: "unfinished queries: 1"}:                 "Wait for the queries",
		{Code: model.CodeBusy, Detail: Quiet + "that must last 10s"}:            "Nothing",
		{Code: model.CodeMaxUnavailable, Detail: "it is not Ready"}:             "Nothing",
		{Code: model.CodeMaxUnavailable, Detail: Failing + "container crashes"}: "Find out why",
	} {
		if got := AdviceFor(reason); !strings.HasPrefix(got, want) {
			t.Errorf("%+v: %q, want %q", reason, got, want)
		}
	}
}

// A code covers several sentences, and few codes name a pod or a right in all of them.
func TestAdvicePointsAtNothingThatItsReasonMayLack(t *testing.T) {
	for code, row := range table {
		if strings.Contains(row.advice, "named pod") || strings.Contains(row.advice, "named right") {
			t.Errorf("%s: %s", code, row.advice)
		}
	}
}
