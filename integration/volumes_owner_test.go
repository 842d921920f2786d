package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

const (
	volumesSizes   = "trino-rollout/volume-sizes"
	volumesRelease = "trino-rollout/release-local-volumes"
	volumesManager = "trino-operator"
)

func volumesEnv(t *testing.T) *harness.Volumes {
	t.Parallel()
	return harness.New(t).WithVolumes()
}

// volumesOwner stands in for an operator: it owns one set and applies it server-side.
type volumesOwner struct {
	env *harness.Volumes
	mu  sync.Mutex
	set *appsv1.StatefulSet
}

// volumesOwn creates a set that a ConfigMap owns, in place of a TrinoCluster. It does not wait for its pods.
func volumesOwn(env *harness.Volumes, set *appsv1.StatefulSet) *volumesOwner {
	env.T.Helper()
	cluster, err := env.Client.CoreV1().ConfigMaps(env.Namespace).Create(env.Ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner-of-" + set.Name}}, metav1.CreateOptions{})
	env.Must(err)
	set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(cluster, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
	owner := &volumesOwner{env: env, set: set}
	env.Must(owner.apply())
	return owner
}

// want changes the manifest without applying it.
func (o *volumesOwner) want(opts ...fleet.Option) *appsv1.StatefulSet {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, opt := range opts {
		opt(o.set)
	}
	return o.set.DeepCopy()
}

func (o *volumesOwner) apply(opts ...fleet.Option) error { return o.send(o.want(opts...), nil) }

// send does not force, so it also fails if another manager has taken the owner's fields.
func (o *volumesOwner) send(set *appsv1.StatefulSet, dryRun []string) error {
	// A manifest has no status, not even an empty one.
	data, err := json.Marshal(struct {
		*appsv1.StatefulSet
		Status *struct{} `json:"status,omitempty"`
	}{StatefulSet: set})
	if err != nil {
		return err
	}
	_, err = o.env.Client.AppsV1().StatefulSets(o.env.Namespace).Patch(o.env.Ctx, set.Name, types.ApplyPatchType, data, metav1.PatchOptions{FieldManager: volumesManager, DryRun: dryRun})
	return err
}

// keepApplying applies again and again until the test ends, whatever the answers.
func (o *volumesOwner) keepApplying(every time.Duration) {
	volumesRepeat(o.env, every, func() { _ = o.apply() })
}

func volumesRepeat(env *harness.Volumes, every time.Duration, do func()) {
	ctx, cancel := context.WithCancel(env.Ctx)
	var loop sync.WaitGroup
	env.T.Cleanup(func() { cancel(); loop.Wait() })
	loop.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(every):
				do()
			}
		}
	})
}

func volumesSize(size string) fleet.Option {
	return func(set *appsv1.StatefulSet) {
		set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse(size)
	}
}

func volumesRetain(set *appsv1.StatefulSet) { set.Spec.PersistentVolumeClaimRetentionPolicy = nil }

// volumesIntents returns nil once no ledger has an intent to re-create a set.
func volumesIntents(env *harness.Volumes) error {
	all, err := env.Client.CoreV1().ConfigMaps(env.Namespace).List(env.Ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, record := range all.Items {
		for _, data := range record.Data {
			if strings.HasPrefix(record.Name, "trino-rollout-ledger-") && strings.Contains(data, `"resize":{`) {
				return fmt.Errorf("%s still has an intent: %.200s", record.Name, data)
			}
		}
	}
	return nil
}

func volumesWaitResized(env *harness.Volumes, set, size string) {
	env.T.Helper()
	env.Eventually(func() error { return env.Resized(set, size) })
	env.Eventually(func() error { return volumesIntents(env) })
}

func volumesAbsent(env *harness.Volumes, set string) error {
	if _, err := env.Client.AppsV1().StatefulSets(env.Namespace).Get(env.Ctx, set, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return fmt.Errorf("%s exists, or cannot be read: %w", set, err)
	}
	return nil
}

// volumesWantKept allows the garbage collector time to do its worst.
func volumesWantKept(env *harness.Volumes, before harness.Identities) {
	env.T.Helper()
	env.Consistently(time.Second, func() error { return env.Kept(before) })
}

// volumesWrites lists the daemon's writes on one resource.
func volumesWrites(env *harness.Volumes, resource string) []string {
	var writes []string
	for _, request := range env.Requests() {
		if request.Resource == resource && request.Writes() {
			writes = append(writes, request.Verb+" "+request.Name)
		}
	}
	return writes
}

func volumesWantEventOn(env *harness.Volumes, kind, reason string, parts ...string) {
	env.T.Helper()
	env.WaitFor(fmt.Sprintf("a warning %s on a %s with %q", reason, kind, parts), func() bool {
		return slices.ContainsFunc(env.Events(reason), func(event corev1.Event) bool {
			lacks := func(part string) bool { return !strings.Contains(event.Message, part) }
			return event.InvolvedObject.Kind == kind && event.Type == corev1.EventTypeWarning && !slices.ContainsFunc(parts, lacks)
		})
	})
}
