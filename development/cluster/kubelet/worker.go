package kubelet

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	defaultDelay  = 200 * time.Millisecond
	probeInterval = 200 * time.Millisecond
	retryInterval = 200 * time.Millisecond
)

// worker takes one pod through its life.
type worker struct {
	kubelet *Kubelet
	pod     *corev1.Pod
	seen    time.Time
	cancel  context.CancelFunc
	woken   chan struct{}
	// restarts counts its container's crashes, the last of which was at crashed.
	restarts int32
	crashed  time.Time

	once        sync.Once
	terminating chan struct{}
	grace       time.Duration // Set before terminating is closed.
}

// state is what the pod's status says.
type state struct {
	ready            bool
	waiting, message string
}

func newWorker(k *Kubelet, pod *corev1.Pod, ip string, cancel context.CancelFunc) *worker {
	own := *pod // The informer's copy must not change.
	own.Status.PodIP = ip
	w := &worker{kubelet: k, pod: &own, seen: time.Now(), cancel: cancel, woken: make(chan struct{}, 1), terminating: make(chan struct{})}
	if pod.DeletionTimestamp != nil {
		w.terminate(pod)
	}
	return w
}

func (w *worker) terminate(pod *corev1.Pod) {
	w.once.Do(func() {
		if pod.DeletionGracePeriodSeconds != nil {
			w.grace = time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
		}
		close(w.terminating)
	})
}

func (w *worker) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

func (w *worker) delay(annotation string) time.Duration {
	if delay, err := time.ParseDuration(w.pod.Annotations[annotation]); err == nil {
		return delay
	}
	return defaultDelay
}

func (w *worker) run(ctx context.Context, runtime Runtime) {
	container, failure := w.start(ctx, runtime)
	for w.serve(ctx, container, failure) {
		if w.restarts, w.crashed = w.restarts+1, time.Now(); container != nil {
			container.Stop(ctx)
		}
		container, failure = w.start(ctx, runtime)
	}

	grace := time.Duration(0)
	select {
	case <-w.terminating:
		grace = w.grace
	default:
	}
	graceful, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	sleep(graceful, w.delay(StopDelay))
	for ctx.Err() == nil {
		if _, stuck := w.kubelet.faultsOf(w); !stuck {
			break
		}
		select {
		case <-w.woken:
		case <-ctx.Done():
		}
	}
	if container != nil {
		container.Stop(graceful)
	}
	w.write(ctx, func() error {
		return w.kubelet.client.CoreV1().Pods(w.pod.Namespace).Delete(ctx, w.pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(w.pod.UID)),
		})
	})
}

func (w *worker) start(ctx context.Context, runtime Runtime) (container Container, failure state) {
	for _, spec := range w.pod.Spec.Containers {
		switch broken := strings.Contains(spec.Image, "broken"); {
		case broken && strings.Contains(spec.Image, "pull"):
			return nil, state{waiting: "ImagePullBackOff"}
		case broken:
			return nil, state{waiting: "CrashLoopBackOff"}
		}
	}
	if runtime == nil {
		return nil, state{}
	}
	container, err := runtime.Start(ctx, w.pod.DeepCopy())
	if err != nil {
		return nil, state{waiting: "CrashLoopBackOff", message: err.Error()}
	}
	return container, state{}
}

// serve keeps the pod's status true until it terminates or is gone, or its container crashes.
func (w *worker) serve(ctx context.Context, container Container, failure state) (crashed bool) {
	readyAt := cmp.Or(w.crashed, w.seen).Add(w.delay(StartDelay))
	var crash <-chan time.Time
	if life, err := time.ParseDuration(w.pod.Annotations[CrashAfter]); err == nil {
		crash = time.After(life)
	}
	var reported *state
	for {
		now := failure
		var again <-chan time.Time
		switch unready, _ := w.kubelet.faultsOf(w); {
		case failure.waiting != "" || unready:
		case time.Now().Before(readyAt):
			again = time.After(time.Until(readyAt))
		case container != nil:
			now.ready = container.Ready(ctx)
			again = time.After(probeInterval)
		default:
			now.ready = true
		}
		if reported == nil || *reported != now {
			w.report(ctx, now)
			reported = &now
		}
		select {
		case <-again:
		case <-w.woken:
		case <-crash:
			return true
		case <-w.terminating:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

func (w *worker) report(ctx context.Context, s state) {
	ready, started := corev1.ConditionFalse, metav1.NewTime(w.seen)
	if s.ready {
		ready = corev1.ConditionTrue
	}
	status := corev1.PodStatus{
		Phase: corev1.PodRunning, StartTime: &started,
		PodIP: w.pod.Status.PodIP, PodIPs: []corev1.PodIP{{IP: w.pod.Status.PodIP}},
		Conditions: []corev1.PodCondition{
			{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: started},
			{Type: corev1.ContainersReady, Status: ready, LastTransitionTime: metav1.Now()},
			{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()},
		},
	}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}
	if s.waiting != "" {
		running = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: s.waiting, Message: s.message}}
	}
	if s.waiting == "ImagePullBackOff" {
		status.Phase = corev1.PodPending
	}
	var last corev1.ContainerState
	if w.restarts > 0 {
		last.Terminated = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled", FinishedAt: metav1.NewTime(w.crashed)}
	}
	for _, spec := range w.pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: spec.Name, Image: spec.Image, Ready: s.ready, State: running, RestartCount: w.restarts, LastTerminationState: last,
		})
	}
	w.write(ctx, func() error {
		// The UID keeps a late patch off the pod's replacement.
		patch, err := json.Marshal(struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Status   corev1.PodStatus  `json:"status"`
		}{metav1.ObjectMeta{UID: w.pod.UID}, status})
		if err == nil {
			_, err = w.kubelet.client.CoreV1().Pods(w.pod.Namespace).Patch(ctx, w.pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		}
		return err
	})
}

// write repeats a request until it works or the pod is gone, which rides out a restart of the API server.
func (w *worker) write(ctx context.Context, request func() error) {
	for ctx.Err() == nil {
		w.kubelet.writes <- struct{}{}
		err := request()
		<-w.kubelet.writes
		if err == nil || apierrors.IsNotFound(err) {
			return
		}
		sleep(ctx, retryInterval)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
