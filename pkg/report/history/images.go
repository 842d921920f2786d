package history

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// changed says in which ways a cluster's pods are outdated.
func changed(c *model.Cluster) []string {
	ways := map[string]bool{}
	for _, set := range c.Sets {
		for _, pod := range set.Slots {
			switch {
			case pod == nil:
			case pod.Revision != set.Target.Revision:
				ways["template"] = true
			case set.OldConfig(pod):
				ways["configmap"] = true
			case set.ToRestart[pod.UID]:
				ways["restart"] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(ways))
}

// imageMoves compares the outdated pods of a cluster with their templates.
func imageMoves(c *model.Cluster) []Image {
	var moves []Image
	for _, set := range c.Sets {
		var last *model.Shared
		target, _ := set.TemplateOf(set.Target.Revision)
		for _, pod := range set.Slots {
			if pod == nil || pod.Revision == set.Target.Revision || pod.Shared == last {
				continue
			}
			last = pod.Shared
			for _, to := range target.Images {
				from, moved := predecessor(to, set.ImagesOf(pod), target.Images)
				if move := (Image{From: clip(from, maxImage), To: clip(to, maxImage)}); moved && len(moves) < maxImages && !slices.Contains(moves, move) {
					moves = append(moves, move)
				}
			}
		}
	}
	return moves
}

// predecessor finds the pod's image that one of the template's replaces. Admission may have added
// containers to the pod, or pointed it at a mirror, so neither places nor registries are compared.
func predecessor(to string, pod, template []string) (from string, moved bool) {
	gone := slices.DeleteFunc(slices.Clone(pod), func(image string) bool {
		return slices.ContainsFunc(template, func(kept string) bool { return path.Base(kept) == path.Base(image) })
	})
	if slices.ContainsFunc(pod, func(image string) bool { return path.Base(image) == path.Base(to) }) {
		return "", false
	}
	if i := slices.IndexFunc(gone, func(image string) bool { return repository(image) == repository(to) }); i >= 0 {
		return gone[i], true
	}
	if i := slices.Index(template, to); i < len(pod) && slices.Contains(gone, pod[i]) {
		return pod[i], true
	}
	return "", true
}

func repository(image string) string {
	name := path.Base(image)
	if i := strings.IndexAny(name, ":@"); i >= 0 {
		return name[:i]
	}
	return name
}
