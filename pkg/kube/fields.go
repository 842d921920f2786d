package kube

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// fields digests a template item by item, as model.Template.Fields has it.
func fields(annotations map[string]string, spec *corev1.PodSpec) []string {
	var all []string
	add := func(name string, value any) {
		if !reflect.ValueOf(value).IsZero() {
			data, _ := json.Marshal(value) // It has been decoded from the API.
			sum := sha256.Sum256(data)
			all = append(all, fmt.Sprintf("%.80s=%x", name, sum[:4]))
		}
	}
	for key, value := range annotations {
		add("annotation "+key, value)
	}
	for _, volume := range spec.Volumes {
		add("volume "+volume.Name, volume.VolumeSource)
	}
	for key, value := range spec.NodeSelector {
		add("nodeSelector "+key, value)
	}
	add("affinity", spec.Affinity)
	add("topologySpreadConstraints", spec.TopologySpreadConstraints)
	add("serviceAccountName", spec.ServiceAccountName)
	add("securityContext", spec.SecurityContext)
	for _, c := range slices.Concat(spec.Containers, spec.InitContainers) {
		for _, env := range c.Env {
			add("env "+env.Name, env)
		}
		for _, mount := range c.VolumeMounts {
			add("mount "+mount.MountPath, mount)
		}
		for name, amount := range c.Resources.Limits {
			add("limit of "+string(name), amount.String())
		}
		for name, amount := range c.Resources.Requests {
			add("request of "+string(name), amount.String())
		}
		add("command", c.Command)
		add("args", c.Args)
		add("envFrom", c.EnvFrom)
		add("lifecycle", c.Lifecycle)
		add("securityContext", c.SecurityContext)
		add("startupProbe", c.StartupProbe)
		add("readinessProbe", c.ReadinessProbe)
		add("livenessProbe", c.LivenessProbe)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
