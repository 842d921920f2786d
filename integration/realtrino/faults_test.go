//go:build realtrino

package realtrino

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
)

// The control for the tests of bad releases: each fault lets the probe's table be read, and fails a user with its error.
func TestEachFaultFailsAUser(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: []realtrino.Cluster{{Name: "a"}}, Shop: true, Values: []realtrino.Values{realtrino.OwnWorker}})
	failures := func() (all string) {
		// Trino does not wait for a coordinator to announce itself, as it does for a worker.
		s.Eventually(func() error { return s.site.WarmUp(s.Ctx) })
		for _, work := range realtrino.ShopWorks {
			if err := realtrino.Do(s.Ctx, s.site.Python, s.site.ClusterURL("a"), work); err != nil {
				all += fmt.Sprintf("%s: %v\n", work.Name, err)
			}
		}
		return all
	}
	if got := failures(); got != "" {
		t.Fatalf("a sound release fails:\n%s", got)
	}
	for _, fault := range realtrino.Faults {
		s.upgrade(s.site.Spoiled(fault)...)
		s.WaitRolledOut()
		if got := failures(); !strings.Contains(got, string(fault)) {
			t.Errorf("want %s among the failures:\n%s", fault, got)
		}
	}
}
