package kube

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// quickestShutdown is twice the least shutdown.grace-period that a coordinator can follow.
const quickestShutdown = 20 * time.Second

// The exit codes of a process that SIGKILL and SIGTERM ended.
const exitKilled, exitTerminated = 128 + 9, 128 + 15

var (
	// wrapping is a shell that is given a script, a line's continuation, and a comment.
	wrapping  = regexp.MustCompile(`^(\S*/)?(env )?(ba|da|a)?sh( -\w+( pipefail)?)* -\w*c\w*\b|\\\n|(?m:(^|\s)#.*$)`)
	separator = regexp.MustCompile(`[\n;|]|&&`)
	// program skips what may stand before a command's name.
	program = regexp.MustCompile(`^\s*(?:(?:if|then|else|exec|!|\w+=\S*)(?:\s+|$))*(?:\S*/)?(\S*)`)
)

// hookFault reads a container's preStop hook. One that runs a program unknown here is given the benefit of the doubt,
// and is judged by what happens.
func hookFault(container *corev1.Container) model.HookFault {
	switch hook := ptr.Deref(container.Lifecycle, corev1.Lifecycle{}).PreStop; {
	case hook == nil:
		return model.HookMissing
	case hook.Sleep != nil:
		return model.HookOnlySleeps
	case hook.Exec == nil:
		return ""
	}
	fault := model.HookOnlySleeps
	script := wrapping.ReplaceAllString(strings.Join(container.Lifecycle.PreStop.Exec.Command, " "), " ")
	for _, command := range separator.Split(script, -1) {
		switch name := program.FindStringSubmatch(command)[1]; {
		case name == "curl" || name == "wget":
			if fault == model.HookOnlySleeps {
				fault = model.HookReturns
			}
		case name == "sleep" && fault == model.HookOnlySleeps:
		case !slices.Contains([]string{"", "echo", "printf", "set", "exit", "true", "fi"}, name):
			return ""
		}
	}
	return fault
}

// exit says how Trino ended in a terminating pod that had been serving.
func exit(in *corev1.Pod, pod *model.Pod) model.Exit {
	name := TrinoContainer(&in.Spec).Name
	i := slices.IndexFunc(in.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.Name == name })
	asked := pod.GraceEnds.Add(-time.Duration(ptr.Deref(in.DeletionGracePeriodSeconds, 0)) * time.Second)
	if i < 0 || in.Status.ContainerStatuses[i].State.Terminated == nil || !pod.Ready && pod.Since.Before(asked) {
		return 0
	}
	switch end := in.Status.ContainerStatuses[i].State.Terminated; {
	case end.FinishedAt.Time.Before(asked):
	case end.ExitCode == 0:
		return model.ExitByItself
	// A hook that waits for the port to close returns a moment before Java exits, so a late SIGTERM is harmless.
	case end.ExitCode == exitKilled, end.ExitCode == exitTerminated && end.FinishedAt.Sub(asked) < quickestShutdown:
		return model.ExitBySignal
	}
	return 0
}
