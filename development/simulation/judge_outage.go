package simulation

import (
	"slices"
	"time"
)

// outageLimit is how long a routing group may lack a working backend beside a cluster that the daemon could put back.
const outageLimit = 30 * time.Second

// works reports a cluster that can run a query.
func (w *world) works(c *cluster) bool {
	head := c.head()
	if head == nil || head.terminating {
		return false
	}
	_, works := w.workers(head)
	return works
}

// heldOut finds a cluster that would end an outage of the routing group, and that the daemon has taken out.
func (j *judge) heldOut() *cluster {
	i := slices.IndexFunc(j.clusters, func(c *cluster) bool {
		return !c.active && c.by == daemon && !c.coordinator.outside && j.works(c) && j.open(c.head()) == nil
	})
	if i < 0 || !j.canSwitch() || slices.ContainsFunc(j.allClusters(), func(c *cluster) bool { return c.active && j.seemsToWork(c) || j.hasStandIn(c, j.serves) }) {
		return nil
	}
	return j.clusters[i]
}

// watchOutage looks after everything that happens.
func (j *judge) watchOutage() {
	switch c := j.heldOut(); {
	case c == nil:
		j.outageSince = 0
	case j.outageSince == 0:
		j.reached["outage beside a cluster that is out"]++
		j.outageSince = j.now
		// No pass is skipped meanwhile.
		for wait := time.Duration(0); wait <= outageLimit; wait += interval {
			j.after(wait, j.wakeAll)
		}
	case j.now-j.outageSince >= outageLimit:
		j.fail("outage", "no backend has worked for %s, and cluster %s, which could, is kept out", outageLimit, c)
	}
}
