package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// watching draws a fleet whose workers mount a ConfigMap, and lets the daemon see it.
func watching(t *testing.T, fleet, settings string) *run {
	r := draw(t, fleet)
	r.configureGroup(settings)
	for _, set := range r.Sets() {
		if strings.HasSuffix(set.Name, "-worker") {
			r.Mount("catalogs", set.Name)
		}
	}
	r.waits("", "")
	r.pass(time.Minute)
	return r
}

// editCatalogs changes the ConfigMap and lets its second end. Even with no settle, no pod may go before that.
func (r *run) editCatalogs(content string) {
	r.t.Helper()
	r.ConfigMaps["catalogs"] = content
	r.restarts("")
	r.pass(time.Second - time.Millisecond)
	r.restarts("")
	r.pass(time.Millisecond)
}

func TestAChangedConfigMapRestartsThePodsThatUseItOnce(t *testing.T) {
	r := watching(t, "a:N/NN b:N/NN c:N/N", "configMaps: watch, clusters: {c: {configMaps: ignore}}")
	r.editCatalogs("second")
	r.restarts("a-worker-1")
	r.Put("a-worker-1", 'N')
	r.leaderChanges()
	r.finish("a0")
	r.pass(time.Second)
	r.finish("b1, b0")
	r.waits("", "")
}

func TestConfigMapsAreIgnoredUnlessWatched(t *testing.T) {
	r := watching(t, "a:N/NN", "configMaps: ignore")
	r.ConfigMaps["catalogs"] = "second"
	r.waits("", "")
	if strings.Contains(r.Record.Data, `"version":2`) {
		t.Errorf("the ledger is %s", r.Record.Data)
	}

	r = watching(t, "a:N/NN", "configMaps: watch")
	r.annotate("a-worker", model.AnnotationIgnoreConfigMaps, "other, catalogs")
	r.ConfigMaps["catalogs"] = "second"
	r.waits("", "")
}

func TestARevertedConfigMapRestartsOnlyThePodsThatReadTheOther(t *testing.T) {
	r := watching(t, "a:/NNN b:/NN", "configMaps: watch")
	r.editCatalogs("second")
	r.restarts("a-worker-2")
	r.Put("a-worker-2", 'N')
	r.pass(time.Minute)
	r.editCatalogs("first")
	r.restarts("a-worker-2")
	r.Put("a-worker-2", 'N')
	r.waits("", "")
}

func TestAConfigMapAndATemplateInOneSyncCostOneRestart(t *testing.T) {
	r := watching(t, "a:/NN", "configMaps: watch")
	r.Config.Settle = 10 * time.Second
	r.ConfigMaps["catalogs"] = "second"
	r.waits(model.CodeSettling, "")
	r.pass(9 * time.Second)
	r.Retemplate("a-worker", "newer")
	r.restarts("")
	r.pass(10 * time.Second)
	r.finish("a1, a0")
}

func TestAPodThatCameAfterTheChangeIsLeftAlone(t *testing.T) {
	r := watching(t, "a:/NNN", "configMaps: watch, paused: true")
	r.editCatalogs("second")
	r.waits(model.CodePaused, "")
	r.Put("a-worker-1", 'N')
	r.Config.Defaults.Paused = false
	r.finish("a2, a0")
}

func TestNoPodIsRestartedWithoutItsConfigMap(t *testing.T) {
	r := watching(t, "a:/NN", "configMaps: watch")
	delete(r.ConfigMaps, "catalogs")
	r.waits(model.CodeConfigMapMissing, "ConfigMap catalogs does not exist")
	r.ConfigMaps["catalogs"] = "first"
	r.waits("", "")

	delete(r.ConfigMaps, "catalogs")
	r.Retemplate("a-worker", "newer")
	r.waits(model.CodeConfigMapMissing, "catalogs")
}

func TestUnreadableConfigMapsHoldRolloutsAndNoEviction(t *testing.T) {
	r := watching(t, "a:/NN b:/N", "configMaps: watch")
	r.ConfigMapsUnknown = model.Because(model.CodeConfigMapsUnknown, "forbidden")
	r.waits(model.CodeConfigMapsUnknown, "forbidden")
	r.Retemplate("a-worker", "newer")
	r.waits(model.CodeConfigMapsUnknown, "forbidden")
	r.evicts("a-worker-0", "")
}

func TestABadConfigMapStopsAtOneClusterUntilItIsReverted(t *testing.T) {
	c := drawCourt(t, "a:N/N b:N/N")
	c.configureGroup("configMaps: watch, onBadRelease: undo")
	c.Mount("catalogs", "a-coordinator", "b-coordinator")
	c.waits("", "")
	c.pass(time.Minute)
	c.editCatalogs("second")
	c.failsProbe("aC")
	c.clusterWaits("b", model.CodeHeld, "cluster a")
	c.clusterWaits("a", model.CodeUndoFailed, "no copy of an earlier ConfigMap")

	c.editCatalogs("first")
	c.restarts("a-coordinator-0")
	clear(c.faults)
	c.Put("a-coordinator-0", 'N')
	c.waits("", "")
}

func TestToBeginWatchingIsNoRelease(t *testing.T) {
	r := watching(t, "a:/NN", "configMaps: ignore")
	before := r.verdict("a").Latest().ID
	r.configureGroup("configMaps: watch")
	if r.waits("", ""); r.verdict("a").Latest().ID != before {
		t.Errorf("the release has changed from %s to %s", before, r.verdict("a").Latest().ID)
	}
}
