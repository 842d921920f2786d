package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// syncsOne gives one cluster the first templates with these changes, and a checksum of its own unless there are none.
func (s *releaseScene) syncsOne(cluster, commit string, changes ...fleet.Option) {
	s.T.Helper()
	if commit != "" {
		changes = append(changes, fleet.PodAnnotation("checksum/config", commit+cluster))
	}
	s.ChangeClusters(func(set *appsv1.StatefulSet) {
		for _, change := range append([]fleet.Option{releaseFirst}, changes...) {
			change(set)
		}
	}, cluster)
}

func (s *releaseScene) object(set string) metav1.Object {
	if s.deployments {
		return s.Deployment(set)
	}
	return s.Set(set)
}

// shows waits until Argo CD would show a health for both sets of a cluster.
func (s *releaseScene) shows(cluster, health string, checks ...func() error) {
	s.T.Helper()
	for _, role := range []string{fleet.Worker, fleet.Coordinator} {
		s.Eventually(func() error {
			for _, check := range checks {
				s.Must(check())
			}
			return statusHas(argoHealth(s.Env, s.object(cluster+"-"+role)), health)
		})
	}
}

func TestStagesAndOneApprovalSurviveSyncsInTheWrongOrder(t *testing.T) {
	releaseEachKind(t, func(_ *testing.T, s *releaseScene) {
		s.create(1, "dev", "p", "q")
		urlFile, hears := receiveNotices(s.Env, fleet.Group)
		s.guard(site.Settings{Top: "notify: [{urlFile: " + urlFile + "}]", Group: "stages: [{clusters: [dev]}, {clusters: [p, q], approve: manual}]"})

		s.syncsOne("p", "catalog")
		s.waitCode("p", model.CodeSync)
		statusSays(s.Env, "status", "at most for its change to reach all of stage 1", "annotation checksum/config")
		s.shows("p", "Progressing")
		s.syncsOne("dev", "catalog")
		statusStart(s.Env, "wait", "dev").exits(0)
		s.shows("dev", "Healthy")
		s.waitCode("p", model.CodeSync)
		hears("started")

		s.syncsOne("q", "catalog")
		s.shows("q", "Suspended: stage 2 needs approval")
		statusStart(s.Env, "wait", "p", "--until-gate").exits(0, "when its gate opens")
		s.wantRestarts(map[string]int{"dev": 2})
		statusStart(s.Env, "promote", "p").exits(0)
		statusStart(s.Env, "wait").exits(0)
		s.shows("q", "Healthy")
		s.WantSwitches(turnSwitches("dev", "p", "q")...)
		hears("started", "approval", "finished")
	})
}

func TestARevertThatReachesEachClusterAtItsOwnTimeSpreadsNothing(t *testing.T) {
	releaseEachKind(t, func(_ *testing.T, s *releaseScene) {
		s.create(1, "dev", "other", "prod")
		s.ChangeClusters(fleet.Label(model.LabelGroup, "apart"), "other")
		s.guard(site.Settings{Group: "stages: [{clusters: [dev]}]"})
		untouched := []func() error{s.Keep("prod", s.good), s.Keep("other", s.good)}

		s.syncsOne("dev", "bad", fleet.Only(fleet.Coordinator, fleet.Variable("SECRET", "")))
		s.waitUndone("dev", status.Verdict{})
		s.shows("dev", "Degraded: release")
		s.syncsOne("dev", "")
		if health := argoHealth(s.Env, s.object("dev-worker")); strings.HasPrefix(health, "Degraded") {
			s.T.Fatalf("the sync of the revert would fail at once: %s", health)
		}
		s.shows("dev", "Healthy")

		// Only their checksums show that this is the same commit.
		for _, cluster := range []string{"prod", "other"} {
			s.syncsOne(cluster, "bad")
			s.shows(cluster, "Degraded: cluster "+cluster+" is held", untouched...)
			statusStart(s.Env, "expedite", cluster, "--for=1h").exits(0)
			statusStart(s.Env, "wait", cluster).exits(3, "a change to annotation checksum/config at about the same time")
		}
		s.Throughout(func() error { return errors.Join(untouched[0](), untouched[1]()) })
		for _, cluster := range []string{"prod", "other"} {
			s.syncsOne(cluster, "")
			s.shows(cluster, "Healthy", untouched...)
		}
		statusStart(s.Env, "wait").exits(0)
		for _, deletion := range s.History().Deletions {
			if deletion.Cluster != "dev" {
				s.T.Errorf("a pod of %s was restarted", deletion.Cluster)
			}
		}
	})
}

func TestOnlyTheSameFileOfAConfigMapIsHeld(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	for _, cluster := range []string{"a", "b", "c"} {
		writeConfigMap(env, cluster, "first.properties", cluster)
		env.Create(fleet.Set(cluster, fleet.Worker, 1, mountConfigMap(cluster)))
	}
	_, d := env.GuardDeployments("settle: 500ms\ndefaults: {trino: null, configMaps: keep}")
	statusStart(env, "wait").exits(0)
	add := func(cluster, file string) {
		_, err := env.Kubectl("patch", "configmap", cluster, "--patch", fmt.Sprintf(`{"data": {%q: %q}}`, file, cluster))
		env.Must(err)
	}
	statusStart(env, "pause", "a").exits(0)
	add("a", "hive.properties")
	statusStart(env, "wait", "a", "--until-gate").exits(0, "a-worker is paused")
	statusStart(env, "abort", "a").exits(0)
	releaseVerdict(d, "a", model.VerdictBad)

	add("b", "hive.properties")
	add("c", "iceberg.properties")
	statusStart(env, "wait", "b").exits(3, "a change to file hive.properties")
	statusStart(env, "wait", "c").exits(0)
	env.WantOrder("c-worker-0")
}

func TestARejectedConfigIsAnnouncedOnce(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	urlFile, hears := receiveNotices(env, "")
	config := harness.Quick + "notify: [{urlFile: " + urlFile + "}]\n"
	d := env.StartDaemon(config)
	env.Must(d.WriteConfig(config + "setle: 1s\n"))
	hears("config-rejected")
	env.Must(d.WriteConfig(config + "settle: soon\n"))
	hears("config-rejected", "config-rejected")
	time.Sleep(2 * time.Second)
	hears("config-rejected", "config-rejected")
}

// ownedByCatalogs makes the ConfigMap "catalogs", which stands in for an operator's object.
func ownedByCatalogs(env *harness.Env, controls bool) fleet.Option {
	env.T.Helper()
	writeCatalogs(env, releaseCatalog)
	owner, err := env.Client.CoreV1().ConfigMaps(env.Namespace).Get(env.Ctx, "catalogs", metav1.GetOptions{})
	env.Must(err)
	return func(set *appsv1.StatefulSet) {
		set.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID, Controller: &controls}}
	}
}

func TestWaitGivesAnOperatorTimeToWriteItsSets(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1, ownedByCatalogs(env, true)))
	env.StartDaemon(harness.Quick)
	statusStart(env, "wait", "--quiet-for=0").exits(0)

	waiting := statusStart(env, "wait", "--timeout=20s")
	waiting.waitsFor("giving the operator that owns the sets 10s")
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	waiting.exits(0)
	env.Must(env.Fleet.RolledOut(env.Ctx))
}
