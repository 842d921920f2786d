//go:build slow

package plan_test

import (
	"slices"
	"testing"
	"time"
)

// rollAll takes a minute for each pod, and checks at each that only drained clusters lose one.
func (c *court) rollAll(mostOut int) time.Duration {
	c.t.Helper()
	began := c.Now
	for c.next() != "" {
		out := c.out()
		for _, pod := range c.Deleted {
			if c.Put(pod, 'N'); len(out) > mostOut || !slices.Contains(out, pod[:3]) {
				c.t.Fatalf("%s restarts with %v out", pod, out)
			}
		}
		c.pass(time.Minute)
	}
	c.waits("", "")
	return c.Now.Sub(began)
}

func TestSlowFortyClustersFinishSoonerFourAtATime(t *testing.T) {
	alone, together := crowd(t, 40, "").rollAll(1), crowd(t, 40, "maxClustersOut: 4").rollAll(4)
	if alone != 80*time.Minute || together != 22*time.Minute {
		t.Errorf("one at a time takes %s, and four %s", alone, together)
	}
}
