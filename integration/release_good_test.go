//go:build goodreleases

package integration

import (
	"fmt"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// In each of twenty rollouts one user keeps sending a broken query, and a table that three others read is dropped:
// before the first cluster's rehearsal, or during its canary.
func TestNoGoodReleaseIsRefused(t *testing.T) {
	t.Parallel()
	for lane := range 4 {
		t.Run(fmt.Sprint(lane), func(t *testing.T) {
			t.Parallel()
			s := site.New(harness.New(t), site.Options{})
			s.CreateClusters(1, "a", "b")
			d := s.StartDaemon(s.Config(site.Settings{Trino: "rehearse: {}, canary: {for: 8s}"}))
			users := releaseLoad(s, []string{"a", "b"}, releaseBroken, releaseDropped, releaseDropped, releaseDropped, releaseLight, releaseOrders)
			for run := range 5 {
				users.drop(false)
				sent, _ := users.count(releaseLight)
				s.WaitFor("the table to be read", func() bool { now, _ := users.count(releaseLight); return now > sent+10 })
				s.ChangeClusters(fleet.Image(fmt.Sprint("trino:good", run)), "a", "b")
				s.WaitFor("a to leave", func() bool { return !s.Gateway.Active("a") })
				if (lane+run)%2 == 1 {
					s.WaitFor("a to be back", func() bool { return s.Gateway.Routed("a") })
				}
				users.drop(true)
				statusStart(s.Env, "wait").exits(0)
			}
			good := d.Lines("msg=verdict", "state="+string(model.VerdictGood))
			if t.Log(good); len(good) != 10 || len(d.Lines("state=bad"))+len(d.Lines(turnCode(model.CodeUnchecked))) > 0 {
				t.Error("not every release was checked and passed on both clusters")
			}
			for _, text := range []string{releaseLight, releaseOrders, releaseDropped, releaseBroken} {
				sent, failed := users.count(text)
				if t.Logf("%s: %d of %d failed", text, failed, sent); (failed > 0) != (text == releaseDropped || text == releaseBroken) {
					t.Error("the wrong queries failed")
				}
			}
		})
	}
}
