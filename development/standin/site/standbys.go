package site

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// A standby's pods are told apart as Kubernetes and Trino would: by the label that a Service selects, and by where they look for a coordinator.

const javaOptions = "_JAVA_OPTIONS"

var discoveryHost = regexp.MustCompile(`-Ddiscovery\.uri=\w+://([^:]+):`)

// hidden reports a pod that the daemon has made, and that no Service selects.
func hidden(pod *corev1.Pod) bool {
	return fleet.MadeFrom(pod) != "" && !slices.Contains([]string{fleet.Coordinator, fleet.Worker}, pod.Labels[fleet.RoleLabel])
}

func coordinates(pod *corev1.Pod) bool {
	return pod.Labels[fleet.RoleLabel] == fleet.Coordinator || strings.HasSuffix(fleet.MadeFrom(pod), fleet.Coordinator)
}

// pointsAt returns the address of a worker's coordinator, or "" for that of its cluster's Service.
func pointsAt(pod *corev1.Pod) string {
	for _, variable := range pod.Spec.Containers[0].Env {
		if found := discoveryHost.FindStringSubmatch(variable.Value); found != nil && variable.Name == javaOptions {
			return found[1]
		}
	}
	return ""
}

// workersOf lists the workers that announce themselves to a coordinator. It needs mu.
func (s *Site) workersOf(c *instance) (workers []*corev1.Pod) {
	if !hidden(c.pod) || !c.joined.IsZero() {
		workers = s.workers(clusterOf(c.pod))
	}
	for _, pod := range s.Standbys() {
		if at := pointsAt(pod); !coordinates(pod) && (at == c.pod.Status.PodIP || at == "" && s.coordinators[clusterOf(pod)] == c) {
			workers = append(workers, pod)
		}
	}
	return workers
}

// noteJoined has the cluster's Service lead to a coordinator that has taken over.
func (s *Site) noteJoined(old, pod *corev1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.instances[pod.UID]; c != nil && hidden(old) && !hidden(pod) {
		s.coordinators[clusterOf(pod)], c.joined = c, time.Now()
	}
}

// judgeStandby is for the deletion of a pod that no Service selects.
func (s *Site) judgeStandby(pod *corev1.Pod) {
	for _, c := range s.started() {
		s.mu.Lock()
		others := slices.DeleteFunc(s.workersOf(c), func(other *corev1.Pod) bool {
			return other.UID == pod.UID || !fleet.Up(other) || versionOf(other) != versionOf(c.pod)
		})
		serves, busy := s.coordinators[clusterOf(pod)] == c, c.running > 0
		s.mu.Unlock()
		if c.pod.UID != pod.UID && (pointsAt(pod) != c.pod.Status.PodIP || len(others) > 0 && (pod.Spec.Containers[0].Lifecycle != nil || !busy)) {
			continue
		}
		if serves || busy || s.Gateway != nil && slices.ContainsFunc(s.Gateway.At(c.Addr().String()), s.Gateway.Active) {
			s.harm("%s went while users needed it", pod.Name)
		}
	}
}

func (s *Site) started() (all []*instance) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for uid, c := range s.instances {
		if found, exists, _ := s.pods.Get(c.pod); !exists || found.(*corev1.Pod).UID == uid {
			all = append(all, c)
		}
	}
	return all
}

// Standbys lists the pods that the daemon has made and that no Service selects.
func (s *Site) Standbys() (pods []*corev1.Pod) {
	for _, object := range s.pods.List() {
		if pod := object.(*corev1.Pod); hidden(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return pods
}

// WaitStandby waits until just so many of those are up and none is down, and returns them.
func (s *Site) WaitStandby(n int) (pods []*corev1.Pod) {
	s.T.Helper()
	s.Eventually(func() error {
		if pods = s.Standbys(); len(pods) != n || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !fleet.Up(pod) }) {
			return fmt.Errorf("standbys have %d pods, want %d that are up", len(pods), n)
		}
		return nil
	})
	return pods
}

// WaitNothingLeft waits until no pod has a mark of a standby, and the ledger has none.
func (s *Site) WaitNothingLeft() {
	s.T.Helper()
	s.Eventually(func() error {
		pods, err := s.Client.CoreV1().Pods(s.Namespace).List(s.Ctx, metav1.ListOptions{})
		for _, pod := range pods.Items {
			if marks := fmt.Sprint(pod.Labels, pod.Annotations, pod.OwnerReferences); strings.Contains(marks, "standby") || strings.Contains(marks, "Webhook") {
				return fmt.Errorf("pod %s has %s", pod.Name, marks)
			}
		}
		if left := s.ledger().Standbys; len(left) > 0 {
			return fmt.Errorf("the ledger has %+v", left)
		}
		return err
	})
}

// BeginQueryOn is BeginQuery for a standby's coordinator.
func (s *Site) BeginQueryOn(pod *corev1.Pod) (end func()) {
	s.mu.Lock()
	c := s.instances[pod.UID]
	s.mu.Unlock()
	return s.begin(c)
}
