package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
	"github.com/trino-rollout/trino-rollout/pkg/report/marks"
)

// commit gives the workers of some clusters a checksum, which differs by cluster. The commit "new" is the first.
func (r *run) commit(name string, clusters ...string) {
	for _, cluster := range clusters {
		r.Retemplate(cluster+"-worker", name)
		template := &r.Set(cluster + "-worker").Template
		if template.Images, template.Fields = []string{"trino:new"}, nil; name != "new" {
			template.Fields = []string{"annotation checksum=" + name + cluster}
		}
	}
}

// atRestWith draws clusters of one worker that have been seen.
func atRestWith(t *testing.T, fleet, settings string) *run {
	r := draw(t, fleet)
	r.configureGroup(settings)
	r.Pinning()
	r.waits("", "")
	return r
}

// refuses has a cluster start its release, which never starts, and go back.
func (r *run) refuses(cluster string) {
	r.t.Helper()
	pod := cluster + "-worker-0"
	r.restarts(pod)
	r.Put(pod, 'N')
	r.rule(cluster, model.OrderAbort)
	r.finish(cluster + "0")
	r.finds(cluster, model.VerdictUndone)
}

func (r *run) marks(cluster string, want model.Health) {
	r.t.Helper()
	if got := marks.Of(r.plan)[picture.Key(cluster)]; got.Health != want {
		r.t.Fatalf("cluster %s is marked %v, want %s", cluster, got, want)
	}
}

const threeStages = "stages: [{clusters: [dev]}, {clusters: [staging]}, {clusters: [p, q], approve: manual}]"

func TestStagesKeepTheirOrderWhenTheLastIsSyncedFirst(t *testing.T) {
	r := atRestWith(t, "dev:/N staging:/N p:/N q:/N", threeStages)
	for _, cluster := range []string{"staging", "p"} {
		r.commit("catalog", cluster)
		r.restarts("")
		r.clusterWaits("staging", model.CodeSync, "reach all of stage 1")
		r.pass(time.Minute)
	}
	r.commit("catalog", "dev")
	r.finish("dev0, staging0")
	r.clusterWaits("p", model.CodeSync, "reach all of stage 3")
	r.marks("p", model.HealthProgressing)
	r.commit("catalog", "q")
	r.waits(model.CodeApproval, "stage 3")
	r.marks("q", model.HealthSuspended)
	r.approve("p")
	r.approve("q")
	r.finish("p0, q0")
	r.marks("q", model.HealthDone)
}

func TestAChangeForOneClusterWaitsForSyncSkewAtMost(t *testing.T) {
	r := atRestWith(t, "dev:/N staging:/N", threeStages)
	r.commit("own", "staging")
	r.waits(model.CodeSync, "until "+r.Now.Add(5*time.Minute).UTC().Format(time.RFC3339))
	r.pass(5*time.Minute - time.Second)
	r.leaderChanges()
	r.restarts("")
	r.pass(time.Second)
	r.finish("staging0")
}

func TestAChangeThatTheEarlierStageRunsAlreadyDoesNotWait(t *testing.T) {
	r := atRestWith(t, "dev:/N staging:/N", threeStages)
	r.Retemplate("dev-worker", "next")
	r.finish("dev0")
	r.pass(24 * time.Hour)
	r.Retemplate("staging-worker", "next")
	r.finish("staging0")
}

func TestOneProofDoesNotServeTwoCommits(t *testing.T) {
	r := atRestWith(t, "dev:/N staging:/N", threeStages)
	r.commit("first", "dev", "staging")
	r.finish("dev0, staging0")
	r.pass(time.Minute)
	r.commit("second", "staging")
	r.waits(model.CodeSync, "stage 1")
	r.commit("second", "dev")
	r.finish("dev0, staging0")
}

func TestARevertSpreadsNothingToAClusterThatIsSyncedLate(t *testing.T) {
	for _, settings := range []string{"", threeStages} {
		r := atRestWith(t, "dev:/N staging:/N", settings)
		r.commit("bad", "dev")
		r.refuses("dev")
		r.marks("dev", model.HealthDegraded)
		r.pass(time.Minute)
		r.commit("new", "dev")
		r.waits("", "")
		r.marks("dev", model.HealthDone)

		r.pass(time.Minute)
		r.commit("bad", "staging")
		r.annotate("staging-worker", model.AnnotationExpedite, r.Now.Add(48*time.Hour).Format(time.RFC3339))
		for range 2 {
			r.waits(model.CodeHeld, "a change to annotation checksum at about the same time")
			r.marks("staging", model.HealthDegraded)
			r.pass(time.Hour)
		}
		r.commit("new", "staging")
		r.waits("", "")
		if left := r.plan.Ledger.Refusals; len(left) > 0 {
			t.Errorf("the ledger at rest has the refusals %v", left)
		}
	}
}

func TestAClusterIsNotDegradedWhileAWriteMayBeItsFix(t *testing.T) {
	r := atRestWith(t, "a:/N", "")
	r.commit("bad", "a")
	r.refuses("a")
	r.marks("a", model.HealthDegraded)
	r.Set("a-worker").StatusCurrent = false
	r.restarts("")
	r.marks("a", model.HealthProgressing)
	r.Set("a-worker").StatusCurrent = true
	r.restarts("")
	r.marks("a", model.HealthDegraded)
}

func TestAFixFreesOnlyTheClustersThatHaveIt(t *testing.T) {
	r := atRestWith(t, "a:/N b:/N c:/N", "")
	r.commit("bad", "a", "b", "c")
	r.refuses("a")
	r.pass(time.Minute)
	r.commit("fix", "b")
	r.restarts("")
	r.commit("fix", "a")
	r.finish("a0")
	r.marks("b", model.HealthProgressing)
	r.pass(5 * time.Minute)
	r.finish("b0")
	r.pass(time.Hour)
	r.waits(model.CodeHeld, "cluster c")
	r.commit("fix", "c")
	r.finish("c0")
}

func TestAChangeOfItsOwnBeforeABadCommitFreesNoCluster(t *testing.T) {
	r := atRestWith(t, "a:/N b:/N", "")
	r.commit("own", "b")
	r.finish("b0")
	r.pass(time.Minute)
	r.commit("bad", "a")
	r.refuses("a")
	r.commit("bad", "b")
	r.restarts("")
	r.pass(time.Hour)
	r.waits(model.CodeUndone, "cluster a")
	r.clusterWaits("b", model.CodeHeld, "same time")
}

func TestAChangeLongAfterARevertedOneIsNotHeld(t *testing.T) {
	r := atRestWith(t, "a:/N b:/N", "")
	r.commit("bad", "a")
	r.refuses("a")
	r.commit("new", "a")
	r.waits("", "")
	r.pass(5 * time.Minute)
	r.waits("", "")
	r.commit("other", "b")
	r.finish("b0")
}

func TestAReleaseThatWasRevertedEverywhereMayBeTriedAgain(t *testing.T) {
	r := atRestWith(t, "a:/N", "")
	r.commit("bad", "a")
	r.refuses("a")
	r.commit("new", "a")
	r.waits("", "")
	r.commit("bad", "a")
	r.finish("a0")
}

// sees lets one fleet know another as the group dev, here or at the site west.
func sees(prod, dev *run, remote bool) {
	prod.readings = func() model.Readings {
		group := promotion.Of(dev.Snapshot())
		if remote {
			return model.Readings{Sites: []model.Site{{Name: "west", Heard: prod.Now, Upstreams: map[string]model.Upstream{"dev": group}}}}
		}
		verdicts := func() map[string]model.Verdicts { return map[string]model.Verdicts{"dev": group.Verdicts} }
		return model.Readings{Groups: map[string]model.Upstream{"dev": group}, Verdicts: verdicts}
	}
}

// besideARefusal returns two groups, of which dev has refused a commit that has yet to reach prod.
func besideARefusal(t *testing.T, commit string, remote bool) (prod, dev *run) {
	prod, dev = atRestWith(t, "p:/N", ""), atRestWith(t, "d:/N", "")
	sees(prod, dev, remote)
	dev.commit(commit, "d")
	dev.refuses("d")
	return prod, dev
}

func TestARefusalHoldsOtherGroupsAndSitesAndOutlivesItsOriginal(t *testing.T) {
	for _, remote := range []bool{false, true} {
		prod, dev := besideARefusal(t, "bad", remote)
		prod.commit("bad", "p")
		prod.waits(model.CodeHeld, "of cluster d in group")
		prod.rule("p", model.OrderAccept)
		prod.waits(model.CodeHeld, "of cluster d in group")

		dev.commit("new", "d")
		dev.pass(time.Hour)
		dev.waits("", "")
		if left := dev.plan.Ledger.Refusals; len(left) > 0 {
			t.Fatalf("dev still has the refusals %v", left)
		}
		prod.pass(time.Hour)
		prod.leaderChanges()
		prod.waits(model.CodeHeld, "of cluster d in group")
		prod.rule("p", model.OrderAccept)
		prod.finish("p0")
	}
}

func TestToPromoteARefusedReleaseFreesOtherGroups(t *testing.T) {
	prod, dev := besideARefusal(t, "fine", false)
	prod.commit("fine", "p")
	prod.waits(model.CodeHeld, "group dev")
	dev.rule("d", model.OrderAccept)
	dev.restarts("d-worker-0")
	prod.waits(model.CodeHeld, "group dev")
	dev.Put("d-worker-0", 'N')
	dev.waits("", "")
	prod.finish("p0")
}

func TestAnIsolatedRefusalHoldsNoOtherGroup(t *testing.T) {
	prod, dev := besideARefusal(t, "bad", false)
	dev.Config.Defaults.OnBadRelease = config.IsolateBadRelease
	prod.commit("bad", "p")
	prod.finish("p0")
}

func TestAGroupWaitsForItsChangeToReachTheOneBefore(t *testing.T) {
	prod, dev := atRestWith(t, "p:/N", "after: [dev]"), atRestWith(t, "d:/N", "")
	sees(prod, dev, false)
	prod.commit("catalog", "p")
	prod.waits(model.CodeSync, "reach group dev")
	dev.commit("catalog", "d")
	prod.waits(model.CodeAfterGroup, "cluster d")
	dev.finish("d0")
	prod.finish("p0")
}
