package api

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// One import of a typed client of client-go brings all groups back, and a third of the binary with them.
func TestTheProductLinksOnlyTheGroupsThatItUses(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "../../../cmd/trino-rollout").Output()
	if err != nil {
		t.Fatal(err)
	}
	// The webhooks read these, and send no request for them.
	used := []string{"admission/v1", "authentication/v1", "autoscaling/v1"}
	for version := range groups {
		name, _, _ := strings.Cut(version.Group, ".")
		if name == "" {
			name = "core"
		}
		used = append(used, name+"/"+version.Version)
	}
	whole := regexp.MustCompile(`^k8s.io/client-go/(kubernetes|informers|listers|discovery|applyconfigurations)$`)
	linked := 0
	for pkg := range strings.FieldsSeq(string(out)) {
		group, isGroup := strings.CutPrefix(pkg, "k8s.io/api/")
		if isGroup {
			linked++
		}
		if isGroup && !slices.Contains(used, group) || whole.MatchString(pkg) {
			t.Errorf("the product links %s", pkg)
		}
	}
	if linked < len(groups) {
		t.Errorf("go list names only %d groups:\n%s", linked, out)
	}
}
