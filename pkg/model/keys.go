// Package model holds what the daemon knows about a group, in plain values.
package model

import (
	"fmt"
	"strconv"
	"strings"
)

// Name is the product's name, and that of the objects that an install consists of.
const Name = "trino-rollout"

// Labels on a StatefulSet.
const (
	LabelGroup     = "rollout-group"
	LabelCluster   = "trino-rollout/cluster"
	LabelRole      = "trino-rollout/role"
	LabelInstance  = "app.kubernetes.io/instance"
	LabelComponent = "app.kubernetes.io/component"
)

// Annotations on a StatefulSet.
const (
	AnnotationMaxUnavailable = "rollout-max-unavailable"
	AnnotationTolerate       = "trino-rollout/tolerate-unavailable"
	AnnotationPaused         = "trino-rollout/paused"
	AnnotationGrafanaPaused  = "grafana.com/rollout-paused"
	AnnotationAfter          = "trino-rollout/after"
	AnnotationBackend        = "trino-rollout/backend"
	AnnotationExpedite       = "trino-rollout/expedite-until"
	AnnotationVolumeSizes    = "trino-rollout/volume-sizes"
	AnnotationReleaseVolumes = "trino-rollout/release-local-volumes"
)

// The labels or annotations on a pod that ask for its deletion.
const (
	RequestKey        = "trino-rollout/graceful-shutdown"
	GrafanaRequestKey = "grafana.com/graceful-shutdown"
	RequestValue      = "delete-pod"
)

// The labels that Kubernetes gives each pod of a StatefulSet for itself alone.
const (
	LabelPodName  = "statefulset.kubernetes.io/pod-name"
	LabelPodIndex = "apps.kubernetes.io/pod-index"
)

// Key names a pod, a set, a claim or a cluster.
type Key struct {
	Namespace, Name string
}

func (k Key) String() string { return k.Namespace + "/" + k.Name }

// Compare orders by name first, since that is the order that clusters roll in.
func (k Key) Compare(other Key) int {
	if k.Name != other.Name {
		return strings.Compare(k.Name, other.Name)
	}
	return strings.Compare(k.Namespace, other.Namespace)
}

// MarshalText writes namespace/name.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads namespace/name.
func (k *Key) UnmarshalText(text []byte) error {
	namespace, name, ok := strings.Cut(string(text), "/")
	if !ok {
		return fmt.Errorf("%q is not namespace/name", text)
	}
	*k = Key{Namespace: namespace, Name: name}
	return nil
}

// Pod names the pod in one slot of the set that k names.
func (k Key) Pod(ordinal int) Key {
	return Key{Namespace: k.Namespace, Name: k.Name + "-" + strconv.Itoa(ordinal)}
}

// Slot is the reverse of Pod. It reports false for a name that no StatefulSet gives its pods.
func (k Key) Slot() (set Key, ordinal int, ok bool) {
	dash := strings.LastIndexByte(k.Name, '-')
	ordinal, err := strconv.Atoi(k.Name[dash+1:])
	if dash < 1 || err != nil || strconv.Itoa(ordinal) != k.Name[dash+1:] {
		return Key{}, 0, false
	}
	return Key{Namespace: k.Namespace, Name: k.Name[:dash]}, ordinal, true
}
