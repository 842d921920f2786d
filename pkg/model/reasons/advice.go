package reasons

import (
	"regexp"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const failingAdvice = "Find out why the container does not run. Start with `kubectl logs --previous POD`. Then sync a fix or a revert: it goes out by itself."

// Daemon is what advice must know of the one that it is given for.
type Daemon struct {
	Namespace string
	// Can reports whether it would carry out a subcommand for the reason's cluster. Nil means that it would.
	Can func(subcommand string) bool
}

var command = regexp.MustCompile("`trino-rollout (\\w+) ([^`]*)CLUSTER([^`]*)`")

// AdviceFor is the next thing to do about a reason. Each command in it can be typed as it stands, and a sentence whose
// command would be incomplete, or would fail, is left out.
func AdviceFor(reason model.Reason, d Daemon) string {
	advice := Advice(reason.Code)
	switch {
	case Idle(reason):
		advice = Advice(model.CodeTurn)
	case strings.HasPrefix(reason.Detail, Failing):
		advice = failingAdvice
	}
	return Complete(advice, reason, d)
}

// Complete fills in CLUSTER and POD in the commands of some sentences.
func Complete(advice string, reason model.Reason, d Daemon) string {
	var kept strings.Builder
	for sentence := range strings.SplitAfterSeq(advice, ". ") {
		if found := command.FindStringSubmatch(sentence); found != nil {
			if reason.Cluster.Namespace == "" || d.Namespace == "" || d.Can != nil && !d.Can(found[1]) {
				continue
			}
			sentence = strings.Replace(sentence, found[0], "`trino-rollout "+found[1]+" "+found[2]+reason.Cluster.String()+found[3]+" -n "+d.Namespace+"`", 1)
		}
		if !strings.Contains(sentence, " POD`") || reason.Pod.Name != "" {
			kept.WriteString(strings.Replace(sentence, " POD`", " "+reason.Pod.Name+" -n "+reason.Pod.Namespace+"`", 1))
		}
	}
	return strings.TrimSpace(kept.String())
}
