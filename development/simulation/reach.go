package simulation

import (
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
)

// counts says how often each interesting thing has happened.
type counts map[string]int

// These begin the names of what a run has to reach.
const aGate, anAction = "gate: ", "action: "

// gateCounts has the name under which each row of the planner's table is counted.
var gateCounts = func() map[string]string {
	names := map[string]string{}
	for name := range new(plan.Plan).Gates() {
		names[name] = aGate + name
	}
	return names
}()

// kindsOfAction lists every write that the daemon makes to a group, besides those to its own records.
var kindsOfAction = []string{
	"restart for " + string(model.CauseRollout), "restart for " + string(model.CauseLabel), "restart for " + string(model.CauseRepair),
	"restart for " + string(model.CauseResize), "admit an eviction", "deactivate", "activate", "adopt a set",
	"set write " + model.ActionLetGo, "set write " + deployment.ActionPrune, "set write " + deployment.ActionMark, "set write " + deployment.ActionUnmark,
	"set write " + deployment.ActionResume, "set write " + deployment.ActionRemake, "set write " + deployment.ActionPause,
	"set write " + copies.ActionCopy, "set write " + copies.ActionAdopt, "set write " + copies.ActionDrop,
	"standby " + string(model.StandbyMake), "standby " + string(model.StandbyHandOver), "standby " + string(model.StandbyUnlabel),
	"standby " + string(model.StandbyDrop), "standby " + string(model.StandbySwitch),
	"volume " + string(model.VolumeGrow), "volume " + string(model.VolumeOrphan), "volume " + string(model.VolumeCreate),
	"volume " + string(model.VolumeRestore), "volume " + string(model.VolumeRelease), "volume " + string(model.VolumeClear),
}

func (c counts) pass(result controller.Result) {
	for name, shut := range result.Plan.Gates() {
		if shut {
			c[gateCounts[name]]++
		}
	}
	for _, restart := range result.Deleted {
		c[anAction+"restart for "+string(restart.Cause)]++
	}
	for _, step := range result.Written {
		c[anAction+"volume "+string(step.Action)]++
	}
	for _, write := range result.Standbys {
		c[anAction+"standby "+string(write.Action)]++
	}
	for _, write := range result.Changed {
		c[anAction+"set write "+write.Action]++
	}
}

// unreached lists the gates and the kinds of action that have not been counted.
func (c counts) unreached() []string {
	all := slices.Sorted(maps.Values(gateCounts))
	for _, kind := range kindsOfAction {
		all = append(all, anAction+kind)
	}
	return slices.DeleteFunc(all, func(name string) bool { return c[name] > 0 })
}
