package turn

import (
	"slices"
	"strconv"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

const (
	// lbLoop outlasts one round of trino-lb's loop, which may write over a deactivation.
	lbLoop = 6 * time.Second
	// maxOverwrites is more than a lost race with that loop explains.
	maxOverwrites = 3
	// overwritePause is how long a cluster that cannot be kept out is left alone.
	overwritePause = 30 * time.Minute
)

func (p *Planner) isTrinoLB() bool {
	return p.hasGateway() && p.snap.Rules.Trino.Gateway.Kind == config.TrinoLB
}

// quietPeriod is how long a cluster must have been out, and without a query.
func (p *Planner) quietPeriod(cluster *model.Cluster) time.Duration {
	idleFor := p.snap.RulesOf(cluster.Key).Trino.IdleFor
	if p.isTrinoLB() {
		return max(idleFor, lbLoop)
	}
	return idleFor
}

func overwrite(cluster *model.Cluster, n int) timer.Key {
	return timer.Overwritten.Of(cluster.String(), strconv.Itoa(n))
}

// overwrites counts the times that trino-lb has put a cluster back in mid-turn.
func (p *Planner) overwrites(cluster *model.Cluster) (n int) {
	for p.isTrinoLB() && n < maxOverwrites && p.timers.Running(overwrite(cluster, n)) {
		n++
	}
	return n
}

// noteOverwrite counts one more, unless the plan before has just counted it.
func (p *Planner) noteOverwrite(cluster *model.Cluster) {
	if n := p.overwrites(cluster); p.isTrinoLB() && (n == 0 || p.timers.Lasted(overwrite(cluster, n-1), time.Second)) {
		p.timers.Since(overwrite(cluster, n))
	}
}

// rememberOverwrites keeps the count through a turn, and a full one for overwritePause.
func (p *Planner) rememberOverwrites(cluster *model.Cluster, inTurn bool) {
	n := p.overwrites(cluster)
	if inTurn || n == maxOverwrites && !p.timers.Lasted(overwrite(cluster, n-1), overwritePause) {
		for i := range n {
			p.timers.Since(overwrite(cluster, i))
		}
	}
}

// overwritten says why a cluster cannot be kept out of trino-lb.
func (p *Planner) overwritten(cluster *model.Cluster) model.Reason {
	//guard:trino-lb-overwrites=true
	if p.overwrites(cluster) < maxOverwrites {
		return model.Reason{}
	}
	return model.Because(model.CodeReactivated, "trino-lb keeps writing Ready over the deactivation of cluster %s, as it does where clusterAutoscaler is set and a cluster group has no autoscaling; the next try is within %s",
		cluster.Name, overwritePause)
}

// retiring says why a cluster that stays in trino-lb must keep all its pods.
func (p *Planner) retiring(cluster *model.Cluster) model.Reason {
	//guard:trino-lb-draining
	if slices.ContainsFunc(cluster.Backends, func(name string) bool { return p.backends[name].Retiring }) {
		return model.Because(model.CodeBusy, "trino-lb's autoscaler is draining cluster %s, and would stop it with its queries if it lost a pod", cluster.Name)
	}
	return model.Reason{}
}
