package volumes

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func asked(w *world) { w.set.Sizes = map[string]int64{"data": 2 * gi} }

func requested(w *world) {
	asked(w)
	w.claim(0).Request, w.claim(1).Request = 2*gi, 2*gi
}

func saved(w *world) {
	requested(w)
	w.claim(0).Capacity, w.claim(1).Capacity = 2*gi, 2*gi
	w.Storage.Saved = new(model.NewResize(w.set.SetObject, w.set.Sizes, []byte("{}")))
}

func intended(w *world) {
	saved(w)
	w.Ledger.Resize, w.Storage.Saved, w.set.Recreating = *w.Storage.Saved, nil, true
}

func tried(step model.VolumeStep, attempt model.StepTry) func(*world) {
	attempt.At = start
	return func(w *world) { w.Storage.Tried[step.ID()] = attempt }
}

func TestOnlyWhatCanGrowIsAskedTo(t *testing.T) {
	first := model.VolumeStep{Action: model.VolumeGrow, Target: key("data-a-0"), UID: "data-a-0-uid", Size: 2 * gi}
	check(t, asked, time.Minute, []example{
		{"all claims", nil, "grow data-a-0, grow data-a-1", "waiting for the claims of a to grow"},
		{"never back down", func(w *world) { w.claim(0).Request = 3 * gi }, "grow data-a-1", ""},
		{"paused", func(w *world) { w.set.Paused = true }, "", "a is paused"},
		{"none if one cannot", func(w *world) { w.claim(1).Class = "fixed" }, "", "claim data-a-1 cannot grow from 1Gi to 2Gi: storage class fixed does not allow it"},
		{"no class", func(w *world) { w.claim(0).Class = "" }, "", "it has no storage class"},
		{"smaller", func(w *world) { w.set.Sizes["data"] = gi / 2 }, "", "cannot shrink from 1Gi to 512Mi"},
		{"unknown template", func(w *world) { w.set.Sizes = map[string]int64{"logs": gi} }, "", `a has no claim template "logs"`},
		{"unreadable", func(w *world) { w.found(func(s *model.SetStorage) { s.Err = "no permission" }) }, "", "left as they are: no permission"},
		{"storage older than the ledger", func(w *world) { w.Storage.Fresh = false }, "", ""},
		{"a refusal is not repeated", tried(first, model.StepTry{Err: "exceeded quota", Refused: true}), "", "cannot grow claim data-a-0 to 2Gi (exceeded quota)"},
		{"a failure is retried", tried(first, model.StepTry{Err: "timeout"}), "grow data-a-0", "timeout"},
		{"one set at a time", func(w *world) { w.add("b").Sizes = w.set.Sizes }, "grow data-a-0, grow data-a-1", "the volumes of b grow after those of a"},
		{"a refused set gives way", func(w *world) { w.add("b").Sizes, w.claim(0).Class = w.set.Sizes, "fixed" }, "grow data-b-0, grow data-b-1", ""},
		{"the set that has begun goes first", func(w *world) {
			w.add("b").Sizes = w.set.Sizes
			w.Storage.Sets[key("b")].Claims[key("data-b-0")].Request = 2 * gi
		}, "grow data-b-1", "the volumes of a grow after those of b"},
	})
}

func TestPodsRestartOnlyForAnOfflineResize(t *testing.T) {
	awaits := func(w *world) { w.claim(0).AwaitsNode, w.claim(1).AwaitsNode = start, start }
	check(t, requested, time.Minute, []example{{"the kubelet has its chance first", awaits, "", "waiting for the claims"}})
	hasty := func(w *world) { awaits(w); w.Config.RepairAfter = time.Millisecond }
	check(t, requested, time.Second/2, []example{{"not within the second, where the restart would not show", hasty, "", "waiting for the claims"}})
	check(t, requested, 3*time.Minute, []example{
		{"offline", awaits, "restart 1, restart 0", ""},
		{"only once", func(w *world) { awaits(w); w.set.Slots[0].Created = start.Add(time.Second) }, "", "although pod a-0 was restarted for it"},
		{"broken by its full disk", func(w *world) { awaits(w); w.set.Slots[0].Ready = false }, "restart 1, restart 0, replace a-0", ""},
		{"the driver is slow", nil, "", "2 to go"},
		{"the driver refuses", func(w *world) { w.claim(0).Refusal = "too large" }, "", "its storage driver refuses"},
	})
	check(t, requested, time.Hour, []example{{"the driver is silent", nil, "", "has not grown to 2Gi within 15m0s"}})
}

// restless lists what must keep a set from being deleted, with or without an intent.
func restless(steps string) []example {
	return []example{
		{"generation unobserved", func(w *world) { w.live().StatusCurrent = false }, steps, "has not caught up"},
		{"pod not adopted", func(w *world) { w.set.Slots[1].OwnerUID = "" }, steps, "has not adopted pod a-1"},
		{"pod missing", func(w *world) { w.set.Slots[1] = nil }, steps, "pod a-1 is not up"},
		{"pod held", func(w *world) { w.Ledger.Holds = []model.Hold{{Pod: key("a-0")}} }, steps, "pod a-0 is not up"},
		{"the pod cache lags", func(w *world) { w.live().ReadyReplicas = 1 }, steps, "1 of them Ready"},
		{"scaling down", func(w *world) { w.live().Pods = 3 }, steps, "it has 3 pods"},
		{"claim not adopted", func(w *world) { w.claim(0).Owners = nil }, steps, "claim data-a-0"},
		{"claim not let go", func(w *world) { w.live().OwnsClaims = false }, steps, "claim data-a-0"},
		{"claim of the set before", func(w *world) {
			w.claim(1).Owners = append(w.claim(1).Owners, model.Object{Kind: "StatefulSet", UID: "dead"})
		}, steps, "claim data-a-1"},
		{"in a turn", func(w *world) { w.Ledger.Turns = []model.Turn{{Cluster: key("a")}} }, steps, "taking a turn"},
		{"a claim is still small", func(w *world) { w.claim(1).Capacity = gi }, steps, "waiting for the claims"},
		{"paused", func(w *world) { w.set.Paused = true }, steps, ""},
	}
}

func TestIntentIsStoredOnlyForASetAtRest(t *testing.T) {
	check(t, saved, time.Minute, append(restless(""),
		example{"and nothing is deleted yet", nil, "store intent", "a is being re-created"},
		example{"from the caches it only asks", func(w *world) { w.Fresh, w.Storage.Saved = nil, nil }, "save a", ""},
		example{"saved before a change", func(w *world) { w.Storage.Saved.ResourceVersion = "0" }, "", ""},
		example{"a finalizer", func(w *world) { w.live().Finalizers = []string{"example.com/cleanup"} }, "", "its finalizer example.com/cleanup"},
	))
	check(t, saved, quiet/2, []example{{"only just at rest", nil, "", "only just come to rest"}})
}

// An owner's apply rewrites a set once a second, for as long as the webhook keeps its larger sizes out.
func TestAWriteBetweenTwoReadsCostsNoSecondQuiet(t *testing.T) {
	w := newWorld()
	saved(w)
	var seen model.Seen
	for _, pass := range []struct {
		after          time.Duration
		version, steps string
	}{{0, "1", ""}, {quiet, "0", ""}, {quiet + quiet/10, "1", "store intent"}} {
		w.Now, w.set.ResourceVersion, w.after = start.Add(pass.after), pass.version, w.Ledger.Clone()
		timers := model.NewTimers(w.Now, seen)
		if got := w.describe(Decide(w.Snapshot, &w.after, timers)); got != pass.steps || got == "" && timers.Wake.IsZero() {
			t.Errorf("after %s it does %q and looks again at %s, want %q", pass.after, got, timers.Wake, pass.steps)
		}
		seen = timers.Seen
	}
}

func TestSetIsDeletedOnlyAsItWasSaved(t *testing.T) {
	orphan := model.VolumeStep{Action: model.VolumeOrphan, Target: key("a"), UID: "a-uid"}
	check(t, intended, time.Minute, append(restless("shelve"),
		example{"unchanged", nil, "orphan a", ""},
		example{"changed", func(w *world) { w.live().ResourceVersion = "2" }, "drop intent", ""},
		example{"a refused delete frees the group", tried(orphan, model.StepTry{Err: "denied", Refused: true}), "shelve", "denied"},
		example{"the group is held again first", func(w *world) { w.Ledger.Resize.Shelved = true }, "unshelve", ""},
		example{"unreadable", func(w *world) { w.found(func(s *model.SetStorage) { *s = model.SetStorage{Err: "timeout"} }) }, "", "timeout"},
		example{"dying", func(w *world) { w.live().Deleting, w.live().ResourceVersion = true, "2" }, "", ""},
		example{"scaled while dying", func(w *world) {
			w.live().Deleting, w.live().Replicas = true, 3
			w.Storage.Saved = new(model.NewResize(w.live().SetObject, w.set.Sizes, nil))
		}, "save again", ""},
	))
}

func TestAbsentSetReturnsUnlessItWasReallyDeleted(t *testing.T) {
	absent := func(w *world) { intended(w); w.found(func(s *model.SetStorage) { s.Set = nil }) }
	check(t, absent, time.Minute, []example{
		{"its pods are orphans", func(w *world) { w.set.Slots[0].OwnerUID = "" }, "create a", ""},
		{"its revision is", func(w *world) { w.found(func(s *model.SetStorage) { s.Orphaned = true }) }, "create a", ""},
		{"nothing is", nil, "drop intent", ""},
		{"that is unknown", func(w *world) { w.found(func(s *model.SetStorage) { s.Err = "timeout" }) }, "", "timeout"},
		{"its successor was deleted", func(w *world) { w.set.Slots[0].OwnerUID, w.Ledger.Resize.Restored = "", "new" }, "drop intent", ""},
	})
}

func TestIntentEndsOnceTheNewSetIsWhole(t *testing.T) {
	successor := func(w *world) {
		intended(w)
		w.set.UID, w.live().UID, w.set.Slots[0].OwnerUID, w.set.Slots[1].OwnerUID = "new", "new", "new", "new"
		w.live().Volumes = []model.VolumeTemplate{{Name: "data", Size: 2 * gi}}
	}
	restored := tried(model.VolumeStep{Action: model.VolumeRestore, Target: key("a"), UID: "new"}, model.StepTry{})
	orphaned := func(w *world) { restored(w); w.set.Slots[0].OwnerUID = "" }
	check(t, successor, 10*time.Second, []example{
		{"not restored", nil, "restore a", ""},
		{"a pod is not adopted", orphaned, "", "being re-created"},
		{"unreadable is not deleted", func(w *world) {
			w.Ledger.Resize.Restored = "new"
			w.found(func(s *model.SetStorage) { *s = model.SetStorage{Err: "timeout"} })
		}, "", "timeout"},
		{"whole", restored, "drop intent", ""},
		{"its claims cannot be read", func(w *world) { restored(w); w.found(func(s *model.SetStorage) { s.Err = "timeout" }) }, "shelve", "timeout"},
		{"its owner made it larger still", func(w *world) { restored(w); w.live().Volumes[0].Size = 3 * gi }, "shelve, grow data-a-0, grow data-a-1", ""},
	})
	check(t, successor, 2*adoptionPatience, []example{
		{"a pod is never adopted", orphaned, "drop intent", ""},
		{"it cannot be restored", nil, "shelve, restore a", ""},
	})
}
