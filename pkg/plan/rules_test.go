package plan_test

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// configure gives the group these keys, as a file spells them.
func (r *run) configure(keys string) {
	r.t.Helper()
	parsed, err := config.Parse([]byte("settle: 0s\ndefaults: {" + keys + "}"))
	if err != nil {
		r.t.Fatal(err)
	}
	r.Config = parsed
}

func TestAClusterHasSettingsOfItsOwn(t *testing.T) {
	r := draw(t, "a:/oo b:/oo c:/o d:/o e:/o")
	r.configure(`minAvailableClusters: 0, clusters: {a: {maxUnavailable: 2}, b: {soak: 1h}, c: {paused: true}, ns/d: {windows: [{start: "03:00", end: "04:00"}]}}`)
	r.finish("a1 a0, b1, b0")
	r.restarts("")
	if got := r.plan.Ledger.Soak.Cluster.Name; got != "b" {
		t.Fatalf("%q soaks, want b", got)
	}
	r.pass(r.Config.Defaults.Clusters["b"].Soak)
	r.finish("e0")
	r.waits(model.CodePaused, "c-worker")
}
