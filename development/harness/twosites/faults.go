package twosites

import (
	"context"
	"strings"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Locked is the point of a turn at which the daemon holds the lock, and its deactivation has not arrived.
const Locked model.Step = "locked"

// points lists where a turn can be held, in their order.
var points = []model.Step{Locked, model.StepLeave, model.StepDrain, model.StepRestart, model.StepVerify, model.StepRejoin, model.StepRouted}

// Hold keeps the site's turn at a point until release. Call it before the turn gets there; reached waits for that.
func (s *Site) Hold(point model.Step) (reached, release func()) {
	s.T.Helper()
	reached = func() { s.WaitStep(s.Cluster, point) }
	switch point {
	case Locked:
		return s.holdAtSwitch("deactivate", false)
	case model.StepLeave:
		return s.holdAtSwitch("deactivate", true)
	case model.StepDrain:
		return reached, s.BeginQuery(s.Cluster)
	case model.StepRestart:
		worker := s.Cluster + "-worker-0"
		return func() { s.WaitDeleted(worker) }, s.Inject(worker, kubelet.StuckTerminating)
	case model.StepVerify:
		// Not before it has left, or it would be a broken cluster in service.
		sprung, goOn := s.Hold(model.StepRestart)
		return func() {
			sprung()
			s.Script(s.Cluster, site.Uncounted)
			goOn()
			s.WaitStep(s.Cluster, point)
		}, func() { s.Script(s.Cluster, nil) }
	case model.StepRejoin:
		return s.holdAtSwitch("activate", false)
	}
	s.unhealthy.Store(true)
	return reached, func() { s.unhealthy.Store(false) }
}

func (s *Site) holdAtSwitch(verb string, takesEffect bool) (reached, release func()) {
	gone, remove := context.WithCancel(s.Ctx)
	t := &trap{verb: verb, takesEffect: takesEffect, gone: gone}
	s.front.trap.Store(t)
	return func() { s.WaitFor(s.Name+" to "+verb+" its backend", t.sprung.Load) }, func() {
		s.front.trap.CompareAndSwap(t, nil)
		remove()
	}
}

// Walk has begin start the site's turn, and stops that at each point for a visit, which must call release.
func (s *Site) Walk(begin func(), visit func(point model.Step, release func())) {
	s.T.Helper()
	reached, release := s.Hold(points[0])
	begin()
	for i, point := range points {
		reached()
		last := release
		if i+1 < len(points) {
			reached, release = s.Hold(points[i+1])
		}
		// Early, so that the gateway has checked by the time that the backend is active.
		if point == model.StepRestart {
			s.unhealthy.Store(true)
		}
		visit(point, last)
	}
}

// A Fault befalls a site until it is mended.
type Fault func(*Site) (mend func())

// Kill ends the daemon with SIGKILL.
func Kill(s *Site) func() {
	s.Daemon.Kill()
	return s.Daemon.Run
}

// Freeze stops the daemon with SIGSTOP.
func Freeze(s *Site) func() {
	s.Daemon.Freeze()
	return s.Daemon.Thaw
}

// Partition keeps the sites from each other. Both still reach the gateway.
func Partition(s *Site) func() {
	here, there := s.Link.Cut(), s.Other.Link.Cut()
	mend := func() {
		here()
		there()
	}
	s.T.Cleanup(mend)
	return mend
}

// WaitKnows waits until the daemon's metric, on which the alert rests, says that it knows the other site, or does not.
func (s *Site) WaitKnows(known bool) {
	s.T.Helper()
	sample := `trino_rollout_site_known{site="` + s.Other.Name + `"} 0`
	if known {
		sample = strings.TrimSuffix(sample, "0") + "1"
	}
	s.WaitFor(sample, func() bool { return strings.Contains(s.Daemon.Fetch("/metrics"), sample) })
}
