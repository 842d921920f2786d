package kube

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestWhatAHookShows(t *testing.T) {
	const ask = `curl -X PUT -d '"SHUTTING_DOWN"' -H 'X-Trino-User: admin' http://localhost:8080/v1/info/state`
	for _, tc := range []struct {
		command []string
		want    model.HookFault
	}{
		{[]string{"/bin/sh", "-c", ask}, model.HookReturns},
		{[]string{"/usr/bin/curl", "-X", "PUT", "http://localhost:8080/v1/info/state"}, model.HookReturns},
		{[]string{"bash", "-euo", "pipefail", "-c", "# then wait\n" + ask + " \\\n  -v 2>&1 || true\necho done # sleep"}, model.HookReturns},
		{[]string{"bash", "-ec", "sleep 5; if " + ask + "; then echo asked; fi"}, model.HookReturns},
		{[]string{"sleep", "30"}, model.HookOnlySleeps},
		{[]string{"sh", "-c", "echo bye && sleep 30"}, model.HookOnlySleeps},
		{[]string{"/bin/sh", "-c", "# ask\n" + ask + "\n# wait\ntail --pid=1 -f /dev/null"}, ""},
		{[]string{"sh", "-c", "url=x\n" + ask + " || exit 1\nwhile curl -s $url; do sleep 1; done"}, ""},
		{[]string{"/bin/bash", "-x", "-euo", "pipefail", "-c", ask + "\necho asked\nsleep 3670"}, ""},
		{[]string{"sh", "/opt/shutdown.sh"}, ""},
		{[]string{"sh", "-c", ask + " && /opt/wait"}, ""},
	} {
		hook := &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: tc.command}}
		if got := hookFault(&corev1.Container{Lifecycle: &corev1.Lifecycle{PreStop: hook}}); got != tc.want {
			t.Errorf("%q is %q, want %q", tc.command, got, tc.want)
		}
	}
}

func TestASidecarIsNotTakenForTrino(t *testing.T) {
	sidecar := corev1.Container{
		Name: "proxy", Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 4180}},
		Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"drain"}}}},
	}
	for _, trino := range []corev1.Container{{Name: "trino"}, {Name: "etl-worker"}, {Name: "main", Image: "trinodb/trino:483"}} {
		trino.Ports = []corev1.ContainerPort{{Name: "metrics", ContainerPort: 8081}, {Name: "https", ContainerPort: 8443}}
		pod := new(PodConverter).Convert(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{sidecar, trino}}})
		if pod.Hook != model.HookMissing || pod.Ports != (config.Ports{HTTPS: 8443}) {
			t.Errorf("%s has the hook %q and the ports %+v", trino.Name, pod.Hook, pod.Ports)
		}
	}
}

func TestHowAWorkerEnded(t *testing.T) {
	asked := time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		code           int32
		ended, unready time.Duration
		want           model.Exit
	}{
		"gracefully":                    {0, time.Minute, time.Minute, model.ExitByItself},
		"as soon as its hook returned":  {143, time.Second, time.Second, model.ExitBySignal},
		"at its grace period's end":     {137, time.Hour, time.Hour, model.ExitBySignal},
		"just after its port closed":    {143, time.Minute, time.Minute, 0},
		"without ever having been up":   {137, time.Hour, -time.Hour, 0},
		"before anybody deleted it":     {137, -time.Second, 0, 0},
		"of an error while it finished": {1, time.Minute, time.Minute, 0},
	} {
		in := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: asked.Add(time.Hour)}, DeletionGracePeriodSeconds: new(int64(3600))},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "trino"}}},
			Status: corev1.PodStatus{
				Conditions: []corev1.PodCondition{{Type: corev1.PodReady, LastTransitionTime: metav1.NewTime(asked.Add(tc.unready))}},
				ContainerStatuses: []corev1.ContainerStatus{{Name: "trino", State: corev1.ContainerState{
					Terminated: &corev1.ContainerStateTerminated{ExitCode: tc.code, FinishedAt: metav1.NewTime(asked.Add(tc.ended))},
				}}},
			},
		}
		if got := new(PodConverter).Convert(in).Exit; got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}
