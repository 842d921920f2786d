package observe

import (
	"sync"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// podLabel is one label of the pods of a namespace.
type podLabel struct{ Namespace, Key, Value string }

// directory arranges the sets of one moment, so that no pass has to walk those of other groups. Its slices are shared.
type directory struct {
	all     []*model.SetObject
	byGroup map[string][]*model.SetObject

	byLabel func() map[podLabel][]*model.SetObject
}

// newDirectory arranges sets. Their pods are listed only if somebody asks for labels.
func newDirectory(sets []*model.SetObject, pods func(*model.SetObject) []*model.Pod) *directory {
	d := &directory{all: sets, byGroup: map[string][]*model.SetObject{}}
	for _, set := range sets {
		group := set.Group()
		d.byGroup[group] = append(d.byGroup[group], set)
	}
	d.byLabel = sync.OnceValue(func() map[podLabel][]*model.SetObject { return indexByLabel(sets, pods) })
	return d
}

func indexByLabel(sets []*model.SetObject, pods func(*model.SetObject) []*model.Pod) map[podLabel][]*model.SetObject {
	byLabel := map[podLabel][]*model.SetObject{}
	for _, set := range sets {
		add := func(labels map[string]string) {
			for key, value := range labels {
				at := podLabel{set.Namespace, key, value}
				if list := byLabel[at]; len(list) == 0 || list[len(list)-1] != set {
					byLabel[at] = append(list, set)
				}
			}
		}
		add(set.Template.Labels)
		var last *model.Shared
		for _, pod := range pods(set) {
			if pod.Shared != last {
				last = pod.Shared
				add(pod.Labels)
			}
		}
	}
	return byLabel
}

// mayHave lists every set that has all of the labels, on its template or its pods, and perhaps a few more.
func (d *directory) mayHave(labels []podLabel) []*model.SetObject {
	fewest := d.all
	for _, label := range labels {
		if sets := d.byLabel()[label]; len(sets) < len(fewest) {
			fewest = sets
		}
	}
	return fewest
}

// directoryKeeper keeps a directory until its cache changes.
type directoryKeeper struct {
	mu      sync.Mutex
	version uint64
	last    *directory
}

// of returns the directory of the cache as it is now, from read if it has changed.
func (k *directoryKeeper) of(cache Cache, read func() *directory) *directory {
	k.mu.Lock()
	defer k.mu.Unlock()
	// The version is read first, so that a change in between costs one more reading and is never missed.
	version := cache.Version()
	//guard:directory-follows-the-cache
	if version != k.version {
		k.version, k.last = version, nil
	}
	if k.last == nil {
		k.last = read()
	}
	return k.last
}
