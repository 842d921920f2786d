//go:build realtrino

package realtrino

import (
	"slices"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/real/realgateway"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
)

func loneScene(t *testing.T, gateway bool) *scene {
	return newScene(t, realtrino.Lone(gateway, realtrino.Previous, realtrino.Current))
}

// refuses has two kinds of bad release tried on top of the nth change, and then reverted.
func (s *scene) refuses(n int, works ...realtrino.Work) {
	s.T.Helper()
	_, good := s.site.After(n)
	s.startLoad(works...)
	before := s.PodsOf(aCoordinator)[0].UID + s.PodsOf(aWorker)[0].UID
	for _, bad := range []realtrino.Values{realtrino.NoTPCH, realtrino.NoStart} {
		s.upgrade(append(slices.Clone(good), bad)...)
		if out, err := s.daemon.Wait(s.Ctx); err == nil || !strings.Contains(err.Error(), "on a standby") {
			s.T.Errorf("%s was not refused on a standby: %s%v", bad, out, err)
		}
		s.Eventually(func() error { return s.site.OnlyOwnPods(s.Ctx) })
		s.waitQueries(20)
	}
	s.Must(s.site.Change(s.Ctx, s.daemon, n))
	s.wantNoneFailed(s.load.Stop())
	if s.PodsOf(aCoordinator)[0].UID+s.PodsOf(aWorker)[0].UID != before {
		s.T.Error("a pod of the cluster was restarted")
	}
}

func TestALoneClusterRefusesBadReleasesOnAStandby(t *testing.T) {
	s := loneScene(t, false)
	s.installDaemon(s.site.PlainConfig())
	s.refuses(0, realtrino.Sparse...)
}

func TestAStandbyStandsInForALoneClusterThatIsNeverQuiet(t *testing.T) {
	s := loneScene(t, true)
	s.installDaemon(s.site.PlainConfig() + "    standby: {}\n")
	busy := []realtrino.Work{realtrino.Short, realtrino.Short.AsShipped(), realtrino.Long, realtrino.SlowReader}
	s.startLoad(busy...)

	s.Must(s.site.Change(s.Ctx, s.daemon, 1))
	s.Must(s.site.Change(s.Ctx, s.daemon, 2))

	s.waitQueries(max(10, 500-s.ended()))
	s.wantNoneFailed(s.load.Stop())
	s.refuses(2, busy...)
}

func TestAStandbyOfStatefulSetsStandsInOverHTTPS(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: twoStatefulSets[:1], Secure: true, StopAtOnce: true, Gateway: realgateway.Options{AnyName: true}})
	s.installDaemon(s.site.DaemonConfig() + "    standby: {}\n    canary: null\n")
	s.startLoad()

	s.upgrade(realtrino.WithPasswords.Rebuilt())

	out, err := s.daemon.Wait(s.Ctx)
	if t.Log(out); err != nil || !strings.Contains(s.daemon.Log(s.Ctx), "add backend") {
		t.Errorf("no standby has stood in: %v", err)
	}
	s.wantNoFailedQuery()
}
