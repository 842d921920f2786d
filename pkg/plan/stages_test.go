package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// configure gives the group the settings in a flow mapping.
func (r *run) configureGroup(settings string) {
	r.t.Helper()
	cfg, err := config.Parse([]byte("settle: 0s\ndefaults: {" + settings + "}"))
	if err != nil {
		r.t.Fatal(err)
	}
	cfg.Defaults.Trino, r.Config = r.Config.Defaults.Trino, cfg
}

func (r *run) approve(cluster string) {
	r.annotate(cluster+"-worker", model.AnnotationApproved, r.Snapshot().Cluster(picture.Key(cluster)).ReleaseID())
}

// leaderChanges forgets all that is not in the ledger.
func (r *run) leaderChanges() { r.seen = nil }

func TestStagesOrderTheClusters(t *testing.T) {
	r := draw(t, "a:/o dev:/o prod-1:/o prod-2:/o")
	r.configureGroup(`stages: [{clusters: [dev]}, {clusters: ["prod-*"]}]`)
	r.finish("dev0, prod-10, prod-20, a0")
	r.waits("", "")
	if soaks := r.plan.Ledger.StageSoaks; len(soaks) > 0 {
		t.Errorf("the ledger at rest has the soaks %v", soaks)
	}
}

func TestAStageThatCannotFinishHoldsTheNext(t *testing.T) {
	for name, hold := range map[string]func(*run){
		"it is paused": func(r *run) { r.annotate("dev-worker", model.AnnotationPaused, "true") },
		"it has stalled": func(r *run) {
			r.restarts("dev-worker-0")
			r.stall("dev-worker-0")
		},
		"Kubernetes has not seen its change yet": func(r *run) {
			r.Put("dev-worker-0", 'N')
			r.Set("dev-worker").StatusCurrent = false
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := draw(t, "dev:/o prod:/oo other:/N")
			r.configureGroup("stages: [{clusters: [dev]}]")
			r.Retemplate("prod-worker", "another image")
			hold(r)
			r.restarts("")
			for _, c := range r.plan.Clusters {
				if c.Name == "prod" && (c.Reason.Code != model.CodeStage || !strings.Contains(c.Reason.Detail, "dev")) {
					t.Errorf("prod waits for %v", c.Reason)
				}
			}
		})
	}
}

func TestAStageSoaksThroughAChangeOfLeader(t *testing.T) {
	r := draw(t, "dev-1:/o dev-2:/o prod:/o")
	r.configureGroup(`stages: [{clusters: ["dev-*"], soak: 1h}]`)
	r.finish("dev-10, dev-20")
	r.waits(model.CodeSoak, "until 2030-01-07T13:00:00Z")
	r.pass(59 * time.Minute)
	r.leaderChanges()
	r.waits(model.CodeSoak, "stage 1")
	if want := r.Now.Add(time.Minute); !r.plan.Wake.Equal(want) {
		t.Errorf("wakes at %s, want %s", r.plan.Wake, want)
	}
	r.pass(time.Minute)
	r.finish("prod0")
}

func TestAFailureStartsAStagesSoakAgain(t *testing.T) {
	r := draw(t, "dev:/oo prod:/o")
	r.configureGroup("stages: [{clusters: [dev], soak: 10m}]")
	r.finish("dev1, dev0")
	r.pass(9 * time.Minute)
	r.Put("dev-worker-0", 'U')
	r.waits(model.CodeSoak, "once cluster dev is healthy")
	r.Put("dev-worker-0", 'N')
	r.restarts("")
	r.pass(9 * time.Minute)
	r.restarts("")
	r.pass(time.Minute)
	r.finish("prod0")
}

func TestAChangeThatSkipsAStageWaitsForNoSoak(t *testing.T) {
	r := draw(t, "dev:/N prod:/o")
	r.configureGroup("stages: [{clusters: [dev], soak: 1h}]")
	r.finish("prod0")
}

func TestAnApprovalIsForOneRelease(t *testing.T) {
	r := draw(t, "dev:/o prod:/ooo")
	r.configureGroup("stages: [{clusters: [dev]}, {clusters: [prod], approve: manual}]")
	r.annotate("prod-worker", model.AnnotationExpedite, "2031-01-01T00:00:00Z")
	r.finish("dev0")
	r.waits(model.CodeApproval, "stage 2 needs approval")
	r.approve("prod")
	r.restarts("prod-worker-2")
	r.Put("prod-worker-2", 'N')

	r.Retemplate("prod-worker", "newer")
	r.waits(model.CodeApproval, "stage 2")
	r.approve("prod")
	r.finish("prod2, prod1, prod0")
}

func TestAnEarlyApprovalSkipsNoStage(t *testing.T) {
	r := draw(t, "a:/o dev:/o")
	r.configureGroup("stages: [{clusters: [dev], soak: 1h}, {clusters: [a], approve: manual}]")
	r.approve("a")
	r.finish("dev0")
	r.waits(model.CodeSoak, "stage 1")
	r.annotate("a-worker", model.AnnotationExpedite, "2031-01-01T00:00:00Z")
	r.finish("a0")
}

func TestAClusterFinishesTheReleaseThatItSetOutWith(t *testing.T) {
	r := draw(t, "dev:/N prod:/ooo")
	r.configureGroup("stages: [{clusters: [dev], soak: 1h}]")
	r.restarts("prod-worker-2")
	r.Retemplate("dev-worker", "newer")
	r.Put("prod-worker-2", 'N')
	r.leaderChanges()
	r.restarts("prod-worker-1")

	// The next one must pass the first stage, though the cluster is in progress.
	r.Put("prod-worker-1", 'N')
	r.Retemplate("prod-worker", "newer")
	r.finish("dev0")
	r.waits(model.CodeSoak, "stage 1")
}

func TestADrainingClusterGoesBackWhenItsReleaseIsReplaced(t *testing.T) {
	s := drawSite(t, "dev:N/N prod:o/o")
	s.configureGroup("stages: [{clusters: [prod], approve: manual}]")
	s.approve("prod")
	s.waits(model.CodeBusy, "prod")
	s.Retemplate("prod-coordinator", "unapproved")
	s.quiet()
	s.restarts("")
	s.told("prod false, prod true")
}

func TestAFixWaitsForNoStageAndNoApproval(t *testing.T) {
	r := draw(t, "dev:/N prod:/oo")
	r.configureGroup("stages: [{clusters: [dev], soak: 1h}, {clusters: [prod], approve: manual}]")
	r.approve("prod")
	r.restarts("prod-worker-1")
	r.stall("prod-worker-1")
	r.restarts("")
	r.Retemplate("prod-worker", "fix")
	r.restarts("prod-worker-1")
	r.Put("prod-worker-1", 'N')
	r.finish("prod0")
}

func TestAMisspeltStageIsReported(t *testing.T) {
	r := draw(t, "dev:/N prod:/N")
	r.configureGroup("stages: [{clusters: [dev]}, {clusters: [prdo], approve: manual}]")
	r.restarts("")
	r.warns(model.CodeStageUnused, `"prdo"`)
}

func TestAStageSoaksAfterItsCanary(t *testing.T) {
	c := drawCourt(t, "a:o/N dev:o/N").canaries()
	c.configureGroup("stages: [{clusters: [dev], soak: 1h}]")
	c.finish("devC")
	c.waits(model.CodeCanary, "cluster dev")
	c.pass(10 * time.Minute)
	c.waits(model.CodeSoak, "until 2030-01-07T13:10:00Z")
	c.pass(time.Hour)
	c.finish("aC")
}

func TestABadReleaseHoldsTheLaterStagesEvenWhereItIsIsolated(t *testing.T) {
	c := drawCourt(t, "a:o/N b:o/N c:N/N")
	c.configureGroup("onBadRelease: isolate, stages: [{clusters: [a]}]")
	c.Retemplate("b-coordinator", "another image")
	c.failsProbe("aC")
	c.pass(time.Hour)
	c.restarts("")
	c.clusterWaits("b", model.CodeStage, "cluster a has a bad release")
}
