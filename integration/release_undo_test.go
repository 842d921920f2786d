package integration

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// Each release is synced over the one before, so all but the first are also bad fixes.
func TestAReleaseThatNeverStartsIsUndoneByItself(t *testing.T) {
	releaseEachKind(t, func(t *testing.T, s *releaseScene) {
		s.create(1, "a", "b", "c")
		s.guard(site.Settings{NoCanary: true})
		users := releaseLoad(s.Site, s.clusters, releaseLight)
		b, c := s.Keep("b", s.good), s.Keep("c", s.good)

		var last status.Verdict
		for _, bad := range []struct {
			name, catalog string
			change        fleet.Option
		}{
			{"a variable that coordinators need is removed", releaseCatalog, fleet.Variable("SECRET", "")},
			{"an image crashes", releaseCatalog, fleet.Image(fleet.BrokenImage)},
			{"an image cannot be pulled", releaseCatalog, fleet.Image("trino:broken-pull")},
			{"a catalog stops Trino", site.FailsToStart, releaseFirst},
		} {
			t.Log(bad.name)
			writeCatalogs(s.Env, bad.catalog)
			s.sync(bad.change)
			last = s.waitUndone("a", last, b, c)
			s.waitCode("b", model.CodeHeld, b, c)
			s.waitCode("c", model.CodeHeld, b, c)
		}
		s.Throughout(b)
		s.wantRestarts(map[string]int{"a": len(s.History().Deletions)})

		s.ResetHistory()
		writeCatalogs(s.Env, releaseCatalog)
		s.sync(fleet.Image(fleet.NewImage))
		s.finishes(s.goodBut(fleet.OldImage, fleet.NewImage))
		s.wantRestarts(map[string]int{"a": 2, "b": 2, "c": 2})
		if sent, failed := users.count(releaseLight); failed > 0 {
			t.Errorf("%d of %d queries failed", failed, sent)
		}
	})
}

func TestAnUndoGoesBackPastABadFixThoughKubernetesKeepsNoHistory(t *testing.T) {
	releaseEachKind(t, func(_ *testing.T, s *releaseScene) {
		s.create(1, "a", "b")
		kind := "statefulset"
		if s.deployments {
			kind = "deployment"
		}
		_, err := s.Kubectl("patch", kind, "a-worker", "a-coordinator", `--patch={"spec": {"revisionHistoryLimit": 0}}`)
		s.Must(err)
		s.guard(site.Settings{Group: "onBadRelease: hold"})
		held := s.Keep("b", s.good)

		s.sync(fleet.Variable("TUNING", site.FailsQueries))
		first := s.waitVerdict("a", model.VerdictBad, held)
		writeCatalogs(s.Env, site.FailsQueries)
		s.sync(fleet.Image(fleet.NewImage))
		s.waitStatus("a", "refuse its fix", func(c status.Cluster) bool {
			return c.Verdict.State == model.VerdictBad && c.Verdict.Release != first.Release
		}, held)
		s.WaitRunning("a", s.goodBut(fleet.OldImage, fleet.NewImage, releaseCatalog, site.FailsQueries))

		s.ResetHistory()
		statusStart(s.Env, "undo", "a").exits(0)
		s.waitUndone("a", status.Verdict{}, held)
		s.waitCode("b", model.CodeHeld, held)
		s.wantRestarts(map[string]int{"a": 2})
		s.WantSwitches("deactivate a", "activate a")
	})
}
