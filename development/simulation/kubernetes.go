package simulation

import (
	"fmt"
	"strconv"
	"time"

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
	watches
	releases
}

// template is a pod template. Workers are counted only by a coordinator of their own image.
type template struct {
	image, config       int
	crashes, failsProbe bool
	// fails is the later check that refuses it, if any.
	fails model.Topic
}

func (t template) String() string {
	name := "v" + strconv.Itoa(t.image) + "." + strconv.Itoa(t.config)
	if t.crashes {
		name += "-crashes"
	}
	if t.failsProbe {
		name += "-failsprobe"
	}
	if t.fails != "" {
		name += "-fails" + string(t.fails)
	}
	return name
}

func (t template) mended() template { return template{image: t.image, config: t.config} }

// spec is what a set's owner has asked for.
type spec struct {
	template        template
	start, replicas int
	// The rest stands for annotations, where set. wanted is a size for the claims.
	wanted                             int64
	limit                              int
	after                              *set
	paused                             bool
	ruling, undone, expedite, approved string
	// outside means that it lacks the group's label.
	outside bool
}

func (s spec) has(ordinal int) bool { return ordinal >= s.start && ordinal < s.start+s.replicas }

// status is what the StatefulSet controller last wrote.
type status struct {
	generation, ready, pods int
	template                template
}

type set struct {
	spec
	// undid is the template that an undo replaced, until the owner writes another.
	undid       *template
	name        string
	index       int
	cluster     *cluster
	coordinator bool
	generation  int
	status      status
	previous    template
	slots       [ordinals]slot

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
	set                          *set
	ordinal                      int
	name, uid, ip, owner         string
	template                     template
	ready, terminating, labelled bool
	unschedulable                bool
	created                      time.Duration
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
	// denied means that admission has refused the delete under that grant. content is that of the ConfigMap that it read.
	denied  bool
	content int
}

func (p *pod) String() string { return p.name + "#" + p.uid }
func (p *pod) slot() *slot    { return &p.set.slots[p.ordinal] }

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
	for _, name := range w.clusterNames() {
		c := &cluster{name: name, active: true}
		w.clusters = append(w.clusters, c)
		w.addSet(c, "worker", w.Fleet.Workers)
		if w.Fleet.Spot && name == "a" {
			w.addSet(c, "spot", 1)
		}
		c.coordinator = w.addSet(c, "coordinator", 1)
	}
	w.publishBudgets()
	w.publishLedger("", "")
}

func (w *world) addSet(c *cluster, role string, replicas int) *set {
	s := &set{name: c.name + "-" + role, index: len(w.sets), cluster: c, coordinator: role == "coordinator"}
	s.replicas, s.status = replicas, status{ready: replicas, pods: replicas}
	s.outside = w.Fleet.Outsider && len(w.clusters) == w.Fleet.Clusters
	s.desired, s.uid, s.size, s.adopted = s.spec, s.name, 1, true
	w.sets, c.sets = append(w.sets, s), append(c.sets, s)
	for ordinal := range replicas {
		p := w.newPod(s, ordinal)
		p.ready, p.since.at = true, -time.Hour
	}
	w.publishPods(s)
	w.publishSet(s)
	return s
}

func (w *world) newPod(s *set, ordinal int) *pod {
	w.uids++
	p := &pod{
		set: s, ordinal: ordinal, name: s.name + "-" + strconv.Itoa(ordinal), template: s.template, since: w.moment(),
		uid: strconv.Itoa(w.uids), ip: fmt.Sprintf("10.0.%d.%d", w.uids/256, w.uids%256), owner: s.uid, created: w.now,
		content: s.cluster.configMap.content,
	}
	s.slots[ordinal].pod, s.cluster.mixed = p, w.now > 0
	if s.coordinator {
		s.cluster.heads = append(s.cluster.heads, p.uid)
	}
	w.provide(p)
	p.unschedulable = w.blocked(p)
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
	s.cluster.unproven = s.cluster.unproven || old.outside || next.replicas == 0
	if s.template != old.template || s.start != old.start || s.replicas != old.replicas {
		s.generation++
	}
	for ordinal := range s.slots {
		if s.has(ordinal) != old.has(ordinal) {
			s.slots[ordinal].added, s.slots[ordinal].taken, s.slots[ordinal].released = true, nil, 0
			if _, sized := w.judge.entries.Scales[namespace+"/"+s.name]; !sized && w.Fleet.Outsider && s.cluster == w.clusters[len(w.clusters)-1] {
				w.judge.trouble(s.cluster) // Whoever adopts the set may never have seen it smaller.
			}
		}
	}
	w.logf("%s now has template %s and replicas %d, from ordinal %d", s, s.template, s.replicas, s.start)
	w.publishSet(s)
	w.reconcile(s)
}

// reconcile is the StatefulSet controller under OnDelete.
func (w *world) reconcile(s *set) {
	if w.now < w.controllerBack || s.exists != present || !s.adopted {
		return
	}
	blocked, now := false, status{generation: s.generation, template: s.template}
	for ordinal := range s.slots {
		if p := s.slots[ordinal].pod; !s.has(ordinal) && p.alive() {
			w.terminate(p)
			return
		} else if p == nil && s.has(ordinal) && !blocked {
			w.blur(s, &s.slots[ordinal])
			w.startPod(w.newPod(s, ordinal))
		}
		p := s.slots[ordinal].pod
		if p != nil {
			w.provide(p)
			w.place(p)
			if now.pods++; p.ready {
				now.ready++
			}
		}
		blocked = blocked || w.Fleet.Ordered && s.has(ordinal) && (!p.serving() || w.now < p.since.at+w.Fleet.MinReady.duration())
	}
	if s.counted = w.moment().tick; now != s.status {
		s.status = now
		w.publishSet(s)
	}
}

func (w *world) startPod(p *pod) {
	w.logf("%s is created from template %s%s", p, p.template, when(p.unschedulable, ", and has no node"))
	if w.publishPods(p.set); p.unschedulable {
		return
	}
	w.after(w.Fleet.Start.duration(), func() { w.mount(p) })
	w.sicken(p, max(w.Fleet.Start.duration(), w.slowStarts-w.now))
}

// sicken keeps a pod unready for a while.
func (w *world) sicken(p *pod, d time.Duration) {
	p.sick, p.sidecar = w.now+d, false
	w.setReady(p, false)
	w.after(d, func() { w.setReady(p, w.now >= p.sick && !p.template.crashes && !p.unschedulable) })
}

func (w *world) setReady(p *pod, ready bool) {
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
		if w.Fleet.Ordered && w.Fleet.MinReady > 0 {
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
	w.publishPods(p.set)
	w.after(w.Fleet.Stop.duration(), func() { w.remove(p) })
	w.reconcile(p.set)
}

func (w *world) remove(p *pod) {
	if p == nil || p.slot().pod != p {
		return
	}
	w.logf("%s is gone", p)
	if w.judge.stopsServing(p); p.ready {
		p.slot().unready = w.moment().tick
	}
	if slot := p.slot(); slot.scratch != nil && slot.scratch.owner == p.uid {
		slot.scratch = nil
	}
	if p.slot().pod = nil; p.set.coordinator {
		p.set.cluster.queries = nil
	}
	w.publishPods(p.set)
	w.reconcile(p.set)
}

func (w *world) label(p *pod, on bool) {
	if p.alive() && p.labelled != on {
		p.labelled, p.unlabelled = on, w.moment().tick
		w.publishPods(p.set)
	}
}
