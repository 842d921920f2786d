package integration

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

func TestNoNewPodOfAHeldClusterGetsTheRefusedRelease(t *testing.T) {
	releaseEachKind(t, func(t *testing.T, s *releaseScene) {
		s.create(2, "a", "b")
		s.guard(site.Settings{})
		users := releaseLoad(s.Site, s.clusters, releaseLight)
		held := s.Keep("b", s.good)

		writeCatalogs(s.Env, site.FailsQueries)
		s.sync(fleet.Variable("TUNING", site.FailsQueries))
		s.waitUndone("a", status.Verdict{}, held)
		s.waitCode("b", model.CodeHeld, held)
		s.WantSwitches("deactivate a", "activate a")
		undone := s.Keep("a", s.good)

		mend := s.Inject(s.pods("b", fleet.Worker)[0], kubelet.Unready)
		s.Consistently(releaseRepairAfter+time.Second, held)
		s.Throughout(held)
		mend()
		s.WaitRunning("b", s.good)

		s.getsNewWorkers("b")
		s.replace("b", fleet.Coordinator, s.WaitEvicted)
		s.WaitNoTurn()
		s.replace("a", fleet.Worker, s.DeletePod)
		s.waitCode("b", model.CodeHeld, held, undone)
		statusStart(s.Env, "wait").exits(3)

		// Nobody has the bad release, so its revert has nothing to restart.
		s.ResetHistory()
		writeCatalogs(s.Env, releaseCatalog)
		s.sync()
		s.finishes(s.good)
		s.wantRestarts(nil)
		s.Must(held())
		if sent, failed := users.count(releaseLight); failed > 0 {
			t.Errorf("%d of %d queries failed", failed, sent)
		}
	})
}

func TestTheLastRoutedClusterOutlivesKubernetesRecordOfItsRelease(t *testing.T) {
	releaseEachKind(t, func(_ *testing.T, s *releaseScene) {
		s.create(2, "a", "b")
		s.guard(site.Settings{Group: "onBadRelease: hold"})
		held := s.Keep("b", s.good)
		s.sync(fleet.Variable("TUNING", site.FailsQueries))
		s.waitVerdict("a", model.VerdictBad, held)
		s.waitCode("b", model.CodeHeld, held)

		// One worker less is no outage, so a stays out.
		slow := s.pods("b", fleet.Worker)[0]
		letGo := s.Inject(slow, kubelet.StuckTerminating)
		s.WaitEvicted(slow)
		s.Consistently(releaseRepairAfter, held)
		letGo()
		s.WaitRunning("b", s.good)
		s.getsNewWorkers("b")
		s.WantSwitches("deactivate a")

		s.replace("b", fleet.Worker, func(pod string) {
			_, err := s.Kubectl("delete", "replicasets,controllerrevisions", "--selector="+fleet.ClusterLabel+"=b,"+fleet.RoleLabel+"="+fleet.Worker)
			if s.Must(err); !s.deployments {
				s.DeletePod(pod)
			}
		})
		s.replace("b", fleet.Worker, s.DeletePod)
		s.waitCode("b", model.CodeHeld, held)
		// A ReplicaSet takes its pods along, and a may stand in until the daemon has seen b work again.
		s.WaitFor("b to serve", func() bool { return s.Unfit("b") == "" })
		s.ThroughTimers(2*releaseRepairAfter, held)
		s.WaitFor("a to be out", func() bool { return !s.Gateway.Active("a") })
		s.Forgive()

		s.sync(fleet.Variable("HEAP", "9g"))
		s.finishes(s.goodBut("8g", "9g"))
	})
}

func TestAWaitingClusterGetsItsReleaseOnlyInItsTurn(t *testing.T) {
	releaseEachKind(t, func(_ *testing.T, s *releaseScene) {
		s.create(2, "a", "b")
		s.guard(site.Settings{NoCanary: true, Group: "soak: 1h"})
		waiting := s.Keep("b", s.good)
		endQuery := s.BeginQuery("a")
		writeCatalogs(s.Env, "connector.name=iceberg")
		s.sync(fleet.Image(fleet.NewImage))
		s.WaitStep("a", model.StepDrain)

		// a is out and has not begun, so its own new workers must match its coordinator too.
		s.replace("a", fleet.Worker, s.DeletePod)
		s.replace("b", fleet.Worker, s.DeletePod)
		endQuery()
		s.waitCode("b", model.CodeSoak, waiting)
		s.getsNewWorkers("b")
		s.Must(waiting())

		s.ResetHistory()
		s.Must(s.d.WriteConfig(s.config(site.Settings{NoCanary: true})))
		s.finishes(s.goodBut(fleet.OldImage, fleet.NewImage, releaseCatalog, "connector.name=iceberg"))
		s.wantRestarts(map[string]int{"b": 4})
	})
}

// A config that names its cluster, and so its checksum, has another value in each.
func TestAHoldOutlastsAnUnrelatedChangeAndTheRevertOfAnotherCluster(t *testing.T) {
	releaseEachKind(t, func(_ *testing.T, s *releaseScene) {
		s.create(1, "a", "b")
		s.guard(site.Settings{})
		held := s.Keep("b", s.good)
		staysHeld := func() {
			s.ThroughTimers(releaseRepairAfter, held)
			s.waitCode("b", model.CodeHeld, held)
			s.wantRestarts(map[string]int{"a": 4})
		}
		for _, cluster := range s.clusters {
			s.ChangeClusters(fleet.Variable("TUNING", site.FailsQueries+" on "+cluster), cluster)
		}
		s.waitUndone("a", status.Verdict{}, held)

		s.ChangeClusters(fleet.PodAnnotation("rotated", "once"), "b")
		staysHeld()
		s.ChangeClusters(releaseFirst, "a")
		staysHeld()
		s.ChangeClusters(fleet.PodAnnotation("rotated", "twice"), "b")
		staysHeld()

		s.ChangeClusters(fleet.Variable("TUNING", ""), "b")
		s.finishes(s.good)
		s.wantRestarts(map[string]int{"a": 4, "b": 2})
	})
}
