package integration

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// refusesNothing is a check for the waits.
func (s *releaseScene) refusesNothing() error {
	for _, cluster := range s.clusters {
		if c, err := s.d.Cluster(s.Ctx, cluster); err == nil && c.Verdict.Refused != "" {
			return fmt.Errorf("%s has refused a release: %+v", cluster, c.Verdict)
		}
	}
	return nil
}

func TestAGatewayOutageRefusesNoRelease(t *testing.T) {
	releaseEachKind(t, func(_ *testing.T, s *releaseScene) {
		const deadline = 8 * time.Second
		s.create(1, "a", "b")
		s.guard(site.Settings{Group: "progressDeadline: " + deadline.String(), Trino: "rehearse: {}, canary: {for: 5s}"})
		releaseLoad(s.Site, s.clusters, releaseLight)
		outage := func() {
			s.Gateway.SetFault(gateway.Down)
			s.Consistently(deadline+releaseRepairAfter, s.refusesNothing)
			s.Gateway.SetFault(nil)
		}

		s.sync(fleet.Image(fleet.NewImage), fleet.Only(fleet.Coordinator, fleet.Delays(time.Second, 0)))
		s.WaitFor("a's coordinator to restart", func() bool { return len(s.Recorder.History().Deletions) == 2 })
		outage()
		s.waitVerdict("b", model.VerdictCanary, s.refusesNothing)
		outage()
		s.waitVerdict("b", model.VerdictGood, s.refusesNothing)

		s.finishes(s.goodBut(fleet.OldImage, fleet.NewImage))
		s.wantRestarts(map[string]int{"a": 2, "b": 2})
	})
}

func TestAFleetFirstSeenInMidChangeHoldsOnlyTheStalledChange(t *testing.T) {
	releaseEachKind(t, func(_ *testing.T, s *releaseScene) {
		s.create(1, "a", "b", "c")
		// Pods differ from their templates by what admission has done to them, which is no change.
		_, err := s.Kubectl("set", "image", "pods", "--all", "trino=mirror.invalid/"+fleet.OldImage)
		s.Must(err)
		settings := site.Settings{Group: "clusters: {a: {progressDeadline: 4s}}"}
		if s.deployments {
			// Only the webhook keeps Kubernetes from rolling a Deployment, so the daemon is made to forget instead.
			s.guard(site.Settings{Group: "paused: true"})
		}
		nowhere := func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.NodeSelector = map[string]string{"pool": "none"} }
		s.ChangeClusters(nowhere, "a", "b")
		s.ChangeClusters(fleet.Variable("HEAP", "9g"), "c")
		held := s.Keep("b", s.good)
		if s.deployments {
			s.d.Stop()
			_, err = s.Kubectl("delete", "configmap", "trino-rollout-ledger-"+fleet.Group)
			s.Must(err)
			s.Must(s.d.WriteConfig(s.config(settings)))
			s.d.Run()
		} else {
			s.hooks, s.d = s.GuardDeployments(s.config(settings))
		}

		s.waitStatus("a", "stall", func(c status.Cluster) bool { return c.State == status.Stalled }, held)
		s.waitVerdict("c", model.VerdictGood, held)
		s.WaitRunning("c", s.goodBut("8g", "9g"))
		s.Throughout(held)
		s.Must(s.refusesNothing())
		s.wantRestarts(map[string]int{"a": 1, "c": 2})
	})
}

// As when an operator rejects a change: the person thinks that a release is under way, and no set has one.
func TestAbortWithNoReleaseUnderWayCondemnsNothing(t *testing.T) {
	releaseEachKind(t, func(_ *testing.T, s *releaseScene) {
		s.create(1, "a", "b")
		s.guard(site.Settings{})
		aborts := func() {
			s.ResetHistory()
			_ = statusStart(s.Env, "abort", "a").Wait()
			s.Throughout(s.refusesNothing)
			statusStart(s.Env, "wait").exits(0)
			s.wantRestarts(nil)
		}
		aborts()
		s.sync(fleet.Image(fleet.NewImage))
		s.finishes(s.goodBut(fleet.OldImage, fleet.NewImage))
		aborts()
		s.WantSwitches(turnSwitches("a", "b")...)
	})
}
