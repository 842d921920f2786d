// Package recorder is the witness of the tests: it watches pods and their sets by itself and says what was down when.
// It shares no code with the daemon, so that one mistake cannot hide in both.
package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/klog/v2"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// change is one version of a pod or a set.
type change struct {
	// version orders the changes of all watches: the control plane has one etcd, and this is its revision.
	version int64
	at      time.Time
	uid     types.UID
	gone    bool
	slot    Slot // Of a set, only Namespace and Set.

	// counted marks a Deployment or its pod, whose ReplicaSet is owner.
	counted bool
	owner   string

	isSet           bool
	first, replicas int

	up, terminating bool
	image           string
}

// Recorder records one or more namespaces.
type Recorder struct {
	sources []*source
	qualify bool
	cancel  context.CancelFunc
	stopped sync.WaitGroup

	mu      sync.Mutex
	changes []change
	since   int64
	err     error
}

// source is one kind of object in one namespace.
type source struct {
	*cache.ListWatch
	latest map[types.UID]change
}

// Start records until Stop. With several namespaces, the names of pods and sets are "namespace/name".
func Start(ctx context.Context, client kubernetes.Interface, namespaces ...string) (*Recorder, error) {
	r := &Recorder{qualify: len(namespaces) > 1}
	ctx = klog.NewContext(ctx, klog.Logger{}) // client-go logs the end of every watch as an error.
	ctx, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	for _, namespace := range namespaces {
		err := errors.Join(
			r.follow(ctx, cache.NewListWatchFromClient(client.AppsV1().RESTClient(), "statefulsets", namespace, fields.Everything())),
			r.follow(ctx, cache.NewListWatchFromClient(client.AppsV1().RESTClient(), "deployments", namespace, fields.Everything())),
			r.follow(ctx, cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", namespace, fields.Everything())),
		)
		if err != nil {
			r.Stop()
			return nil, fmt.Errorf("record %s: %w", namespace, err)
		}
	}
	return r, nil
}

// Stop ends the watches. The history stays readable.
func (r *Recorder) Stop() {
	r.cancel()
	r.stopped.Wait()
}

// follow uses no informer, since an informer papers over a gap in its watch and a witness must not.
func (r *Recorder) follow(ctx context.Context, objects *cache.ListWatch) error {
	s := &source{ListWatch: objects, latest: map[types.UID]change{}}
	r.sources = append(r.sources, s)
	present, version, err := r.list(ctx, s)
	if err != nil {
		return err
	}
	for _, c := range present {
		r.add(s, c)
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, strconv.FormatInt(version, 10), objects)
	if err != nil {
		return err
	}
	r.stopped.Go(func() {
		for event := range watcher.ResultChan() {
			if c, ok := r.describe(event.Object); ok {
				c.gone = event.Type == watch.Deleted
				r.add(s, c)
			} else if event.Type == watch.Error && ctx.Err() == nil {
				r.mu.Lock()
				r.err = fmt.Errorf("the recorder missed changes: %v", event.Object)
				r.mu.Unlock()
			}
		}
	})
	return nil
}

func (r *Recorder) list(ctx context.Context, s *source) (present map[types.UID]change, version int64, err error) {
	list, err := s.ListWithContext(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, 0, err
	}
	present = map[types.UID]change{}
	err = meta.EachListItem(list, func(object runtime.Object) error {
		c, _ := r.describe(object)
		present[c.uid] = c
		return nil
	})
	return present, revision(list.(metav1.ListInterface).GetResourceVersion()), err
}

func revision(resourceVersion string) int64 {
	n, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return n
}

func (r *Recorder) describe(object runtime.Object) (c change, ok bool) {
	named, ok := object.(metav1.Object)
	if !ok {
		return c, false
	}
	prefix := ""
	if r.qualify {
		prefix = named.GetNamespace() + "/"
	}
	c = change{version: revision(named.GetResourceVersion()), at: time.Now(), uid: named.GetUID()}
	c.slot.Namespace = named.GetNamespace()
	switch object := object.(type) {
	case *appsv1.StatefulSet:
		c.isSet, c.slot.Set, c.replicas = true, prefix+object.Name, int(*object.Spec.Replicas)
		if object.Spec.Ordinals != nil {
			c.first = int(object.Spec.Ordinals.Start)
		}
	case *appsv1.Deployment:
		c.counted, c.isSet, c.slot.Set, c.replicas = true, true, prefix+object.Name, int(*object.Spec.Replicas)
		c.slot.Cluster, c.slot.Role = object.Labels[fleet.ClusterLabel], object.Labels[fleet.RoleLabel]
	case *corev1.Pod:
		c.slot.Pod = prefix + object.Name
		// Not by owner: a pod keeps its slot while its set is re-created around it.
		if index, ok := object.Labels[appsv1.PodIndexLabel]; ok {
			c.slot.Set = c.slot.Pod[:len(c.slot.Pod)-len(index)-1]
			c.slot.Ordinal, _ = strconv.Atoi(index)
		}
		if hash, ok := object.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; ok {
			c.counted, c.owner, c.slot.Set = true, hash, prefix+strings.TrimSuffix(object.GenerateName, "-"+hash+"-")
			if object.GenerateName == "" {
				c.slot.Set = prefix + fleet.MadeFrom(object)
			}
		}
		c.slot.Cluster, c.slot.Role = object.Labels[fleet.ClusterLabel], object.Labels[fleet.RoleLabel]
		c.up, c.terminating, c.image = fleet.Up(object), object.DeletionTimestamp != nil, object.Spec.Containers[0].Image
	}
	return c, true
}

func (r *Recorder) add(s *source, c change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.latest[c.uid] = c
	at, _ := slices.BinarySearchFunc(r.changes, c.version, func(c change, version int64) int { return cmp.Compare(c.version, version) })
	r.changes = slices.Insert(r.changes, at, c)
}

// Sync waits until the recorder has seen what the API server holds now. It fails if a watch ever had a gap.
func (r *Recorder) Sync(ctx context.Context) error {
	for _, s := range r.sources {
		present, version, err := r.list(ctx, s)
		if err != nil {
			return err
		}
		for {
			if done, err := r.hasSeen(s, present, version); err != nil {
				return err
			} else if done {
				break
			}
			select {
			case <-ctx.Done():
				return fmt.Errorf("wait for the recorder: %w", ctx.Err())
			case <-time.After(10 * time.Millisecond):
			}
		}
	}
	return nil
}

func (r *Recorder) hasSeen(s *source, present map[types.UID]change, version int64) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for uid, c := range present {
		if s.latest[uid].version < c.version {
			return false, r.err
		}
	}
	for uid, c := range s.latest {
		if _, listed := present[uid]; !listed && !c.gone && c.version <= version {
			return false, r.err
		}
	}
	return true, r.err
}

// Reset makes the history start now. What is down at present stays down.
func (r *Recorder) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.changes) > 0 {
		r.since = r.changes[len(r.changes)-1].version
	}
}

// History returns what has happened so far. Call Sync first if the last few milliseconds matter.
func (r *Recorder) History() History {
	r.mu.Lock()
	defer r.mu.Unlock()
	return replay(r.changes, r.since)
}
