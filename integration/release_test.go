package integration

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func releaseVerdict(d *harness.Daemon, cluster string, state model.Verdict, parts ...string) {
	d.WaitLog(append(parts, "msg=verdict", "cluster="+cluster, "state="+string(state))...)
}

// releaseWantNoText looks wherever the daemon writes.
func releaseWantNoText(s *site.Site, d *harness.Daemon) {
	s.T.Helper()
	stored, err := s.Kubectl("get", "configmaps,events", "-o", "json")
	s.Must(err)
	if all := stored + d.Fetch("/metrics") + d.Fetch("/api/v1/status"); strings.Contains(all, "confidential") || len(d.Lines("confidential")) > 0 {
		s.T.Error("a query's text has left the daemon")
	}
}

func TestReleaseThatFailsItsRehearsalIsUndoneAndFailsNoQuery(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	// One cluster has both kinds of set, which go back in different ways.
	s.CreateServing(slices.Concat(fleet.Cluster("a", 1, fleet.Only(fleet.Worker, fleet.AsDeployment)), fleet.Cluster("b", 1))...)
	_, d := s.GuardDeployments(s.Config(site.Settings{NoCanary: true, Trino: "rehearse: {asOwner: true}"}))
	users := releaseLoad(s, []string{"a", "b"}, releaseLight, releaseOrders)
	s.ChangeClusters(fleet.Image("trino:nocatalog"), "a", "b")

	releaseVerdict(d, "a", model.VerdictBad, "check=rehearsal", "CATALOG_NOT_FOUND")
	releaseVerdict(d, "a", model.VerdictUndone)
	s.WaitRouted("a")
	s.WaitImages("a-worker", fleet.OldImage)
	for _, template := range []corev1.PodTemplateSpec{s.Deployment("a-worker").Spec.Template, s.Set("a-coordinator").Spec.Template} {
		if image := template.Spec.Containers[0].Image; image != "trino:nocatalog" {
			t.Errorf("the undo wrote %s into its owner's template", image)
		}
	}
	t.Log(statusSays(s.Env, "status", "release undone", "cluster b is held"))
	statusStart(s.Env, "wait").exits(3, "back on its last good release", "CATALOG_NOT_FOUND")
	t.Log(statusSays(s.Env, "plan", "cluster b is held"))
	s.WaitEvent("BadRelease", "CATALOG_NOT_FOUND")
	s.WantSwitches("deactivate a", "activate a")
	releaseWantNoText(s, d)

	s.ChangeClusters(fleet.Image(fleet.NewImage), "a", "b")
	statusStart(s.Env, "wait").exits(0)
	releaseVerdict(d, "b", model.VerdictGood, "2 queries are still valid")
	if sent, failed := users.count(releaseOrders); failed > 0 {
		t.Errorf("%d of %d queries failed", failed, sent)
	}
}

func TestReleaseThatFailsItsCanaryLeavesAndOutlastsItsLeader(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(1, "a", "b")
	config := s.Config(site.Settings{Group: "onBadRelease: hold", Trino: "rehearse: {}, canary: {for: 1h}"})
	d := s.StartDaemon(config)
	releaseLoad(s, []string{"a", "b"}, releaseLight, releaseBroken, releaseHeavy)
	s.ChangeClusters(fleet.Image("trino:nomemory"), "a", "b")

	releaseVerdict(d, "a", model.VerdictBad, "check=canary", "EXCEEDED_LOCAL_MEMORY_LIMIT")
	s.WaitStep("a", model.StepVerify)
	releaseWantNoText(s, d)
	d.Stop()
	d = s.StartDaemon(config)
	statusReaches(s.Env, d, model.CodeBadRelease, "EXCEEDED_LOCAL_MEMORY_LIMIT")
	// A new leader first lets b settle again.
	d.WaitLog("code=held")
	statusSays(s.Env, "status", "cluster b is held, since")
	statusStart(s.Env, "promote", "b").exits(1, "cluster b is held", "`trino-rollout promote "+s.Namespace+"/a -n "+s.Namespace+"`")
	s.WantStill("a-worker-0", "a-coordinator-0")
	s.WantSwitches("deactivate a", "activate a", "deactivate a")

	statusStart(s.Env, "promote", "a").exits(0, "accepted")
	releaseVerdict(d, "b", model.VerdictCanary)
	statusSays(s.Env, "status", "canary until")
	statusStart(s.Env, "promote", "b").exits(0, "canary ended")
	statusStart(s.Env, "wait").exits(0)
}

func TestReleaseIsJudgedByARealPrometheus(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(2, "a", "b")
	config := func(url, failIf string) string {
		return s.Config(site.Settings{Trino: fmt.Sprintf("canary: {for: 1s, minQueries: 0, promql: {url: %q, failIf: %q}}", url, failIf)})
	}
	d := s.StartDaemon(s.Config(site.Settings{}))
	url := "http://" + mixinStart(s.Env, d.Address).address
	s.Must(d.WriteConfig(config(url, "rate(no_such_metric[1m]) > 0")))
	d.WaitLog("config", "reload")
	s.Eventually(func() error {
		doctor := statusStart(s.Env, "doctor")
		if doctor.Wait() == nil {
			return errors.New("doctor finds no fault")
		}
		return statusHas(doctor.output(), "names the metric no_such_metric")
	})

	statusStart(s.Env, "restart", "a-worker", "b-worker").exits(0)
	statusReaches(s.Env, d, model.CodeCheckUnable, "names the metric no_such_metric")
	s.Must(d.WriteConfig(config(url, "rate(")))
	statusReaches(s.Env, d, model.CodeCanaryUnknown, "parse error")
	s.WantStill("a-worker-1", "a-worker-0")

	// The daemon's own series stand in for a cluster's.
	s.Must(d.WriteConfig(config(url, `trino_rollout_pods_desired{trino_cluster="{cluster}", statefulset="b-worker"}`)))
	s.WaitFor("a scrape", func() bool {
		return len(mixinGet[[]string](mixinPrometheus{s.Env, strings.TrimPrefix(url, "http://")}, "label/statefulset/values")) > 0
	})
	releaseVerdict(d, "a", model.VerdictGood, "failIf returns nothing")
	releaseVerdict(d, "b", model.VerdictBad, "check=promql")
	s.WantStill("a-worker-1", "a-worker-0", "b-worker-1", "b-worker-0")
	statusStart(s.Env, "undo", "b").exits(1, "no earlier release")
}

func TestWithoutTheWebhookAnAbortedStatefulSetSaysThatItCannotGoBack(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a")
	d := env.StartDaemon(harness.Quick)
	statusStart(env, "wait").exits(0)
	env.Change("a-worker", fleet.Image(fleet.BrokenImage))
	env.WaitDeleted("a-worker-1")
	statusSays(env, "status", "a-worker-1")

	statusStart(env, "abort", "a").exits(0, "aborted")
	statusStart(env, "wait").exits(3, "trino-rollout abort")
	statusSays(env, "status", "webhook")
	env.WantStill("a-worker-1")
	if set := env.Set("a-worker"); set.Spec.Template.Spec.Containers[0].Image != fleet.BrokenImage {
		t.Errorf("the daemon has written the template of %+v", set)
	}

	d.Stop()
	env.Change("a-worker", fleet.Image(fleet.OldImage))
	env.Must(d.WriteConfig(timingConfig("")))
	d.Run()
	statusStart(env, "wait").exits(0)
	env.WantOrder("a-worker-1", "a-worker-1")
}
