package doctor

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/magiconair/properties"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// checkCatalogs finds the coordinators that would forget what CREATE CATALOG has made, as far as their ConfigMaps show.
func (e *exam) checkCatalogs(ctx context.Context) {
	coordinators := map[string][]*model.Set{}
	for _, snap := range e.groups {
		for _, set := range snap.Sets {
			// A hook can make them again.
			if trino := snap.RulesOf(set.Cluster.Key).Trino; set.Role == model.Coordinator && len(set.Template.ConfigMaps) > 0 && (trino == nil || trino.Hook == nil) {
				coordinators[set.Namespace] = append(coordinators[set.Namespace], set)
			}
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(coordinators)) {
		e.checkStores(ctx, namespace, coordinators[namespace])
	}
}

func (e *exam) checkStores(ctx context.Context, namespace string, coordinators []*model.Set) {
	list, err := e.api.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		e.add(Skipped, "volatile-catalogs", rerunWithRight, "the ConfigMaps of namespace %s cannot be read: %v", namespace, err)
		return
	}
	files := make(map[string]map[string]string, len(list.Items))
	for _, configMap := range list.Items {
		files[configMap.Name] = configMap.Data
	}
	for _, set := range coordinators {
		i := slices.IndexFunc(set.Slots, func(pod *model.Pod) bool { return pod != nil })
		settings := properties.NewProperties()
		for _, use := range set.Template.ConfigMaps {
			for _, name := range []string{"node.properties", "config.properties", "catalog-store.properties"} {
				if own, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(files[use.Name][name])); err == nil {
					settings.Merge(own)
				}
			}
		}
		if i < 0 || settings.Map()["catalog.management"] == "" {
			continue
		}
		pod, err := e.api.CoreV1().Pods(namespace).Get(ctx, set.Slots[i].Name, metav1.GetOptions{})
		if err != nil {
			continue
		}
		if where := volatileStore(settings.Map(), &pod.Spec); where != "" {
			e.add(Warn, "volatile-catalogs", "Keep `catalog.store=file` on a persistent volume, or have `trino.hook` make the catalogs again.",
				"the coordinator of cluster %s keeps what CREATE CATALOG makes %s, so each restart loses it", e.name(set.Cluster.Key), where)
		}
	}
}

// volatileStore says where a coordinator keeps its dynamic catalogs, unless that outlasts its pod.
func volatileStore(settings map[string]string, pod *corev1.PodSpec) string {
	trino := kube.TrinoContainer(pod)
	get := func(key, otherwise string) string {
		value := cmp.Or(strings.TrimSpace(settings[key]), otherwise)
		for _, variable := range trino.Env {
			value = strings.ReplaceAll(value, "${ENV:"+variable.Name+"}", variable.Value)
		}
		return value
	}
	switch store := strings.ToLower(get("catalog.store", "file")); {
	case !strings.EqualFold(get("catalog.management", "static"), "dynamic"):
		return ""
	case store == "memory":
		return "in memory"
	case store != "file":
		return ""
	}
	// The official image links etc to /etc/trino.
	dir := path.Clean(get("catalog.config-dir", "etc/catalog"))
	if rest, relative := strings.CutPrefix(dir, "etc/"); relative {
		dir = "/etc/trino/" + rest
	}
	var mount corev1.VolumeMount
	for _, m := range trino.VolumeMounts {
		if strings.HasPrefix(dir+"/", path.Clean(m.MountPath)+"/") && len(m.MountPath) > len(mount.MountPath) {
			mount = m
		}
	}
	// A StatefulSet's claims are among its pods' volumes.
	i := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
	if i < 0 || pod.Volumes[i].EmptyDir != nil || pod.Volumes[i].Ephemeral != nil {
		return "in " + dir + ", which goes with its pod"
	}
	return ""
}
