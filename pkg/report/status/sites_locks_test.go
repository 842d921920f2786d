package status

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestSitesThatKeepOneLockInTwoPlacesAreReported(t *testing.T) {
	for name, tc := range map[string]struct {
		here  string
		west  map[string]string
		split bool
	}{
		"kept here":              {"", map[string]string{"lock": "east"}, false},
		"kept there":             {"west", map[string]string{"lock": ""}, false},
		"kept at a third":        {"north", map[string]string{"lock": "hub"}, false},
		"another gateway":        {"", map[string]string{"other": ""}, false},
		"lockSite forgotten":     {"", map[string]string{"lock": ""}, true},
		"each names the other":   {"west", map[string]string{"lock": "east"}, true},
		"west ignores the third": {"north", map[string]string{"lock": ""}, true},
	} {
		seen := []model.Site{{Name: "west", Statuses: map[string]string{"": stored{Daemon: &Daemon{Locks: tc.west}}.encode()}}, {Name: "lost"}}
		if got := splitLocks(map[string]string{"lock": tc.here}, seen); (len(got) == 1) != tc.split {
			t.Errorf("%s: %v", name, got)
		}
	}
}
