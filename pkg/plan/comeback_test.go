package plan_test

import (
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func (c *court) has(cluster string, catalogs ...string) *court {
	c.found[cluster+" catalogs"] = model.Finding{Catalogs: catalogs}
	return c
}

func (r *run) asks(topic model.Topic, pod string) (model.Question, bool) {
	i := slices.IndexFunc(r.plan.Questions, func(q model.Question) bool { return q.Topic == topic && q.UID == r.Pod(pod).UID })
	if i < 0 {
		return model.Question{}, false
	}
	return r.plan.Questions[i], true
}

// loses has cluster a's coordinator restarted for a label, and come back without the catalog shop.
func (c *court) loses() {
	c.t.Helper()
	c.has("a", "shop", "tpch").has("b", "shop", "tpch").waits("", "")
	c.Put("a-coordinator-0", 'L')
	c.restarts("a-coordinator-0")
	c.Put("a-coordinator-0", 'N')
	c.has("a", "tpch").waits(model.CodeCatalogLost, "restarted without these catalogs: shop")
}

func TestAClusterThatLosesACatalogStaysOutAndTheLastCopyStays(t *testing.T) {
	c := drawCourt(t, "a:N/N b:N/N")
	c.loses()
	c.Put("b-coordinator-0", 'L')
	for range 3 {
		c.pass(time.Hour)
		c.seen = nil // Another leader.
		c.restarts("")
	}
	c.told("a false")
	c.has("a", "shop", "tpch").finish("bC")
	c.told("a false, a true, b false, b true")
}

func TestWithoutAGatewayTheLastCopyStaysToo(t *testing.T) {
	c := drawCourt(t, "a:N/N b:N/N")
	c.Config.Defaults.Trino.Gateway = nil
	c.loses()
	c.Put("b-coordinator-0", 'L')
	c.restarts("")
	c.clusterWaits("b", model.CodeMinAvailable, "")
	c.rule("a", model.OrderAccept)
	c.restarts("b-coordinator-0")
}

func TestACoordinatorThatCrashesAndLosesACatalogLeaves(t *testing.T) {
	c := drawCourt(t, "a:N/N b:N/N")
	c.has("a", "shop").has("b", "shop").waits("", "")
	c.Pod("a-coordinator-0").Restarts++
	c.has("a").waits(model.CodeCatalogLost, "shop")
	c.told("a false")

	t.Log("once its peer has lost it too, it is as good as that one")
	c.Pod("b-coordinator-0").Restarts++
	c.has("b").waits(model.CodeCatalogLost, "shop")
	c.told("a false, a true")
}

func TestACatalogThatIsDroppedIsNotMissed(t *testing.T) {
	c := drawCourt(t, "a:N/N b:N/N")
	c.has("a", "shop", "tpch").waits("", "")
	c.has("a", "tpch").waits("", "")
	c.Put("a-coordinator-0", 'L')
	c.finish("aC")
	c.waits("", "")
}

func TestATurnListsTheCatalogsOnceItsClusterIsIdle(t *testing.T) {
	c := drawCourt(t, "a:N/N b:N/N")
	c.waits("", "")
	c.Put("a-coordinator-0", 'L')
	read, uid, newLeader := c.readings, c.Pod("a-coordinator-0").UID, true
	c.readings = func() model.Readings {
		readings := read()
		report := readings.Coordinators[uid]
		report.Findings[model.TopicCatalogs] = model.Reading[model.Finding]{At: c.Now.Add(-time.Second)}
		if newLeader {
			report.Workers = model.Reading[[]model.Node]{}
		}
		readings.Coordinators[uid] = report
		return readings
	}
	c.waits(model.CodeTurn, "to list its workers")
	newLeader = false
	c.waits(model.CodeTurn, "listing the catalogs of cluster a")
	if q, _ := c.asks(model.TopicCatalogs, "a-coordinator-0"); !q.Exam.Search {
		t.Error("it does not look for those that only users' queries name")
	}
	c.readings, c.found["a catalogs"] = read, model.Finding{Hidden: []string{"new"}}
	c.restarts("a-coordinator-0")
	c.Put("a-coordinator-0", 'N')
	c.has("a").waits(model.CodeCatalogLost, "new")
}

func TestOnlyAChangeOfSettingsMayRemoveACatalog(t *testing.T) {
	for fields, removes := range map[string]bool{"": false, "annotation checksum=2": true} {
		c := drawCourt(t, "a:N/N b:N/N")
		c.has("a", "shop", "tpch").waits("", "")
		if c.Retemplate("a-coordinator", "next"); removes {
			c.Set("a-coordinator").Template.Fields = []string{fields}
		}
		c.restarts("a-coordinator-0")
		c.Put("a-coordinator-0", 'N')
		if c.has("a", "tpch"); !removes {
			c.waits(model.CodeCatalogLost, "shop")
			c.finds("a", model.VerdictPending)
			c.told("a false")
			continue
		}
		c.waits("", "")
		if got := c.verdict("a").Findings(); got != "passed start, probe, catalogs (the release has removed shop)" {
			t.Error(got)
		}
		c.Put("a-coordinator-0", 'L')
		c.finish("aC")
		c.waits("", "")
	}
}

func TestAnUndoDoesNotMissTheCatalogThatItsReleaseAdded(t *testing.T) {
	c := drawCourt(t, "a:N/N b:N/N").undoes().canaries()
	c.has("a", "tpch").waits("", "")
	c.Retemplate("a-coordinator", "next")
	c.restarts("a-coordinator-0")
	c.Put("a-coordinator-0", 'N')
	c.has("a", "new", "tpch").waits(model.CodeCanary, "")
	c.found["a canary"] = model.Finding{Outcome: model.Failed, Note: "slow"}
	c.restarts("a-coordinator-0")
	c.Put("a-coordinator-0", 'N')
	c.has("a", "tpch").waits(model.CodeUndone, "slow")
}

func TestTheHookJudgesAReleaseAndAnyRestartOfACoordinator(t *testing.T) {
	c := drawCourt(t, "a:N/N b:N/N")
	c.Config.Defaults.Trino.Hook = &config.Hook{}
	c.waits("", "")
	if _, asked := c.asks(model.TopicHook, "a-coordinator-0"); asked {
		t.Fatal("the hook is called though nothing has restarted")
	}
	c.Put("a-coordinator-0", 'L')
	c.faults["a hook"] = "the answer is HTTP 503"
	c.finish("aC")
	c.waits(model.CodeHookFailed, "HTTP 503")
	clear(c.faults)
	c.found["a hook"] = model.Finding{Outcome: model.Failed, Note: "the hook answers HTTP 422"}
	c.waits(model.CodeHookFailed, "HTTP 422")
	c.told("a false")
	clear(c.found)
	c.waits("", "")

	c.Retemplate("a-worker", "next")
	c.Retemplate("b-worker", "next")
	c.faults["a hook"], c.faults["a probe"] = "no answer in time", "no catalog yet"
	c.finish("a0")
	for range 2 {
		c.pass(time.Minute)
		c.waits(model.CodeHookFailed, "no answer in time")
	}
	if q, _ := c.asks(model.TopicHook, "a-coordinator-0"); q.Exam.Release != c.verdict("a").Latest().ID {
		t.Errorf("the hook is told of release %s", q.Exam.Release)
	}
	clear(c.faults)
	c.found["a hook"] = model.Finding{Outcome: model.Failed, Note: "the hook answers HTTP 422"}
	c.waits(model.CodeBadRelease, "HTTP 422")
	c.clusterWaits("b", model.CodeHeld, "")
}
