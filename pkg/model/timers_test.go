package model

import (
	"testing"
	"time"
)

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

func TestATimerRunsForAsLongAsEachPlanAsksAboutIt(t *testing.T) {
	first := NewTimers(noon, nil)
	if first.Lasted("long", time.Hour) || first.Lasted("short", time.Minute) || !first.Wake.Equal(noon.Add(time.Minute)) {
		t.Fatalf("new timers have run out, or wake at %s", first.Wake)
	}
	second := NewTimers(noon.Add(time.Minute), first.Seen)
	if !second.Running("long") || !second.Lasted("short", time.Minute) || !second.Wake.IsZero() {
		t.Fatalf("after a minute: %+v", second)
	}
	if third := NewTimers(noon.Add(time.Hour), second.Seen); third.Running("long") || third.Lasted("long", time.Hour) {
		t.Error("a state that a plan did not ask about kept its time")
	}
}

func TestOnlyAGoodAndRecentReadingIsKnown(t *testing.T) {
	for name, tc := range map[string]struct {
		reading Reading[int]
		known   bool
	}{
		"never asked":  {Reading[int]{}, false},
		"recent":       {Reading[int]{At: noon.Add(-19 * time.Second)}, true},
		"old":          {Reading[int]{At: noon.Add(-20 * time.Second)}, false},
		"old but slow": {Reading[int]{At: noon.Add(-39 * time.Second), Took: 10 * time.Second}, true},
		"failed":       {Reading[int]{At: noon, Err: "refused"}, false},
	} {
		if got := tc.reading.Known(noon); got != tc.known {
			t.Errorf("%s: known is %t", name, got)
		}
	}
}
