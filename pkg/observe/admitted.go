package observe

import (
	"slices"
	"strings"
	"sync"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// maxAdmitted bounds the images that are remembered.
const maxAdmitted = 4096

// admitted learns what admission makes of a template's images, such as a mirror's name or a digest, from the pods that
// are up to date. An outdated pod can then be compared with a template, though its own template is not at hand.
type admitted struct {
	mu sync.Mutex
	// written has, by an image in a pod, that in its template. seen has the latter.
	written map[string]string
	seen    map[string]bool
}

// restore gives every pod the images of the template that it was made from, and drops those of injected containers.
func (a *admitted) restore(sets []*model.Set) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.written == nil || len(a.written) > maxAdmitted {
		a.written, a.seen = map[string]string{}, map[string]bool{}
	}
	for _, set := range sets {
		// At the end of a Deployment's rollout, an old pod that is stopping or long gone passes for one of the new template.
		current := func(pod *model.Pod) bool { return pod != nil && !pod.Terminating && pod.Revision == set.Revision }
		if i := slices.IndexFunc(set.Slots, current); i >= 0 && set.Observed() {
			eachContainer(set, set.Slots[i].Shared, func(actual, written string) {
				if set.Workload == nil || a.written[actual] == "" {
					a.written[actual], a.seen[written] = written, true
				}
			})
		}
	}
	for _, set := range sets {
		var last, restored *model.Shared
		for i, pod := range set.Slots {
			if pod == nil {
				continue
			}
			if pod.Shared != last {
				last, restored = pod.Shared, a.asWritten(set, pod.Shared)
			}
			if restored != last {
				twin := *pod
				twin.Shared, set.Slots[i] = restored, &twin
			}
		}
	}
}

// eachContainer pairs the images of the containers that a pod has in common with its set's template.
func eachContainer(set *model.Set, pod *model.Shared, visit func(actual, written string)) {
	for i, name := range pod.Containers {
		if at := slices.Index(set.Template.Containers, name); at >= 0 {
			visit(pod.Images[i], set.Template.Images[at])
		}
	}
}

func (a *admitted) asWritten(set *model.Set, pod *model.Shared) *model.Shared {
	if slices.Equal(pod.Images, set.Template.Images) {
		return pod
	}
	var images []string
	eachContainer(set, pod, func(actual, wanted string) {
		written, known := a.written[actual]
		switch {
		case known && actual != wanted:
			actual = written
		case !a.seen[wanted] && extends(actual, wanted):
			actual = wanted
		}
		images = append(images, actual)
	})
	if images == nil || slices.Equal(images, pod.Images) {
		return pod
	}
	return &model.Shared{Labels: pod.Labels, Images: images}
}

// extends is the guess for an image of which no pod has been seen: admission puts a registry before it, or a digest after.
func extends(actual, written string) bool {
	if !strings.Contains(written, "@") {
		actual, _, _ = strings.Cut(actual, "@")
	}
	return actual == written || strings.HasSuffix(actual, "/"+written)
}
