package site

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// Words that spoil a pod which reads them at its start, in a variable or in a mounted ConfigMap.
const (
	FailsQueries = "fails-queries"
	FailsToStart = "fails-to-start"
)

var variableReference = regexp.MustCompile(`\$\{ENV:(\w+)\}`)

// read gives a pod its files, once, as Trino reads them once. Like a kubelet, it waits for a ConfigMap that is missing.
func (s *Site) read(ctx context.Context, pod *corev1.Pod) error {
	var files []string
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap == nil || ptr.Deref(volume.ConfigMap.Optional, false) {
			continue
		}
		var mounted *corev1.ConfigMap
		err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (found bool, err error) {
			mounted, err = s.Client.CoreV1().ConfigMaps(pod.Namespace).Get(ctx, volume.ConfigMap.Name, metav1.GetOptions{})
			return err == nil, nil
		})
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(mounted.Data)) {
			files = append(files, name+": "+mounted.Data[name])
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[pod.UID] = files
	runs := s.runs(pod)
	if strings.Contains(runs, FailsToStart) {
		return errors.New("a setting is invalid")
	}
	for _, reference := range variableReference.FindAllStringSubmatch(runs, -1) {
		if !strings.Contains(runs, "\n"+reference[1]+"=") {
			return fmt.Errorf("the variable %s is not set", reference[1])
		}
	}
	return nil
}

// runs has a pod's image, its variables and the files that it has read, a line for each. It needs mu.
func (s *Site) runs(pod *corev1.Pod) string {
	lines := []string{pod.Spec.Containers[0].Image}
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.Name != javaOptions {
			lines = append(lines, variable.Name+"="+variable.Value)
		}
	}
	return strings.Join(append(lines, s.files[pod.UID]...), "\n")
}

// probeError is the message with which a pod fails its cluster's queries, or "". It needs mu.
func (s *Site) probeError(pod *corev1.Pod) string {
	if strings.Contains(s.runs(pod), FailsQueries) {
		return "a setting " + FailsQueries
	}
	return pod.Annotations[probeErrorAnnotation]
}

// Release has, by role, what pods really run: their image, their variables and the files that they read at their start.
type Release map[string]string

// Running returns what a cluster runs, once all its pods are up and those of each role agree.
func (s *Site) Running(cluster string) (release Release) {
	s.T.Helper()
	s.Eventually(func() (err error) { release, err = s.running(cluster); return err })
	return release
}

// WaitRunning waits until all the pods of a cluster are up and run this release.
func (s *Site) WaitRunning(cluster string, want Release) {
	s.T.Helper()
	s.Eventually(func() error {
		got, err := s.running(cluster)
		if err == nil && !maps.Equal(got, want) {
			err = fmt.Errorf("%s runs %q, want %q", cluster, got, want)
		}
		return err
	})
}

func (s *Site) running(cluster string) (Release, error) {
	missing, err := s.Fleet.Wanted(s.Ctx, cluster)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	release := Release{}
	for _, object := range s.pods.List() {
		pod := object.(*corev1.Pod)
		if clusterOf(pod) != cluster || hidden(pod) {
			continue
		}
		role, runs := pod.Labels[fleet.RoleLabel], s.runs(pod)
		if other, seen := release[role]; seen && other != runs {
			return nil, fmt.Errorf("%s runs %q, beside a pod that runs %q", pod.Name, runs, other)
		} else if !fleet.Up(pod) {
			return nil, fmt.Errorf("%s is down, on %q", pod.Name, runs)
		}
		release[role] = runs
		missing--
	}
	if missing != 0 {
		return nil, fmt.Errorf("%s lacks %d pods", cluster, missing)
	}
	return release, nil
}

// Keep returns a check that fails if the cluster gets, from now on, a pod that does not run this release.
func (s *Site) Keep(cluster string, release Release) (check func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from := len(s.made)
	return func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, pod := range s.made[from:] {
			got, want := s.runs(pod), release[pod.Labels[fleet.RoleLabel]]
			// A pod that has not started has read no file yet.
			if _, started := s.files[pod.UID]; clusterOf(pod) == cluster && !hidden(pod) && got != want && (started || !strings.HasPrefix(want+"\n", got+"\n")) {
				return fmt.Errorf("%s was made with %q, want %q", pod.Name, got, want)
			}
		}
		return nil
	}
}

func (s *Site) noteMade(pod *corev1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.made = append(s.made, pod)
}
