package integration

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestALedgerThatIsLostDuringAHoldSpreadsNoBadRelease(t *testing.T) {
	t.Parallel()
	const name = "trino-rollout-ledger-" + fleet.Group
	for _, loss := range []string{"deleted", "deleted while no daemon runs", "restored"} {
		t.Run(loss, func(t *testing.T) {
			t.Parallel()
			s := releaseNewScene(t, loss == "deleted")
			s.create(1, "a", "b", "c")
			s.guard(site.Settings{Group: "onBadRelease: hold"})
			ledgers := s.Client.CoreV1().ConfigMaps(s.Namespace)
			earlier, err := ledgers.Get(s.Ctx, name, metav1.GetOptions{})
			s.Must(err)
			s.sync(site.ProbeError("no catalog"))
			s.waitCode("a", model.CodeBadRelease)
			s.waitCode("c", model.CodeHeld)

			switch loss {
			case "deleted":
				err = ledgers.Delete(s.Ctx, name, metav1.DeleteOptions{})
			case "restored":
				earlier.ResourceVersion = ""
				_, err = ledgers.Update(s.Ctx, earlier, metav1.UpdateOptions{})
			default:
				s.d.Kill()
				err = ledgers.Delete(s.Ctx, name, metav1.DeleteOptions{})
				s.d.Run()
			}
			s.Must(err)
			s.d.WaitLog("msg=warning", turnCode(model.CodeLedgerLost), "restored from the daemon's Lease")
			s.waitCode("a", model.CodeBadRelease)
			s.waitCode("b", model.CodeHeld)
			s.Consistently(5*time.Second, s.Keep("b", s.good))
			s.wantRestarts(map[string]int{"a": 2})
			s.WantSwitches("deactivate a")

			s.sync()
			s.finishes(s.good)
			s.wantRestarts(map[string]int{"a": 4})
		})
	}
}
