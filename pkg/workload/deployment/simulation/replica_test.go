package simulation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	configmaps "github.com/trino-rollout/trino-rollout/pkg/workload/configmaps/objects"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
)

var convert = deployment.Converter{
	Webhook: true,
	Metadata: func(in metav1.Object) model.SetObject {
		return *kube.StatefulSet(&appsv1.StatefulSet{ObjectMeta: in.(*appsv1.Deployment).ObjectMeta, Spec: appsv1.StatefulSetSpec{PodManagementPolicy: appsv1.ParallelPodManagement}})
	},
	Template: func(in *corev1.PodTemplateSpec) model.Template {
		return kube.StatefulSet(&appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Template: *in}}).Template
	},
	Pod: func(in *corev1.Pod) *model.Pod {
		pod := &model.Pod{
			Name: in.Name, UID: string(in.UID), OwnerUID: string(in.OwnerReferences[0].UID), Created: in.CreationTimestamp.Time, Since: in.CreationTimestamp.Time,
			Ready: in.Status.Phase == corev1.PodRunning, Terminating: !running(in), Shared: &model.Shared{Labels: in.Labels, Images: []string{image(in.Spec)}},
		}
		if in.Status.StartTime != nil {
			pod.Since = in.Status.StartTime.Time
		}
		return pod
	},
}

// replica is one process of the daemon, and its own way to the caches and the API server. Both replicas believe that they lead.
type replica struct {
	*world
	store  *deployment.Store
	seen   map[*set]*objects
	record model.Record
	// seenConfigMaps is never read live.
	seenConfigMaps []*corev1.ConfigMap

	observer *observe.Observer
	ledger   *ledger.Ledger
	group    *controller.Group
	busy     bool
	// began and listed are the world's versions when its last live read began, and when that listed the sets.
	began, listed int
	plan          *plan.Plan
}

// start is also what follows a crash.
func (r *replica) start() {
	r.store, r.seen, r.record = deployment.NewStore(), map[*set]*objects{}, r.stored
	for _, s := range r.sets {
		r.seen[s] = &objects{}
		r.catchUp(s)
	}
	clock := func() time.Time { return r.now }
	r.observer = observe.New(observe.Options{Cache: r, API: r, Now: clock})
	r.ledger = ledger.New(ledger.Options{Observer: r.observer, Writer: r, Now: clock})
	r.group = controller.NewGroup(group, controller.World{Config: func() *config.Config { return r.config }, Observer: r.observer, Ledger: r.ledger}, noGateway{observe.NewServers(func() {})})
}

func keyOf(name string) model.Key { return model.Key{Namespace: namespace, Name: name} }

func mirror[T interface {
	comparable
	metav1.Object
}, V any](table *deployment.Table[V], seen *[]T, live []T, conversion func(T) *V) {
	var none T
	for _, old := range *seen {
		if named(live, old.GetName()) == none {
			table.Put(keyOf(old.GetName()), nil)
		}
	}
	for _, object := range live {
		if named(*seen, object.GetName()) != object {
			table.Put(keyOf(object.GetName()), conversion(object))
		}
	}
	*seen = live
}

func (r *replica) seeDeployment(s *set) {
	if r.seen[s].deployment != s.deployment {
		r.seen[s].deployment = s.deployment
		r.store.Deployments.Put(keyOf(s.name), deploymentOf(s.deployment))
	}
}

func (r *replica) seeReplicaSets(s *set) {
	mirror(r.store.ReplicaSets, &r.seen[s].replicaSets, s.replicaSets, replicaSetOf)
}

func (r *replica) seePods(s *set) { mirror(r.store.Pods, &r.seen[s].pods, s.pods, convert.Pod) }

func (r *replica) catchUp(s *set) {
	r.seeDeployment(s)
	r.seeReplicaSets(s)
	r.seePods(s)
	r.seeConfigMaps()
	r.record = r.stored
}

func (r *replica) pass() {
	if r.busy {
		return
	}
	r.busy = true
	r.plan, r.busy = r.group.Pass(context.Background()).Plan, false
}

// says reports that the last plan gave this reason or warning.
func (r *replica) says(code model.Code) bool {
	return r.plan != nil && (r.plan.Reason.Code == code || slices.ContainsFunc(r.plan.Warnings, func(w model.Warning) bool { return w.Code == code }))
}

// evict does what the webhook does: a no from the caches is final, and a yes counts once it is stored.
func (r *replica) evict(s *set, pod *corev1.Pod) {
	if r.busy {
		return
	}
	r.busy = true
	defer func() { r.busy = false }()
	var verdict plan.Answer
	decide := func(snap *model.Snapshot) model.Change {
		change, verdicts := plan.Evictions(snap, []plan.Eviction{{Pod: keyOf(pod.Name)}})
		verdict = verdicts[0]
		return change
	}
	cached := r.observer.Cached(r.config, group)
	if change := decide(cached); verdict.Reason.None() {
		if outcome, _ := r.ledger.Commit(context.Background(), cached, change.Confirm, decide); outcome.Stored && verdict.Reason.None() {
			s.disrupt(r, pod.Name, "an eviction")
			return
		}
	}
	r.reached["eviction refused"]++
}

func (r *replica) Unreadable() model.Reason                 { return model.Reason{} }
func (r *replica) Sets() []*model.SetObject                 { return r.store.Sets() }
func (r *replica) Pods(model.Key) []*model.Pod              { return nil }
func (r *replica) PodsOf(set *model.SetObject) []*model.Pod { return r.store.PodsOf(set) }
func (r *replica) Budgets() []*model.Budget                 { return nil }
func (r *replica) Ledger(string) model.Record               { return r.record }
func (r *replica) LedgerGroups() []string                   { return []string{group} }

func (r *replica) Version() uint64 { return versions.Add(1) }

var versions atomic.Uint64

func (r *replica) GetPod(context.Context, model.Key) (*model.Pod, error) { return nil, nil }

func (r *replica) ReadLedger(context.Context, string) (model.Record, error) {
	err := r.call(false, func() { r.record, r.began = r.stored, r.version })
	return r.record, err
}

func (r *replica) ListSets(context.Context, string) (sets []*model.SetObject, err error) {
	err = r.call(false, func() {
		r.listed = r.version
		for _, s := range where(r.sets, func(s *set) bool { return !s.gone() }) {
			sets = append(sets, r.store.Join(deploymentOf(s.deployment)))
		}
	})
	return sets, err
}

func (r *replica) ReadSet(_ context.Context, listed *model.SetObject) (*model.SetObject, []*model.Pod, error) {
	s := r.setOf(listed.Name)
	var replicaSets []*deployment.ReplicaSet
	var pods []*model.Pod
	must(r.call(false, func() {
		for _, each := range s.replicaSets {
			replicaSets = append(replicaSets, replicaSetOf(each))
		}
	}))
	must(r.call(false, func() {
		for _, pod := range s.pods {
			pods = append(pods, convert.Pod(pod))
		}
	}))
	return deployment.Rejoin(listed, replicaSets), pods, nil
}

func (r *replica) WriteLedger(_ context.Context, _ string, record model.Record) error {
	conflict, sender := model.ErrConflict, *r
	err := r.call(true, func() {
		if record.ResourceVersion == r.stored.ResourceVersion {
			r.judgeLedger(&sender, record)
			record.ResourceVersion = strconv.Itoa(r.writes)
			r.stored, r.writes, conflict = record, r.writes+1, nil
		}
	})
	if err != nil {
		return err
	}
	r.record = r.stored
	return conflict
}

func (r *replica) DeletePod(_ context.Context, pod model.Key, _ string) (bool, error) {
	err := r.call(true, func() { r.setOf(pod.Name).disrupt(r, pod.Name, "the daemon") })
	return err == nil, err
}

func (r *replica) WriteSet(ctx context.Context, write model.SetWrite) (bool, error) {
	if write.Target.Kind == "ConfigMap" {
		r.dropAsked[write.Target.UID] = cmp.Or(r.dropAsked[write.Target.UID], r.listed)
		return configmaps.Write(ctx, r.client.CoreV1().ConfigMaps(namespace), write)
	}
	return deployment.API{Client: r.client, Converter: convert, Explain: func(_ string, err error) error { return err }}.Write(ctx, write)
}

type noGateway struct{ *observe.Servers }

func (noGateway) Switch(context.Context, *config.Gateway, model.Switch) error {
	return errors.ErrUnsupported
}
