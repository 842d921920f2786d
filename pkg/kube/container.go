package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

// TrinoContainer tells Trino from its sidecars, which a mesh may put first.
func TrinoContainer(spec *corev1.PodSpec) *corev1.Container {
	for _, is := range []func(corev1.Container) bool{
		func(c corev1.Container) bool {
			return slices.Contains([]string{"trino", "coordinator", "worker"}, c.Name[strings.LastIndex(c.Name, "-")+1:])
		},
		func(c corev1.Container) bool { return strings.Contains(c.Name+c.Image, "trino") },
		func(c corev1.Container) bool { return ports(&c) != config.Ports{} },
		func(corev1.Container) bool { return true },
	} {
		if i := slices.IndexFunc(spec.Containers, is); i >= 0 {
			return &spec.Containers[i]
		}
	}
	return &corev1.Container{}
}

func ports(container *corev1.Container) (found config.Ports) {
	for _, port := range container.Ports {
		switch port.Name {
		case "http":
			found.HTTP = int(port.ContainerPort)
		case "https":
			found.HTTPS = int(port.ContainerPort)
		}
	}
	return found
}
