package realtrino

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualGivesTheRulesAndTheHookThatAreRun(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/trino.md")
	if err != nil {
		t.Fatal(err)
	}
	unindented := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, want := range []string{coordinatorRules, workerRules, preStopHook} {
		if !strings.Contains(unindented(string(manual)), unindented(want)) {
			t.Errorf("docs/trino.md lacks:\n%s", want)
		}
	}
}
