package chart

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualGivesTheValuesThatAreRun(t *testing.T) {
	words := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(string(data)), " ")
	}
	// The manual has adoption in place of the label.
	if _, values, found := strings.Cut(words("values.yaml"), "worker:"); !found || !strings.Contains(words("../../../docs/helm.md"), values) {
		t.Errorf("docs/helm.md lacks: %s", values)
	}
}
