package kube

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// failure describes the first container that cannot start or keeps exiting, or is "".
func failure(pod *corev1.Pod) string {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, exit := c.State.Waiting, c.State.Terminated
		if exit == nil {
			exit = c.LastTerminationState.Terminated
		}
		var what string
		switch {
		case c.Ready:
			continue
		case waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason):
			what = "is in " + waiting.Reason
		case exit != nil && exit.ExitCode != 0:
			// Between two back-offs a container runs, and Trino may take a minute to fail again.
			what = "has crashed"
		default:
			continue
		}
		text := fmt.Sprintf("container %s %s, with image %s", c.Name, what, imageOf(pod, c.Name))
		if exit != nil {
			text += fmt.Sprintf("; its last exit was %d, %s", exit.ExitCode, exit.Reason)
		}
		return text
	}
	return ""
}

// imageOf takes the image from the spec, since the status may spell it otherwise or give only a digest.
func imageOf(pod *corev1.Pod, container string) string {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if c.Name == container {
			return c.Image
		}
	}
	return "unknown"
}
