package model

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

func TestAPodIsUpOnceReadyForMinReadyAndBrokenAfterRepairAfter(t *testing.T) {
	set := &Set{SetObject: &SetObject{MinReady: 10 * time.Second}}
	snap := &Snapshot{Now: noon, Config: &config.Config{RepairAfter: time.Minute}}
	for name, tc := range map[string]struct {
		pod        *Pod
		up, broken bool
	}{
		"missing":                          {nil, false, false},
		"Ready for long enough":            {&Pod{Ready: true, Since: noon.Add(-11 * time.Second)}, true, false},
		"Ready since a time that is cut":   {&Pod{Ready: true, Since: noon.Add(-10 * time.Second)}, false, false},
		"Ready and terminating":            {&Pod{Ready: true, Terminating: true}, false, false},
		"unready for a moment":             {&Pod{Since: noon.Add(-59 * time.Second)}, false, false},
		"unready for long":                 {&Pod{Since: noon.Add(-time.Minute)}, false, true},
		"unready for long and terminating": {&Pod{Terminating: true}, false, false},
	} {
		if up, broken := set.Up(tc.pod, noon), snap.Broken(tc.pod); up != tc.up || broken != tc.broken {
			t.Errorf("%s: up %t, broken %t", name, up, broken)
		}
	}
}

type numbered struct{ Workload }

func (numbered) Numbered() bool { return true }

func TestSlotsBeginAtTheSetsFirstOrdinal(t *testing.T) {
	pod := &Pod{Name: "a-6"}
	set := &Set{SetObject: &SetObject{Key: Key{"ns", "a"}, Start: 5, Replicas: 2, Workload: numbered{}}, Slots: []*Pod{nil, pod}}
	snap := &Snapshot{Sets: []*Set{set}}
	for key, want := range map[Key]*Set{{"ns", "a-4"}: nil, {"ns", "a-5"}: set, {"ns", "a-6"}: set, {"ns", "a-7"}: nil, {"other", "a-5"}: nil} {
		if got, _ := snap.Slot(key); got != want {
			t.Errorf("%s is in set %v", key, got)
		}
	}
	if set.At(6) != pod || set.At(5) != nil || set.At(1) != nil {
		t.Error("At does not count from Start")
	}
}

func TestOnlyALiveSnapshotAsksForLivePods(t *testing.T) {
	read, unread := Key{"ns", "a-0"}, Key{"ns", "a-1"}
	cached, live := &Snapshot{}, &Snapshot{Fresh: map[Key]bool{read: true}}
	if !cached.Confirmed(unread) || !live.Confirmed(read) || live.Confirmed(unread) {
		t.Error("a live decision may rest on a cached pod, or a cached one on none")
	}
}
