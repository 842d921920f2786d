package preview

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/workload/manifest"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
)

// This file finds what the manifests would change.

// workloadKey names a workload.
type workloadKey struct {
	kind string
	model.Key
}

func (k workloadKey) String() string { return k.kind + " " + k.Key.String() }

// pair is a workload as it is, and as the manifests have it. Either may be nil.
type pair struct {
	workloadKey
	live, next *manifest.Workload
	// template says what changes in its template, and files what does in each of its ConfigMaps.
	template []string
	files    map[string][]string
}

func (p *pair) latest() *manifest.Workload { return cmp.Or(p.next, p.live) }

// compare pairs the manifests with what is live. An object that names no namespace is taken to be in the given one.
func compare(ctx context.Context, client *kube.Client, in manifest.Objects, namespace string) ([]*pair, error) {
	keyOf := func(object metav1.Object) model.Key {
		return model.Key{Namespace: cmp.Or(object.GetNamespace(), namespace), Name: object.GetName()}
	}
	var pairs []*pair
	byKey, namespaces := map[workloadKey]*pair{}, map[string]bool{}
	pairOf := func(w *manifest.Workload) *pair {
		key := workloadKey{w.Kind, keyOf(w)}
		if byKey[key] == nil {
			byKey[key] = &pair{workloadKey: key}
			pairs = append(pairs, byKey[key])
		}
		return byKey[key]
	}
	for _, w := range in.Workloads {
		pairOf(w).next, namespaces[keyOf(w).Namespace] = w, false
	}
	configMaps := map[model.Key]*corev1.ConfigMap{}
	for _, c := range in.ConfigMaps {
		configMaps[keyOf(c)], namespaces[keyOf(c).Namespace] = c, true
	}
	files := map[model.Key][]string{}
	for namespace, hasConfigMaps := range namespaces {
		for _, kind := range []string{model.KindStatefulSet, model.KindDeployment} {
			live, err := client.ListWorkloads(ctx, kind, namespace)
			if err != nil {
				return nil, err
			}
			for _, w := range live {
				pairOf(w).live = w
			}
		}
		if !hasConfigMaps {
			continue
		}
		live, err := client.ListConfigMaps(ctx, namespace)
		if err != nil {
			return nil, err
		}
		for i := range live {
			if key := keyOf(&live[i]); configMaps[key] != nil {
				files[key] = spell(release.Altered(objects.Convert(&live[i]).Files, objects.Convert(configMaps[key]).Files))
			}
		}
	}
	for _, p := range pairs {
		p.findChanges(files)
	}
	slices.SortFunc(pairs, func(a, b *pair) int { return a.Compare(b.Key) })
	return pairs, nil
}

func (p *pair) findChanges(files map[model.Key][]string) {
	if p.live == nil {
		return
	}
	template := &p.live.Spec.Template
	if p.next != nil {
		template = manifest.Applied(p.next, p.live)
		p.template = release.Describe(release.Between(kube.Template(&p.live.Spec.Template), kube.Template(template)))
	}
	for _, use := range objects.Uses(&template.Spec) {
		if changed := files[model.Key{Namespace: p.Namespace, Name: use.Name}]; len(changed) > 0 {
			p.files = model.With(p.files, use.Name, changed)
		}
	}
}

func spell(changes []string) (names []string) {
	for _, change := range changes {
		names = append(names, release.Spell(change))
	}
	return names
}
