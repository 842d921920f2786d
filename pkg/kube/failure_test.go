package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestFailure(t *testing.T) {
	waits := func(reason string) corev1.ContainerState {
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
	}
	killed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}}
	runs := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	for _, tc := range []struct {
		status corev1.ContainerStatus
		want   string
	}{
		{corev1.ContainerStatus{State: waits("ContainerCreating")}, ""},
		{corev1.ContainerStatus{State: runs}, ""},
		{corev1.ContainerStatus{State: runs, Ready: true, LastTerminationState: killed}, ""},
		{corev1.ContainerStatus{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}}, ""},
		{corev1.ContainerStatus{State: waits("ImagePullBackOff")}, "container trino is in ImagePullBackOff, with image trino:481"},
		{corev1.ContainerStatus{State: waits("CrashLoopBackOff"), LastTerminationState: killed}, "container trino is in CrashLoopBackOff, with image trino:481; its last exit was 137, OOMKilled"},
		{corev1.ContainerStatus{State: runs, LastTerminationState: killed}, "container trino has crashed, with image trino:481; its last exit was 137, OOMKilled"},
	} {
		tc.status.Name = "trino"
		pod := &corev1.Pod{
			Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "trino", Image: "trino:481"}}},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{tc.status}},
		}
		if got := failure(pod); got != tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}
