package recorder

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// play reads changes such as "a=2" (a set's replicas) and "a-0:up". A pod that is gone comes back with a new UID.
// Each change takes a second, and "|" is a Reset.
func play(script string) History {
	var changes []change
	var since int64
	lives := map[string]int{}
	for i, word := range strings.Fields(script) {
		c := change{version: int64(i + 1), at: time.Unix(int64(i+1), 0)}
		if word == "|" {
			since = c.version
			continue
		}
		if set, replicas, ok := strings.Cut(word, "="); ok {
			c.isSet, c.slot.Set = true, set
			c.replicas, _ = strconv.Atoi(replicas)
		} else {
			pod, state, _ := strings.Cut(word, ":")
			c.slot = Slot{Pod: pod, Set: pod[:1], Ordinal: int(pod[2] - '0')}
			c.uid = types.UID(pod + strconv.Itoa(lives[pod]))
			c.up, c.terminating, c.gone = state == "up", state == "terminating", state == "gone"
			if c.gone {
				lives[pod]++
			}
		}
		changes = append(changes, c)
	}
	return replay(changes, since)
}

func TestHistory(t *testing.T) {
	const start = "a=2 b=1 a-0:unready a-1:unready b-0:unready a-0:up a-1:up b-0:up "
	for _, tc := range []struct {
		name, script, order string
		sets, pods          int
	}{
		{"a first start takes nothing down", "", "", 0, 0},
		{"one after the other", "a-1:terminating a-1:gone a-1:unready a-1:up b-0:terminating", "a-1 b-0", 1, 1},
		{"a terminating pod is down", "a-1:terminating b-0:terminating", "a-1 b-0", 2, 2},
		{"a missing pod is down", "a-1:terminating a-1:gone a-0:terminating", "a-1 a-0", 1, 2},
		{"a replacement is down until Ready", "a-1:gone a-1:unready b-0:unready", "a-1", 2, 2},
		{"one deletion is counted once", "a-1:terminating a-1:terminating a-1:gone", "a-1", 1, 1},
		{"a repair is a second deletion", "a-1:gone a-1:unready a-1:terminating a-1:gone", "a-1 a-1", 1, 1},
		{"scaling takes nothing down", "a=1 a-1:terminating a-1:gone a=2 a-1:unready", "", 0, 0},
		{"a slot that is scaled away is no longer down", "a-1:unready a=1 b-0:terminating", "b-0", 1, 1},
		{"a reset forgets what is over", "a-1:gone a-1:up |", "", 0, 0},
		{"a reset keeps what is down", "a-1:gone |", "", 1, 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			h := play(start + tc.script)
			if !slices.Equal(h.Order(), strings.Fields(tc.order)) || h.MostSetsDown() != tc.sets || h.MostPodsDown() != tc.pods {
				t.Errorf("deleted %v with %d sets and %d pods down, want [%s], %d and %d", h.Order(), h.MostSetsDown(), h.MostPodsDown(), tc.order, tc.sets, tc.pods)
			}
		})
	}
}

func TestOverLimitCountsTheGapsBetweenRestarts(t *testing.T) {
	h := play("a=2 a-0:up a-1:up a-1:terminating a-1:gone a-1:up a-0:terminating a-0:gone a-0:up")
	if h.Span() != 5*time.Second || h.OverLimit() != 1.25 {
		t.Errorf("got a span of %s and a ratio of %v, want 5s and 1.25", h.Span(), h.OverLimit())
	}
}
