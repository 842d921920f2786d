package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
)

// follows has one drawn fleet roll after another, which it knows as staging.
func follows(t *testing.T, own, earlier string) (prod, staging *run) {
	prod, staging = draw(t, own), draw(t, earlier)
	prod.configureGroup("after: [staging]")
	prod.readings = func() model.Readings {
		return model.Readings{Groups: map[string]model.Upstream{"staging": promotion.Of(staging.Snapshot())}}
	}
	return prod, staging
}

func TestAGroupRollsAfterAnotherHasFinishedAndSoaked(t *testing.T) {
	for _, soak := range []string{"soak: 1h", "stages: [{clusters: [s], soak: 1h}]"} {
		prod, staging := follows(t, "a:/o", "s:/o")
		staging.configureGroup(soak)
		prod.waits(model.CodeAfterGroup, "cluster s has pods to restart")
		staging.restarts("s-worker-0")
		prod.waits(model.CodeAfterGroup, "cluster s is still rolling")
		staging.Put("s-worker-0", 'N')
		staging.restarts("")
		prod.waits(model.CodeAfterGroup, "cluster s is soaking")
		staging.pass(time.Hour)
		staging.restarts("")
		prod.finish("a0")
	}
}

func TestABadReleaseIsNotPromoted(t *testing.T) {
	snap := picture.Draw("s:/N").Snapshot()
	snap.Ledger.Refusals = []model.Refusal{{By: picture.Key("s")}}
	if got := promotion.Of(snap).Waiting; got != "cluster s has a bad release" {
		t.Errorf("the group says %q", got)
	}
	if got := promotion.Unproven(&snap.Ledger, snap.Clusters[0]); got != "has a bad release" {
		t.Errorf("the stage says %q", got)
	}
}

func TestOnlyAnImageThatRunsIsPromoted(t *testing.T) {
	prod, staging := follows(t, "a:/o", "s:/N")
	prod.Retemplate("a-worker", "untried")
	prod.waits(model.CodeAfterImage, "image trino:untried, which group staging does not run")
	staging.Retemplate("s-worker", "untried")
	staging.Put("s-worker-0", 'U')
	prod.waits(model.CodeAfterImage, "untried")
	staging.Put("s-worker-0", 'N')
	prod.finish("a0")

	// A change that keeps the image needs no other group to run that.
	staging.Retemplate("s-worker", "newest")
	staging.finish("s0")
	prod.Set("a-worker").Revision, prod.Set("a-worker").Template.Hash = "more memory", "more memory"
	prod.waits(model.CodeSync, "group staging")
	prod.pass(prod.Config.SyncSkew)
	prod.restarts("a-worker-0")
}

func TestABadAfterHoldsAndSaysSo(t *testing.T) {
	for after, want := range map[string]string{
		"stagign":      "stagign, but no set is in that group",
		"west/staging": "`sites` has no west",
		"staging":      "cycle: trino after staging after qa after trino",
	} {
		prod, _ := follows(t, "a:/o", "s:/N")
		prod.Config.Groups = map[string]config.Group{"staging": {After: []string{"qa"}}, "qa": {After: []string{picture.Group}}}
		prod.Config.Defaults.After = []string{after}
		prod.waits(model.CodeAfterInvalid, want)
		prod.warns(model.CodeAfterInvalid, want)
	}
}

func TestAGroupRollsAfterOneAtAnotherSite(t *testing.T) {
	r := draw(t, "a:/o")
	r.configureGroup("after: [west/prod]")
	west := model.Site{Name: "west", Unknown: model.Because(model.CodeSiteUnknown, "site west is unknown")}
	r.readings = func() model.Readings { return model.Readings{Sites: []model.Site{west}} }
	r.waits(model.CodeSiteUnknown, "west")
	west = model.Site{Name: "west", Heard: r.Now.Add(-time.Second), Unread: map[string]string{"prod": "forbidden"}}
	r.waits(model.CodeSiteUnknown, "forbidden")
	west.Unread = nil
	r.waits(model.CodeAfterInvalid, "publishes no such group")

	theirs := model.Upstream{ID: "theirs", Images: []string{"trino:new"}, Synced: model.Synced{Runs: []string{"worker image trino:new"}}}
	west.Upstreams = map[string]model.Upstream{"prod": theirs}
	r.pass(10 * time.Second)
	r.waits(model.CodeSettling, "newer than the change")

	west.Heard = r.Now.Add(-time.Second)
	west.Upstreams["prod"] = model.Upstream{ID: "theirs", Follows: []string{promotion.Of(r.Snapshot()).ID}}
	r.waits(model.CodeAfterInvalid, "cycle")
	west.Upstreams["prod"] = theirs
	r.finish("a0")
}
