// Package standby makes and removes the pods of a temporary copy of a cluster, and has its coordinator take over.
package standby

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
)

const (
	// annotationOf has an origin, as JSON.
	annotationOf = model.Name + "/standby-of"
	// javaOptions beats Trino's files and its launcher's flags. JAVA_TOOL_OPTIONS does not beat the latter.
	javaOptions = "_JAVA_OPTIONS"
	// annotationListener on a claim has Stackable's driver add the pod to the Service of that name.
	annotationListener = "listeners.stackable.tech/listener-name"
)

// origin is a stored format.
type origin struct {
	Group   string           `json:"group"`
	Cluster string           `json:"cluster"`
	Use     model.StandbyUse `json:"use"`
	Role    model.Role       `json:"role"`
}

// Convert returns nil for a pod that the daemon has not made.
func Convert(in *corev1.Pod, convert func(*corev1.Pod) *model.Pod) *model.StandbyPod {
	var of origin
	if json.Unmarshal([]byte(in.Annotations[annotationOf]), &of) != nil || of.Group == "" || in.Labels[model.LabelStandby] == "" {
		return nil
	}
	return &model.StandbyPod{
		Pod: convert(in), ID: in.Labels[model.LabelStandby], Group: of.Group, Cluster: model.Key{Namespace: in.Namespace, Name: of.Cluster}, Use: of.Use, Role: of.Role,
		Ended: in.Status.Phase == corev1.PodFailed || in.Status.Phase == corev1.PodSucceeded, Joined: joined(in),
	}
}

func joined(pod *corev1.Pod) bool { return pod.Labels[deployment.PodSelector] != "" }

// cannot says why no standby can be made.
type cannot string

func (c cannot) Error() string { return string(c) }
func (cannot) Unwrap() error   { return model.ErrRefused }

// shared names what a second pod would take from the real one, or "".
func shared(spec *corev1.PodSpec) string {
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	for _, volume := range spec.Volumes {
		writes := slices.ContainsFunc(containers, func(c corev1.Container) bool {
			return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name && !m.ReadOnly })
		})
		switch {
		case volume.PersistentVolumeClaim != nil:
			return "claim " + volume.PersistentVolumeClaim.ClaimName
		// Trino empties its spill directory when it starts.
		case volume.HostPath != nil && writes:
			return "the host's path " + volume.HostPath.Path
		case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate.Annotations[annotationListener] != "":
			return "listener " + volume.Ephemeral.VolumeClaimTemplate.Annotations[annotationListener]
		}
	}
	for _, c := range containers {
		if i := slices.IndexFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 }); i >= 0 {
			return fmt.Sprint("the host's port ", c.Ports[i].HostPort)
		}
	}
	if spec.HostNetwork {
		return "the host's network"
	}
	return ""
}

// giveDisks has a pod of a StatefulSet get empty claims, which go with it.
func giveDisks(spec *corev1.PodSpec, claims []corev1.PersistentVolumeClaim) {
	for _, claim := range claims {
		own := &corev1.PersistentVolumeClaimTemplate{ObjectMeta: metav1.ObjectMeta{Annotations: claim.Annotations}, Spec: claim.Spec}
		spec.Volumes = slices.DeleteFunc(spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == claim.Name })
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: own}}})
	}
}

// mark makes a pod that has its template's metadata a standby's.
func mark(pod *corev1.Pod, write model.StandbyWrite, owner metav1.OwnerReference) {
	of, _ := json.Marshal(origin{write.Set.Group(), write.Standby.Cluster.Name, write.Standby.Use, write.Set.Role}) // Strings always marshal.
	pod.Name, pod.OwnerReferences = write.Name, []metav1.OwnerReference{owner}
	pod.Labels = labels.Merge(pod.Labels, labels.Set{model.LabelStandby: write.Standby.ID})
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, annotationOf, string(of))
	if write.Standby.Use == model.UseTakeOver && write.Set.Role == model.Coordinator {
		// Its ReplicaSet then drops the old pod, should that still be there.
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.PodDeletionCost, strconv.Itoa(math.MaxInt32))
	}
}

// isolate has a Trino container find the standby's coordinator, and no other. ports is that coordinator's.
func isolate(trino *corev1.Container, write model.StandbyWrite, ports config.Ports) {
	host, scheme, port := "localhost", "http", cmp.Or(ports.HTTP, ports.HTTPS, 8080)
	if write.Coordinator != nil {
		host = write.Coordinator.IP
	}
	if ports.HTTP == 0 && ports.HTTPS != 0 {
		scheme = "https"
	}
	options := "-Ddiscovery.uri=" + scheme + "://" + net.JoinHostPort(host, strconv.Itoa(port))
	// A second fence. A successor cannot have it, since the real workers are to join it.
	//guard:standby-has-its-own-environment
	if write.Standby.Use != model.UseTakeOver {
		options += " -Dnode.environment=standby_" + write.Standby.ID
	}
	switch i := slices.IndexFunc(trino.Env, func(v corev1.EnvVar) bool { return v.Name == javaOptions }); {
	case i < 0:
	case trino.Env[i].ValueFrom == nil:
		trino.Env[i].Value = strings.TrimSpace(trino.Env[i].Value + " " + options)
		return
	default:
		options = "$(" + javaOptions + ") " + options
	}
	trino.Env = append(trino.Env, corev1.EnvVar{Name: javaOptions, Value: options})
}
