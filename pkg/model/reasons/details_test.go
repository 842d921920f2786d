package reasons

import (
	"regexp"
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
		if got := AdviceFor(reason, Daemon{}); !strings.HasPrefix(got, want) {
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

func TestAnAdvisedCommandIsWholeOrLeftOut(t *testing.T) {
	known := model.Reason{Cluster: model.Key{Namespace: "prod", Name: "etl"}, Pod: model.Key{Namespace: "prod", Name: "etl-worker-0"}}
	for code := range table {
		known.Code = code
		for _, advice := range []string{AdviceFor(known, Daemon{Namespace: "ops"}), AdviceFor(model.Reason{Code: code}, Daemon{})} {
			if advice == "" || strings.Contains(advice, "CLUSTER") || strings.Contains(advice, "POD") {
				t.Errorf("%s advises %q", code, advice)
			}
			for _, typed := range regexp.MustCompile("`(trino-rollout|kubectl) [^`]*`").FindAllString(advice, -1) {
				if !strings.Contains(typed, "prod/etl") && !strings.Contains(typed, "etl-worker-0") || !strings.Contains(typed, " -n ") {
					t.Errorf("%s advises %s, which cannot be typed as it stands", code, typed)
				}
			}
		}
	}
	known.Code = model.CodeBadRelease
	want := "Sync a fix or a revert. If the release is fine, run `trino-rollout promote prod/etl -n ops`."
	if got := AdviceFor(known, Daemon{Namespace: "ops", Can: func(subcommand string) bool { return subcommand != "undo" }}); got != want {
		t.Errorf("a daemon that cannot undo advises %q", got)
	}
}
