package volumes

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// strand makes a pod Pending, with a local volume on a node that has gone.
func (w *world) strand(ordinal int) {
	pod, claim := w.set.Slots[ordinal], w.claim(ordinal)
	pod.Ready, pod.Pending, pod.Unschedulable = false, true, true
	w.Storage.Pods[w.set.Pod(ordinal)] = model.PodStorage{Mounts: []model.Mount{{Template: w.set.Volumes[0], Claim: claim, Tie: &model.Tie{Place: "n1"}}}}
	w.Storage.Users[claim.Key] = []model.ClaimUser{{Name: pod.Name}}
}

func (w *world) mount() *model.Mount { return &w.Storage.Pods[key("a-0")].Mounts[0] }

func stranded(w *world) { w.strand(0); w.set.GivesUpDisks = model.DisksOfGoneNode }

func nodes(policy model.DiskPolicy, hosts ...model.Host) func(*world) {
	return func(w *world) { w.set.GivesUpDisks, w.mount().Tie.Nodes = policy, hosts }
}

func TestLocalClaimIsGivenUpOnlyAsAgreed(t *testing.T) {
	const released = "record a-0, release data-a-0"
	cordoned := model.Host{Unschedulable: true}
	check(t, stranded, 5*time.Minute, []example{
		{"node gone", nil, released, "claim data-a-0 is local to node n1, which no longer exists"},
		{"no consent", nodes(""), "", "annotate a with trino-rollout/release-local-volumes=node-gone"},
		{"node-gone, and only cordoned", nodes(model.DisksOfGoneNode, cordoned), "", "kept until the node is deleted"},
		{"cordoned", nodes(model.DisksOfCordonedNode, cordoned), released, ""},
		{"cordoned covers gone", nodes(model.DisksOfCordonedNode), released, ""},
		{"a maintenance taint", nodes(model.DisksOfCordonedNode, model.Host{Taints: []string{"karpenter.sh/disrupted"}}), released, ""},
		{"another taint", nodes(model.DisksOfCordonedNode, model.Host{Taints: []string{"gpu"}}), "", "cannot take it now"},
		{"NotReady, even if listed", func(w *world) {
			w.Config.Volumes.MaintenanceTaints = unwell
			nodes(model.DisksOfCordonedNode, model.Host{Taints: unwell})(w)
		}, "", "the claim is kept"},
		{"one of its nodes is well", nodes(model.DisksOfCordonedNode, cordoned, model.Host{}), "", ""},
		{"a network volume", func(w *world) { w.mount().Tie = nil }, "", ""},
		{"paused", func(w *world) { w.set.Paused = true }, "", "kept while a is paused"},
		{"its set is absent", func(w *world) { w.set.Recreating = true }, "", ""},
		{"the pod has a node", func(w *world) { w.set.Slots[0].Unschedulable = false }, "", ""},
		{"the pod has just got one", func(w *world) { w.Storage.Users[key("data-a-0")][0].Scheduled = true }, "", ""},
		{"another pod uses it", func(w *world) { w.Storage.Users[key("data-a-0")][0].Name = "backup" }, "", "pod backup uses it"},
		{"its users are unknown", func(w *world) { w.Storage.Users = nil }, "", ""},
		{"the node was not read just now", func(w *world) { w.Storage.Fresh = false }, "", ""},
		{"part is unreadable", func(w *world) {
			w.Storage.Pods[key("a-0")] = model.PodStorage{Err: "timeout", Mounts: []model.Mount{*w.mount()}}
		}, "", "timeout"},
	})
	check(t, stranded, 5*time.Minute-time.Second, []example{{"too soon", nil, "", "deleted after 5m0s"}})
}

func TestOnePodLosesItsClaimsAtATime(t *testing.T) {
	recorded := func(pod string) func(*world) {
		return func(w *world) {
			w.Ledger.DiskLoss = model.DiskLoss{Pod: key(pod), Claims: []string{"data-" + pod + "-uid"}}
		}
	}
	check(t, stranded, 10*time.Minute, []example{
		{"the lowest first", func(w *world) { w.strand(1) }, "record a-0, release data-a-0", ""},
		{"or the one that is held", func(w *world) { w.strand(1); w.Ledger.Holds = []model.Hold{{Pod: key("a-1")}} }, "record a-1, release data-a-1", ""},
		{"the last is not up yet", func(w *world) { recorded("a-1")(w); w.set.Slots[1].Ready = false }, "", "until pod a-1 is up"},
		{"the last is up", func(w *world) { recorded("a-1")(w); w.Fresh[key("a-1")] = true }, "record a-0, release data-a-0", ""},
		{"only the cache says so", recorded("a-1"), "", "until pod a-1 is up"},
		{"after a crash", recorded("a-0"), "release data-a-0", ""},
		{"called off", func(w *world) { recorded("a-0")(w); w.set.GivesUpDisks = "" }, "record", ""},
		{"the old claim lingers", func(w *world) { recorded("a-0")(w); w.claim(0).Deleting = true }, "", "waits for its old claim"},
		{"no new claim comes", func(w *world) { recorded("a-0")(w); w.mount().Claim = nil }, "replace a-0", ""},
	})
}

func TestOnlyAPlainLeftoverIsCleared(t *testing.T) {
	leftover := func(w *world) {
		w.strand(0)
		claim := &model.Claim{Key: key("a-0-spill"), UID: "old", Generated: true, Created: start.Add(-2 * time.Hour)}
		*w.mount() = model.Mount{Template: model.VolumeTemplate{Name: "spill", Ephemeral: true}, Claim: claim}
		w.Storage.Users[claim.Key] = []model.ClaimUser{{Name: "a-0"}}
	}
	owner := func(uid string) func(*world) {
		return func(w *world) { w.mount().Claim.Owners = []model.Object{{Kind: "Pod", Key: key("a-0"), UID: uid}} }
	}
	check(t, leftover, time.Minute, []example{
		{"plain", nil, "clear a-0-spill", "the leftover of an earlier pod"},
		{"the pod's own", owner("a-0-uid"), "", ""},
		{"it has an owner", owner("earlier"), "", "it belongs to Pod a-0"},
		{"not ephemeral", func(w *world) { w.mount().Template.Ephemeral = false }, "", ""},
		{"made by a person", func(w *world) { w.mount().Claim.Generated = false }, "", "did not make it from a template"},
		{"newer than the pod", func(w *world) { w.mount().Claim.Created = start }, "", "newer than the pod"},
		{"named like a set's claim", func(w *world) { w.mount().Claim.Name, w.Fresh = "a-0-x-1", nil }, "", "another StatefulSet's claim"},
		{"held by a finalizer", func(w *world) { w.mount().Claim.Deleting, w.mount().Claim.Finalizers = true, []string{"backup"} }, "", "the finalizer backup"},
		{"in use", func(w *world) { w.Storage.Users[key("a-0-spill")][0].Name = "debug" }, "", "pod debug uses it"},
		{"paused", func(w *world) { w.set.Paused = true }, "", "a is paused"},
	})
	check(t, leftover, time.Second, []example{{"the garbage collector goes first", nil, "", ""}})
}

func TestNothingIsReadWithoutNeed(t *testing.T) {
	w := newWorld()
	w.Now, w.set.Sizes = start, map[string]int64{"data": gi}
	w.strand(0)
	w.set.Slots[0].Since = start
	if needs := Needed(w.Snapshot); len(needs.Sets)+len(needs.Pods) > 0 || !needs.Wake.Equal(start.Add(schedulingPatience)) {
		t.Errorf("with a size that it has, and a pod that was made just now, it needs %+v", needs)
	}
}

// A pod with an ephemeral claim is unschedulable for a moment whenever it restarts.
func TestClaimsThatCannotBeReadAreNewsOnlyOfAPodThatIsStuck(t *testing.T) {
	for lasted, want := range map[time.Duration]int{time.Minute: 0, time.Hour: 1} {
		w := newWorld()
		w.strand(0)
		w.set.Slots[0].Since, w.Storage.Pods[key("a-0")] = start, model.PodStorage{Err: "forbidden"}
		if decision := w.decide(lasted); len(decision.Warnings) != want {
			t.Errorf("after %s it warns of %v", lasted, decision.Warnings)
		}
	}
}
