// Package pin gives a new pod the version that its set is pinned to.
package pin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
)

// Reads is the live API. Each returns nil for what does not exist.
type Reads struct {
	// Set reads a StatefulSet.
	Set       func(model.Key) (*model.SetObject, error)
	Revision  func(model.Key) (*appsv1.ControllerRevision, error)
	ConfigMap func(model.Key) (*model.ConfigMap, error)
}

// Admit changes a new pod in place. set may be from the caches, and ledger must be live: the leader moves a pin just
// before it deletes a pod. If the pod's spec has been replaced, spec is the template's that it started from, with all
// of its fields. An error says what the pod could not be given, and is no reason to refuse it.
func Admit(pod *corev1.Pod, set *model.Set, ledger *model.Ledger, reads Reads) (spec json.RawMessage, err error) {
	if !set.OnDelete {
		return nil, nil
	}
	version, versions := set.Pin, []model.Version(nil)
	if state := ledger.Cluster(set.Cluster.Key); state != nil {
		if pin, known := state.Pin(set.Name); known {
			version, versions = pin, state.Versions(set.Name)
		}
	}
	// Without a stored pin, only a pod shows what to go back to.
	runs := func(other *model.Pod) bool { return other.Revision == version.Revision }
	owner, revision := set.UID, pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	if controller := metav1.GetControllerOfNoCopy(pod); set.Kind() == model.KindDeployment {
		revision = cmp.Or(pod.Labels[deployment.LabelRevision], version.Revision)
	} else if owner = string(controller.UID); revision != version.Revision && (versions != nil || slices.ContainsFunc(set.Pods(), runs)) {
		if spec, err = rebuild(pod, set.Key, version.Revision, reads); spec != nil {
			revision = version.Revision
		}
	}
	// A template that is not the pin's goes with its own ConfigMaps.
	if revision != version.Revision {
		version = set.Wanted()
		if i := slices.IndexFunc(versions, func(v model.Version) bool { return v.Revision == revision }); i >= 0 {
			version = versions[i]
		}
	}
	if set.Configs == nil || !set.Configs.Keep || revision != version.Revision {
		return spec, err
	}
	record := set.Configs.ConfigRecord
	if stored, known := ledger.Configs[set.Key]; known && stored.Content(version.Config) != nil {
		record = stored
	}
	content := record.Content(version.Config)
	if content == nil {
		content = set.Configs.Content(version.Config)
	}
	// The pods of a set's last rollout must outlive its copies.
	if len(content) == 0 || set.DepartsForGood() && content.Agree(record.Now) {
		return spec, err
	}
	return spec, errors.Join(err, useCopies(pod, set, owner, record, content, reads))
}

// Mount gives a pod that no set makes the ConfigMaps of one of a set's versions.
func Mount(pod *corev1.Pod, set *model.Set, version model.Version, reads Reads) error {
	if set.Configs == nil || !set.Configs.Keep || len(set.Configs.Content(version.Config)) == 0 {
		return nil
	}
	return useCopies(pod, set, set.UID, set.Configs.ConfigRecord, set.Configs.Content(version.Config), reads)
}

// rebuild makes a StatefulSet's pod as its controller would have from another template. It returns nil, and leaves the
// pod alone, if it cannot.
func rebuild(pod *corev1.Pod, key model.Key, revision string, reads Reads) (json.RawMessage, error) {
	// A cache may not show yet that the set has been handed back.
	set, err := reads.Set(key)
	//guard:pin-reads-the-strategy
	if err != nil || set == nil || !set.OnDelete || set.Group() == "" {
		return nil, err
	}
	raw, err := templateOf(set, revision, reads)
	if err != nil {
		return nil, err
	}
	template, err := raw.Typed()
	if err != nil {
		return nil, err
	}
	own := labels.Merge(template.Labels, labels.Set{appsv1.ControllerRevisionHashLabelKey: revision})
	for _, key := range []string{model.LabelPodName, model.LabelPodIndex} {
		if value, has := pod.Labels[key]; has {
			own[key] = value
		}
	}
	spec := &template.Spec
	spec.Hostname, spec.Subdomain = pod.Spec.Hostname, pod.Spec.Subdomain
	for _, volume := range pod.Spec.Volumes {
		if !slices.ContainsFunc(set.Volumes, func(claim model.VolumeTemplate) bool { return claim.Name == volume.Name && !claim.Ephemeral }) {
			continue
		}
		if i := slices.IndexFunc(spec.Volumes, func(other corev1.Volume) bool { return other.Name == volume.Name }); i >= 0 {
			spec.Volumes[i] = volume
		} else {
			spec.Volumes = append(spec.Volumes, volume)
		}
	}
	if !fits(set, own, spec) {
		return nil, fmt.Errorf("the template of revision %s does not fit the selector or the claims that %s has now", revision, set.Name)
	}
	pod.Labels, pod.Annotations, pod.Finalizers, pod.Spec = own, template.Annotations, template.Finalizers, *spec
	return raw.Spec, nil
}

// templateOf falls back on Kubernetes' own ControllerRevision, for the time until there is a copy.
func templateOf(set *model.SetObject, revision string, reads Reads) (objects.Template, error) {
	for _, name := range []string{copies.TemplateName(set, revision), revision} {
		found, err := reads.Revision(model.Key{Namespace: set.Namespace, Name: name})
		if err != nil {
			return objects.Template{}, err
		}
		if found != nil && belongs(objects.SetOf(found), set.Key, set.UID) {
			return objects.TemplateIn(found)
		}
	}
	return objects.Template{}, fmt.Errorf("the template of revision %s is gone", revision)
}

// belongs tells a set's copies from those of a deleted set of its name.
func belongs(of model.Object, set model.Key, uid string) bool {
	return of.Key == set && (of.UID == "" || of.UID == uid)
}

// fits is false where the set has been made again with other fixed fields. Such a pod would be refused, or disowned.
func fits(set *model.SetObject, own labels.Set, spec *corev1.PodSpec) bool {
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		var names []string
		for _, mount := range container.VolumeMounts {
			names = append(names, mount.Name)
		}
		for _, device := range container.VolumeDevices {
			names = append(names, device.Name)
		}
		for _, name := range names {
			if !slices.ContainsFunc(spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == name }) {
				return false
			}
		}
	}
	selector, err := labels.Parse(set.Selector)
	return err == nil && selector.Matches(own)
}

// useCopies points a pod at copies of some content, or leaves it alone if a part of that is gone.
func useCopies(pod *corev1.Pod, set *model.Set, owner string, record model.ConfigRecord, content model.Digests, reads Reads) error {
	digests, names := record.Contents(content), map[string]string{}
	for _, use := range objects.Uses(&pod.Spec) {
		digest, kept := digests[use.Name]
		if !kept || slices.Contains(set.IgnoredConfigMaps, use.Name) || digest == "" && !use.Optional {
			continue
		}
		name := copies.ConfigMapName(set.SetObject, use.Name, digest)
		// An optional ConfigMap that did not exist gets the name of a copy that never will.
		if digest == "" {
			names[use.Name] = name
			continue
		}
		found, err := reads.ConfigMap(model.Key{Namespace: set.Namespace, Name: name})
		if err == nil && found != nil && found.Copy != nil && belongs(found.Copy.Of, set.Key, owner) {
			names[use.Name] = name
		} else if err == nil {
			found, err = reads.ConfigMap(model.Key{Namespace: set.Namespace, Name: use.Name})
		}
		if err != nil {
			return err
		}
		//guard:pin-needs-its-copies
		if found == nil || found.Digest != digest {
			return fmt.Errorf("ConfigMap %s has changed, and there is no copy %s", use.Name, name)
		}
	}
	objects.Rename(&pod.Spec, names)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, model.LabelConfig, content.ID())
	return nil
}
