package site

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// The judge goes by the stand-ins' own state and its own watch, never by anything that the daemon says.

func (s *Site) watchPods() {
	s.T.Helper()
	var informer cache.Controller
	s.pods, informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(s.Client.CoreV1().RESTClient(), "pods", s.Namespace, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(pod any) {
				s.noteMade(pod.(*corev1.Pod))
				s.noteReady(pod.(*corev1.Pod))
			},
			UpdateFunc: func(old, pod any) {
				s.noteReady(pod.(*corev1.Pod))
				s.noteJoined(old.(*corev1.Pod), pod.(*corev1.Pod))
				if fleet.Up(old.(*corev1.Pod)) && pod.(*corev1.Pod).DeletionTimestamp != nil {
					s.judgeDeletion(old.(*corev1.Pod))
				}
			},
			DeleteFunc: func(object any) {
				if pod, ok := object.(*corev1.Pod); ok && fleet.Up(pod) {
					s.judgeDeletion(pod)
				}
			},
		},
	})
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(s.Ctx) })
	s.T.Cleanup(running.Wait)
	s.WaitFor("the judge's watch", informer.HasSynced)
}

func (s *Site) noteReady(pod *corev1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.readySince[pod.UID]; !known && fleet.Up(pod) {
		s.readySince[pod.UID] = time.Now()
	}
}

func (s *Site) judgeDeletion(pod *corev1.Pod) {
	if hidden(pod) {
		s.judgeStandby(pod)
		return
	}
	cluster, what := clusterOf(pod), "its coordinator"
	s.mu.Lock()
	c, workers := cmp.Or(s.instances[pod.UID], s.coordinators[cluster]), s.workers(cluster)
	busy := c != nil && c.running > 0
	if c != nil {
		workers = s.workersOf(c)
	}
	s.mu.Unlock()
	if !coordinates(pod) {
		what = "its last worker"
		atWork := func(other *corev1.Pod) bool {
			return fleet.Up(other) && c != nil && versionOf(other) == versionOf(c.pod)
		}
		switch {
		// One of another version than its coordinator has no work.
		case slices.ContainsFunc(workers, atWork) && versionOf(pod) != versionOf(c.pod):
			return
		case pod.Spec.Containers[0].Lifecycle == nil:
			what = "a worker without a hook"
		case slices.ContainsFunc(workers, fleet.Up):
			return
		}
	}
	for _, backend := range s.backendsOf(cluster) {
		if s.Gateway.Active(backend) {
			s.harm("%s lost %s while in the gateway", cluster, what)
		}
	}
	if busy {
		s.harm("%s lost %s while busy", cluster, what)
	}
}

func (s *Site) judgeSwitch(backend string, active bool) {
	s.mu.Lock()
	cluster, ours := s.backends[backend]
	s.mu.Unlock()
	switch own, _ := model.StandsInFor(backend); {
	case own != "" && !active && !s.Gateway.LastRouted(backend):
	case !ours && own == "":
		s.harm("the foreign backend %s was switched", backend)
	case active && s.unfit(cluster) != "":
		s.harm("%s was put back with %s", backend, s.unfit(cluster))
	case !active && s.Gateway.LastRouted(backend):
		s.harm("%s left as the last routed backend", backend)
	}
}

// unfit says why a query would fail on a cluster, if it would. One scaled to no workers is as its owner wants it.
func (s *Site) unfit(cluster string) string {
	c := s.coordinator(cluster)
	if c == nil {
		return "no coordinator"
	}
	if pod, ok, _ := s.pods.Get(c.pod); !ok || !fleet.Up(pod.(*corev1.Pod)) {
		return "its coordinator down"
	}
	script := s.script(c)
	switch {
	case script.ProbeError != "":
		return "failing queries"
	case len(s.workers(cluster)) > 0 && !slices.ContainsFunc(script.Workers, func(w coordinator.Worker) bool { return w.Active }):
		return "no active worker"
	}
	return ""
}

func (s *Site) harm(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.harms = append(s.harms, fmt.Sprintf(format, args...))
}

func (s *Site) takeHarms() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	harms := s.harms
	s.harms = nil
	return harms
}

// Forgive forgets the harms so far, after a test has done some itself.
func (s *Site) Forgive() { s.takeHarms() }

// WantHarms waits until the judge has found just these, such as "a lost its coordinator while busy", and forgives them.
func (s *Site) WantHarms(want ...string) {
	s.T.Helper()
	var got []string
	s.Eventually(func() error {
		if got = append(got, s.takeHarms()...); !slices.Equal(got, want) {
			return fmt.Errorf("the judge found %q, want %q", got, want)
		}
		return nil
	})
}
