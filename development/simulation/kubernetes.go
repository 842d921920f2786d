package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// ordinals bounds start plus replicas.
const ordinals = 5

// kubernetes is what the API server holds, with each version that a cache may still show.
type kubernetes struct {
	sets    []*set
	budgets []budget
	uids    int
	// saved has the specs that the daemon has read in order to re-create a set.
	saved []spec
	// controllerBack is when the StatefulSet controller works again.
	controllerBack time.Duration
	// slowStarts is until when no new pod turns Ready.
	slowStarts time.Duration
	// viewLag is how late the controllers of Deployments see things. webhookDown is until when no new pod reaches the daemon.
	viewLag     [views]time.Duration
	webhookDown time.Duration
	// backup is the record on the daemon's Lease. damaged means that the ledger cannot be read.
	backup  model.BackupRecord
	damaged bool
	// spares has the pods with a standby's label. noRoom is until when no new one gets a node.
	spares []*pod
	noRoom time.Duration
	watches
}

// spec is what a set's owner has asked for.
type spec struct {
	template        template
	start, replicas int
	// The rest stands for annotations, where set. claims is a size for those.
	claims                     int64
	limit                      int
	after                      *set
	paused                     bool
	ruling, expedite, approved string
	// suspended is a Deployment's own pause.
	suspended bool
	// outside means that it lacks the group's label. departs means that its owner has taken that off, and the daemon may not have let it go yet.
	outside, departs bool
}

func (s spec) has(ordinal int) bool { return ordinal >= s.start && ordinal < s.start+s.replicas }

// status is what the StatefulSet controller last wrote.
type status struct {
	generation, ready, pods int
	template                template
}

type set struct {
	spec
	// deployed is nil for a StatefulSet.
	*deployed
	books
	name        string
	index       int
	cluster     *cluster
	coordinator bool
	ordered     bool
	// parked means that it has been scaled to zero at some time.
	parked     bool
	generation int
	status     status
	previous   template
	slots      [ordinals]slot

	// desired is the owner's own copy of the spec, and size that of the claim template.
	desired spec
	size    int64
	uid     string
	version int
	exists  existence
	adopted bool
	// deleted is when it was last deleted; owned is when its pods last changed their owner.
	deleted, owned tick

	// counted is when the status was last true; gained is when a pod last turned Ready.
	counted, gained tick
}

func (s *set) String() string { return s.name }

// wanted is what its owner asks for.
func (s *set) wanted() version { return version{s.template, s.cluster.catalog.content} }

// pods lists those in its slots.
func (s *set) pods() []*pod {
	pods := make([]*pod, 0, ordinals)
	for i := range s.slots {
		if p := s.slots[i].pod; p != nil {
			pods = append(pods, p)
		}
	}
	return pods
}

type slot struct {
	pod *pod
	// down is when it last stopped serving; unready is when it last stopped counting in the set's status.
	down, unready tick
	// added marks a slot from scaling, until the leader can have seen it up.
	added bool
	// taken is the grant under which we took it down, until it has been up again.
	taken *grant

	scratch *scratch
	claim   *claim
	// claimMended is when its claim last stopped needing a new pod. released is when we deleted its claim, until it is Ready.
	claimMended tick
	released    time.Duration
}

type pod struct {
	set                  *set
	ordinal              int
	name, uid, ip, owner string
	version
	// spare is nil unless the daemon has made it.
	*spare
	// object is as admission left it, and mounts is the catalog or the copy that it reads.
	object                             *corev1.Pod
	mounts                             string
	ready, terminating, labelled, gone bool
	unschedulable                      bool
	// unmounted means that its ConfigMap is missing, and fails that it has been seen to crash or to lack its image.
	unmounted, fails bool
	// shown is what caches have of it.
	shown   *model.Pod
	created time.Duration
	born    tick
	// since is when ready last changed.
	since     moment
	graceEnds time.Duration
	// sick is until when it cannot be Ready.
	sick time.Duration
	// sidecar means that it is unready while Trino runs on. In between the other two it is Ready and not active.
	sidecar                     bool
	inactiveFrom, inactiveUntil time.Duration

	// These say when it last stopped being labelled and broken.
	unlabelled, mended tick
	// refused is when its eviction was first refused; zero for never.
	refused time.Duration
	grant   *grant
	// denied means that admission has refused the delete under that grant.
	denied bool
	// deniedTo was last told so, at deniedAt.
	deniedTo *task
	deniedAt time.Duration
	// waited is how long it had no node, by the API's times.
	waited time.Duration
	// undated means that nothing in the API tells which content it has read.
	undated bool
	// found means that it was there when the daemon had no record of its set.
	found bool
	// relieved means that another has taken over from it. outversioned is when it was last listed with another image than an active worker's.
	relieved     bool
	outversioned time.Duration
}

func (p *pod) String() string { return p.name + "#" + p.uid }
func (p *pod) number() int {
	if p == nil {
		return 0
	}
	return number(p.uid)
}

func (p *pod) slot() *slot { return &p.set.slots[p.ordinal] }

// alive reports a pod that a delete would still disrupt.
func (p *pod) alive() bool   { return p != nil && p.slot().pod == p && !p.terminating }
func (p *pod) serving() bool { return p.alive() && p.ready }

// budget is a PodDisruptionBudget on one cluster's workers, on all coordinators, or on both roles of a cluster.
type budget struct {
	cluster               *cluster
	workers, coordinators bool
	// Where minAvailable is zero, half chooses between a maxUnavailable of 1 and of 50%.
	minAvailable int
	half         bool
}

func (b budget) selects(s *set) bool {
	return (b.cluster == nil || b.cluster == s.cluster) && (s.coordinator && b.coordinators || !s.coordinator && b.workers)
}

func (w *world) build() {
	w.viewLag = [views]time.Duration{w.Fleet.Lags[0].duration(), w.Fleet.Lags[1].duration(), w.Fleet.Lags[2].duration()}
	w.buildShelves()
	w.editRules(step{})
	for _, name := range w.clusterNames() {
		c := &cluster{name: name, active: true}
		if w.clusters = append(w.clusters, c); w.Rules.ConfigMaps {
			w.storeCatalog(c)
		}
		w.addSet(c, "worker", w.Fleet.Workers)
		if w.Fleet.Spot && name == "a" {
			w.addSet(c, "spot", 1)
		}
		c.coordinator = w.addSet(c, "coordinator", 1)
	}
	w.publishBudgets()
	w.publishSpares()
	w.publishLedger(model.Record{})
}

func (w *world) addSet(c *cluster, role string, replicas int) *set {
	s := &set{name: c.name + "-" + role, index: len(w.sets), cluster: c, coordinator: role == "coordinator"}
	s.replicas, s.status = replicas, status{ready: replicas, pods: replicas}
	s.outside = w.Fleet.Outsider && len(w.clusters) == w.Fleet.Clusters
	s.desired, s.uid, s.size, s.adopted = s.spec, s.name, 1, true
	w.sets, c.sets = append(w.sets, s), append(c.sets, s)
	var maker *appsv1.ReplicaSet
	if w.Fleet.Deployments && (s.coordinator || !w.Fleet.Mixed) {
		w.deploy(s)
		maker = latest(s.replicaSets)
	} else {
		w.keepRevisions(s)
	}
	s.ordered = w.Fleet.Ordered && s.deployed == nil
	w.judge.opensBooks(s)
	for ordinal := range replicas {
		p := w.newPod(s, ordinal, maker)
		p.ready, p.since.at, p.created = true, -time.Hour, -time.Hour
	}
	w.publishPods(s)
	w.publishSet(s)
	w.publishReplicaSets(s)
	return s
}

// newPod is a controller's create. maker is nil for a StatefulSet's.
func (w *world) newPod(s *set, ordinal int, maker *appsv1.ReplicaSet) *pod {
	w.uids++
	p := &pod{
		set: s, ordinal: ordinal, name: s.name + "-" + strconv.Itoa(ordinal), since: w.moment(),
		uid: strconv.Itoa(w.uids), ip: fmt.Sprintf("10.0.%d.%d", w.uids/256, w.uids%256), owner: s.uid, created: w.now, born: w.tick,
	}
	if maker != nil {
		p.name, p.owner = fmt.Sprintf("%s-%05d", maker.Name, w.uids), string(maker.UID)
	}
	pinned := w.admitPod(p, maker)
	s.slots[ordinal].pod = p
	if s.coordinator {
		s.cluster.heads = append(s.cluster.heads, p.uid)
	}
	w.provide(p)
	p.unschedulable = w.blocked(p)
	if w.now > 0 {
		w.logf("%s is created from %s%s%s", p, p.version, when(!pinned, ", unseen by the daemon"), when(p.unschedulable, ", and has no node"))
		w.judge.birth(p, pinned)
	}
	return p
}

// edit changes a set as its owner would, who also creates one that is absent.
func (w *world) edit(s *set, change func(*spec)) {
	old := s.desired
	switch change(&s.desired); {
	case s.desired == old:
	case s.exists == absent:
		w.create(s, s.desired, s.size)
	default:
		w.apply(s, s.desired)
	}
}

// apply moves the generation only for a change to the spec proper.
func (w *world) apply(s *set, next spec) {
	old := s.spec
	if s.spec = next; next == old {
		return
	}
	s.parked = s.parked || s.replicas == 0
	w.judge.ownerWrites(s, old)
	if s.template != old.template || s.start != old.start || s.replicas != old.replicas {
		s.generation++
	}
	for ordinal := range s.slots {
		if s.has(ordinal) != old.has(ordinal) {
			s.slots[ordinal].added, s.slots[ordinal].taken, s.slots[ordinal].released = true, nil, 0
			w.judge.scalesUnseen(s)
		}
	}
	w.logf("%s now has template %s and replicas %d, from ordinal %d", s, s.template, s.replicas, s.start)
	if s.deployed == nil {
		w.publishSet(s)
		w.reconcile(s)
		return
	}
	for i := range s.slots {
		// After a cut, a pod that the daemon has taken is like those that the cut took.
		if s.replicas < old.replicas {
			s.slots[i].taken = nil
		}
	}
	w.seat(s)
	w.redeploy(s, old)
}

// letGo ends a set's time in the group.
func (w *world) letGo(s *set) {
	w.logf("%s has left the group", s)
	w.judge.letsGo(s)
	s.outside, s.desired.outside = true, true
}

// reconcile is the StatefulSet controller under OnDelete.
func (w *world) reconcile(s *set) {
	if s.deployed != nil {
		w.seat(s)
		w.callReplicaSets(s)
		return
	}
	if w.now < w.controllerBack || s.exists != present || !s.adopted {
		return
	}
	w.keepRevisions(s)
	blocked, now := false, status{generation: s.generation, template: s.template}
	for ordinal := range s.slots {
		if p := s.slots[ordinal].pod; !s.has(ordinal) && p.alive() {
			w.terminate(p)
			return
		} else if p == nil && s.has(ordinal) && !blocked {
			w.startPod(w.newPod(s, ordinal, nil))
		}
		p := s.slots[ordinal].pod
		if p != nil {
			w.provide(p)
			w.place(p)
			if now.pods++; p.ready {
				now.ready++
			}
		}
		blocked = blocked || s.ordered && s.has(ordinal) && (!p.serving() || w.now < p.since.at+w.Fleet.MinReady.duration())
	}
	if s.counted = w.moment().tick; now != s.status {
		s.status = now
		w.publishSet(s)
	}
}

func (w *world) startPod(p *pod) {
	if w.publishPods(p.set); !p.unschedulable {
		w.start(p)
	}
}

// start is the kubelet, which reads a pod's ConfigMap once.
func (w *world) start(p *pod) {
	mounted := w.configMaps.named(p.mounts)
	if p.unmounted = p.mounts != "" && mounted == nil; p.unmounted {
		w.logf("%s cannot mount %s", p, p.mounts)
		w.publishPods(p.set)
		return
	}
	if mounted != nil && contentOf(mounted) != p.content {
		p.content, p.undated = contentOf(mounted), true
	}
	w.after(w.Fleet.Start.duration(), func() {
		if w.mount(p); !p.starts() {
			p.fails = true
			w.publishPods(p.set)
		}
	})
	w.sicken(p, max(w.Fleet.Start.duration(), w.slowStarts-w.now))
}

// sicken keeps a pod unready for a while.
func (w *world) sicken(p *pod, d time.Duration) {
	p.sick, p.sidecar = w.now+d, false
	w.setReady(p, false)
	w.after(d, func() { w.setReady(p, w.now >= p.sick && p.starts() && !p.unschedulable && !p.unmounted) })
}

func (w *world) setReady(p *pod, ready bool) {
	if p.aside() && !p.gone && p.ready != ready {
		w.logf("%s turns %s", p, either(ready, "Ready", "unready"))
		w.judge.spareChanges(p)
		p.ready, p.since = ready, w.moment()
		w.publishSpares()
		w.after(registration, w.wakeAll)
	}
	if !p.alive() || p.ready == ready {
		return
	}
	w.logf("%s turns %s", p, either(ready, "Ready", "unready"))
	if ready {
		p.sidecar = false
		if w.judge.broken(p) {
			p.mended = w.moment().tick
		}
		p.set.gained, p.slot().released = w.moment().tick, 0
		if p.set.ordered && w.Fleet.MinReady > 0 {
			w.after(w.Fleet.MinReady.duration(), func() { w.reconcile(p.set) })
		}
	} else {
		w.judge.stopsServing(p)
		p.slot().unready = w.moment().tick
	}
	p.ready, p.since = ready, w.moment()
	w.publishPods(p.set)
	w.reconcile(p.set)
}

// terminate leaves a pod Ready until it has gone, as Kubernetes does.
func (w *world) terminate(p *pod) {
	if !p.alive() {
		return
	}
	w.logf("%s is terminating", p)
	w.judge.stopsServing(p)
	p.terminating, p.graceEnds = true, w.now+30*time.Second
	if s := p.set; s.deployed != nil {
		w.vacate(p)
		s.leaving = append(s.leaving, p)
	}
	w.publishPods(p.set)
	w.after(w.Fleet.Stop.duration(), func() { w.remove(p) })
	w.reconcile(p.set)
}

func (w *world) remove(p *pod) {
	if p == nil || p.gone {
		return
	}
	w.logf("%s is gone", p)
	if s := p.set; p.slot().pod == p {
		w.judge.stopsServing(p)
		w.vacate(p)
	} else if p.aside() {
		w.judge.spareChanges(p)
	} else {
		s.leaving = slices.DeleteFunc(s.leaving, func(other *pod) bool { return other == p })
	}
	p.gone = true
	w.publishPods(p.set)
	w.reconcile(p.set)
}

func (w *world) vacate(p *pod) {
	slot := p.slot()
	if p.ready {
		slot.unready = w.moment().tick
	}
	if slot.scratch != nil && slot.scratch.owner == p.uid {
		slot.scratch = nil
	}
	if slot.pod = nil; p.set.coordinator && (p.ordinal == 0 || p.relieved) {
		p.set.cluster.queries = nil
	}
}

func (w *world) label(p *pod, on bool) {
	if p.alive() && p.labelled != on {
		p.labelled, p.unlabelled = on, w.moment().tick
		w.publishPods(p.set)
	}
}
