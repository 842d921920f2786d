package node

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/trino-rollout/trino-rollout/development/tools"
)

// Pods lists a namespace's pods that a label selector matches.
func (n *Node) Pods(ctx context.Context, namespace, selector string) ([]corev1.Pod, error) {
	pods, err := n.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

// PodLog returns what a pod's container has printed since it last started, or else an error's text.
func (n *Node) PodLog(ctx context.Context, pod *corev1.Pod) string {
	log, err := n.Client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(ctx)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Signal sends a signal to the first process of a pod's container. The kubelet starts a killed one again.
func (n *Node) Signal(ctx context.Context, pod *corev1.Pod, signal syscall.Signal) error {
	if len(pod.Status.ContainerStatuses) == 0 {
		return fmt.Errorf("%s has no container yet", pod.Name)
	}
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	return tools.Run(ctr(ctx, "tasks", "kill", "--signal="+strconv.Itoa(int(signal)), id))
}

// CreateNamespace returns once pods can be made in it.
func (n *Node) CreateNamespace(ctx context.Context, name string) error {
	core := n.Client.CoreV1()
	if _, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
		return err
	}
	return Until(ctx, func() error {
		_, err := core.ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// DeleteNamespace returns once its containers have ended. It waits for no hook.
func (n *Node) DeleteNamespace(ctx context.Context, name string) error {
	core := n.Client.CoreV1()
	if err := core.Namespaces().Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return Until(ctx, func() error {
		pods, err := n.Pods(ctx, name, "")
		if err != nil || len(pods) == 0 {
			return err
		}
		return errors.Join(fmt.Errorf("%s is still there", pods[0].Name), core.Pods(name).DeleteCollection(ctx, *metav1.NewDeleteOptions(1), metav1.ListOptions{}))
	})
}

// Until waits for check to return nil. If the context ends first, the error includes its last.
func Until(ctx context.Context, check func() error) error {
	var last error
	if err := wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}); err != nil {
		return errors.Join(err, last)
	}
	return nil
}
