// Package objects is ConfigMaps, templates and their copies as the API has them.
package objects

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
)

// eachUse visits every place in which a pod names a ConfigMap.
func eachUse(spec *corev1.PodSpec, visit func(name *string, optional *bool)) {
	eachMount(spec, visit)
	eachVariable(spec, visit)
}

func eachMount(spec *corev1.PodSpec, visit func(name *string, optional *bool)) {
	for _, volume := range spec.Volumes {
		if use := volume.ConfigMap; use != nil {
			visit(&use.Name, use.Optional)
		}
		for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if use := source.ConfigMap; use != nil {
				visit(&use.Name, use.Optional)
			}
		}
	}
}

func eachVariable(spec *corev1.PodSpec, visit func(name *string, optional *bool)) {
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, from := range container.EnvFrom {
			if use := from.ConfigMapRef; use != nil {
				visit(&use.Name, use.Optional)
			}
		}
		for _, variable := range container.Env {
			if use := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{}).ConfigMapKeyRef; use != nil {
				visit(&use.Name, use.Optional)
			}
		}
	}
}

// Uses lists the ConfigMaps of a pod, by name.
func Uses(spec *corev1.PodSpec) []model.ConfigMapUse {
	required := map[string]bool{}
	eachUse(spec, func(name *string, optional *bool) { required[*name] = required[*name] || !ptr.Deref(optional, false) })
	variables := map[string]bool{}
	eachVariable(spec, func(name *string, _ *bool) { variables[*name] = true })
	var uses []model.ConfigMapUse
	for _, name := range slices.Sorted(maps.Keys(required)) {
		uses = append(uses, model.ConfigMapUse{Name: name, Optional: !required[name], Variables: variables[name]})
	}
	return uses
}

// Rename has a pod use other ConfigMaps in place of some.
func Rename(spec *corev1.PodSpec, to map[string]string) {
	eachUse(spec, func(name *string, _ *bool) { *name = cmp.Or(to[*name], *name) })
}

// Convert keeps nothing of a ConfigMap's content but digests, and what kinds of file it has.
func Convert(in *corev1.ConfigMap) *model.ConfigMap {
	sum := sha256.New()
	// Printing a map sorts it, and quoting keeps one key's value from passing for the next key.
	_, _ = fmt.Fprintf(sum, "%q%q", in.Data, in.BinaryData)
	out := &model.ConfigMap{Key: model.Key{Namespace: in.Namespace, Name: in.Name}, UID: string(in.UID), Digest: fmt.Sprintf("%x", sum.Sum(nil)[:6])}
	for _, file := range slices.Concat(slices.Sorted(maps.Keys(in.Data)), slices.Sorted(maps.Keys(in.BinaryData))) {
		digest := sha256.Sum256(append([]byte(in.Data[file]), in.BinaryData[file]...))
		out.Files = append(out.Files, fmt.Sprintf("%.80s=%x", file, digest[:4]))
		switch path.Ext(file) {
		case ".properties", ".config":
			out.ReadOnce = true
		// These are the endings of access rules, passwords and groups. The official chart keeps its session properties beside the config.
		case ".json", ".db", ".txt":
			if file != "session-property-config.json" {
				out.Reloaded = file
			}
		}
	}
	for _, entry := range in.ManagedFields {
		if entry.Time != nil && entry.Time.After(out.Written) {
			out.Written = entry.Time.UTC()
		}
	}
	out.Copy = copyIn(&in.ObjectMeta, "v1", copies.KindConfigMap)
	return out
}
