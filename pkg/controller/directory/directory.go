// Package directory arranges the watched sets once for all groups, so that no pass has to walk the sets of the others.
package directory

import (
	"sync"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Versioned is a cache that counts its changes.
type Versioned interface {
	Version() uint64
}

// Label is one label of the pods of a namespace.
type Label struct{ Namespace, Key, Value string }

// Directory is the sets of one moment. Its slices are shared, and must not be changed.
type Directory struct {
	All     []*model.SetObject
	ByGroup map[string][]*model.SetObject

	byLabel func() map[Label][]*model.SetObject
}

// New arranges sets. Their pods are listed only if somebody asks for labels.
func New(sets []*model.SetObject, pods func(*model.SetObject) []*model.Pod) *Directory {
	d := &Directory{All: sets, ByGroup: map[string][]*model.SetObject{}}
	for _, set := range sets {
		group := set.Group()
		d.ByGroup[group] = append(d.ByGroup[group], set)
	}
	d.byLabel = sync.OnceValue(func() map[Label][]*model.SetObject { return index(sets, pods) })
	return d
}

func index(sets []*model.SetObject, pods func(*model.SetObject) []*model.Pod) map[Label][]*model.SetObject {
	byLabel := map[Label][]*model.SetObject{}
	for _, set := range sets {
		add := func(labels map[string]string) {
			for key, value := range labels {
				at := Label{set.Namespace, key, value}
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

// MayHave lists every set that has all of the labels, on its template or its pods, and perhaps a few more.
func (d *Directory) MayHave(labels []Label) []*model.SetObject {
	fewest := d.All
	for _, label := range labels {
		if sets := d.byLabel()[label]; len(sets) < len(fewest) {
			fewest = sets
		}
	}
	return fewest
}

// Keeper keeps a Directory until its cache changes.
type Keeper struct {
	mu      sync.Mutex
	version uint64
	last    *Directory
}

// Of returns the Directory of the cache as it is now, from read if it has changed.
func (k *Keeper) Of(cache Versioned, read func() *Directory) *Directory {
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
