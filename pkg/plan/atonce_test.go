package plan_test

import (
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// The forecast is compared with the wave that really goes, so that the two cannot drift apart.
func TestAtOnceIsTheWaveThatFollows(t *testing.T) {
	budget := func(s *site) { s.Budget("pdb", "rollout-group=trino", "max=2") }
	for name, tc := range map[string]struct {
		fleet string
		with  func(*site)
		want  int
	}{
		"in service":                    {"a:N/oooooo", nil, 3},
		"in service, under a budget":    {"a:N/oooooo", budget, 2},
		"in service, one worker stays":  {"a:N/ooo", nil, 2},
		"labelled":                      {"a:L/LLLLLL b:N/N", nil, 3},
		"workers alone are drained too": {"a:N/oooooo b:N/N", nil, 5},
		"drained":                       {"a:o/oooooo b:N/N", nil, 5},
		"drained, under a wider budget": {"a:o/oooooo b:N/N", budget, 2},
		"a lone cluster is not drained": {"a:o/oooooo", nil, 3},
		"without Trino, all may go":     {"a:N/ooo b:N/N", func(s *site) { s.Config.Defaults.Trino = nil }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			s := drawSite(t, tc.fleet)
			s.Config.Defaults.Trino.DrainedMaxUnavailable = &config.Amount{Value: 5}
			s.annotate("a-worker", model.AnnotationMaxUnavailable, "3")
			if tc.with != nil {
				tc.with(s)
			}
			s.Config.Defaults.Paused = true
			s.restarts("")
			forecast := s.plan.AtOnce(s.plan.Clusters[0].Sets[0])
			s.Config.Defaults.Paused = false
			wave := s.next()
			if wave == "" {
				s.quiet()
				wave = s.next()
			}
			if went := len(strings.Fields(wave)); forecast != went || went != tc.want {
				t.Errorf("%d were forecast and %q went, want %d", forecast, wave, tc.want)
			}
		})
	}
}
