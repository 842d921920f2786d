package simulation

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// The fields of a step that an action reads.
const (
	aSet = 1 << iota
	aPod
	aReplica
	aTime
	aSlot = aSet | aPod
)

// action is something that a step can do.
type action struct {
	name string
	// says tells it in a story. SET, CLUSTER, POD, REPLICA, TIME, CALL and NUMBER stand for the step's fields.
	says string
	// weight is how often it is drawn.
	weight   int
	takes    int
	variants int
	calls    []call
	do       func(*world, step)
}

var (
	anyCall      = []call{writeHold, deletePod, writeLedger, readLedger, listSets, getPod, deactivateOne, activateOne}
	anyWrite     = []call{writeHold, deletePod, writeLedger, writeHold, deletePod, writeLedger, deactivateOne, activateOne}
	storageCalls = []call{deleteSet, createSet, writeClaim, getSet}
	setCalls     = []call{writeSet, writeSet, getSet, writeBackup}
	apiWrites    = []call{writeHold, deletePod, writeLedger, deletePod}
)

var actions = []action{
	// What the owners of the sets do.
	{name: "label", says: "somebody labels POD for a restart", weight: 5, takes: aSlot, do: func(w *world, s step) { w.label(w.podOf(s), true) }},
	{name: "unlabel", says: "somebody takes every restart label off", weight: 1, do: (*world).unlabelAll},
	{name: "reconfigure", says: "SET gets a new config; in variant NUMBER", weight: 2, takes: aSet, variants: 4, do: (*world).reconfigure},
	{name: "upgrade", says: "cluster CLUSTER gets a new image", weight: 1, takes: aSet, do: func(w *world, s step) { w.retemplate(w.setOf(s).cluster, upgrade) }},
	{name: "upgrade-all", says: "every cluster gets a new image", weight: 1, do: (*world).upgradeAll},
	{name: "break", says: "SET gets a template whose pods do not start, of variant NUMBER", weight: 1, takes: aSet, variants: 3, do: func(w *world, s step) {
		w.retemplateSet(w.setOf(s), func(t *template) { t.flaw = []flaw{crashing, noImage, noHeap}[s.N] })
	}},
	{name: "break-probe", says: "cluster CLUSTER gets a template that fails the probe", weight: 1, takes: aSet, do: func(w *world, s step) {
		w.retemplateSet(w.setOf(s).cluster.coordinator, func(t *template) { t.flaw = failsProbe })
	}},
	{name: "break-all", says: "every cluster gets the bad release of variant NUMBER", weight: 1, variants: badVariants, do: (*world).breakAll},
	{name: "abort", says: "somebody aborts the release of cluster CLUSTER", weight: 1, takes: aSet, do: func(w *world, s step) { w.rule(w.setOf(s).cluster, model.OrderAbort) }},
	{name: "undo", says: "somebody undoes the release of cluster CLUSTER", weight: 1, takes: aSet, do: func(w *world, s step) { w.rule(w.setOf(s).cluster, model.OrderUndo) }},
	{name: "revert", says: "cluster CLUSTER is reverted", weight: 2, takes: aSet, do: func(w *world, s step) {
		w.retemplate(w.setOf(s).cluster, func(of *set, t *template) { *t = of.previous })
	}},
	{name: "mend", says: "cluster CLUSTER gets the fix for whatever is wrong with its release", weight: 1, takes: aSet, do: func(w *world, s step) { w.mend(w.setOf(s).cluster) }},
	{name: "leave", says: "the group's label is taken off cluster CLUSTER, with a new image if NUMBER is 1", takes: aSet, variants: 2, do: (*world).leave},
	{name: "suspend", says: "the owner of SET pauses it for TIME, if it is a Deployment", takes: aSet | aTime, do: func(w *world, s step) {
		if set := w.setOf(s); set.deployed != nil {
			w.edit(set, func(spec *spec) { spec.suspended = true })
			w.after(s.For.duration(), func() { w.edit(set, func(spec *spec) { spec.suspended = false }) })
		}
	}},
	{name: "delete-replicaset", says: "somebody deletes the live ReplicaSet of SET, or all if NUMBER is 1", takes: aSet, variants: 2, do: (*world).deleteReplicaSet},
	{name: "scale", says: "SET is scaled to NUMBER, a coordinator to at most 1", weight: 2, takes: aSet, variants: ordinals, do: func(w *world, s step) {
		if w.setOf(s).coordinator {
			s.N = min(s.N, 1)
		}
		w.edit(w.setOf(s), func(spec *spec) { spec.replicas = s.N })
	}},
	{name: "shift", says: "SET gets another first ordinal, if it is workers", weight: 1, takes: aSet, do: func(w *world, s step) {
		if !w.setOf(s).coordinator && w.setOf(s).deployed == nil {
			w.edit(w.setOf(s), func(spec *spec) { spec.start = 1 - spec.start })
		}
	}},
	{name: "limit", says: "SET gets a maxUnavailable of NUMBER, where 0 is the group's", weight: 1, takes: aSet, variants: 4, do: func(w *world, s step) { w.edit(w.setOf(s), func(spec *spec) { spec.limit = s.N }) }},
	{name: "pause", says: "SET is paused for TIME", weight: 2, takes: aSet | aTime, do: func(w *world, s step) {
		w.edit(w.setOf(s), func(spec *spec) { spec.paused = true })
		w.after(s.For.duration(), func() { w.edit(w.setOf(s), func(spec *spec) { spec.paused = false }) })
	}},
	{name: "after", says: "SET is told to roll after set number NUMBER, where 8 is none", weight: 1, takes: aSet, variants: 9, do: func(w *world, s step) {
		w.edit(w.setOf(s), func(spec *spec) { spec.after = either(s.N == 8, nobody, w.setOf(step{Set: s.N})) })
	}},
	{name: "budget", says: "somebody adds the budget of variant NUMBER for cluster CLUSTER", weight: 2, takes: aSet, variants: 5, do: func(w *world, s step) {
		c := w.setOf(s).cluster
		w.budgets = append(w.budgets, []budget{
			{cluster: c, workers: true}, {coordinators: true}, {cluster: c, workers: true, half: true},
			{cluster: c, workers: true, minAvailable: 2}, {cluster: c, workers: true, coordinators: true},
		}[s.N])
		w.publishBudgets()
	}},
	{name: "reload", says: "config change NUMBER reaches REPLICA, and the other TIME later", weight: 2, takes: aReplica | aTime, variants: 8, do: (*world).reload},

	{name: "expedite", says: "somebody expedites cluster CLUSTER for TIME, and keeps its queries if NUMBER is 1", weight: 1, takes: aSet | aTime, variants: 2, do: (*world).expedite},
	{name: "approve", says: "somebody approves the manual stage, if there is one", weight: 1, do: func(w *world, _ step) { w.approve() }},
	{name: "adopt", says: "the config begins to adopt the cluster outside the group, if there is one", do: (*world).startAdopting},
	{name: "edit-configmap", says: "the ConfigMap of cluster CLUSTER changes, or every cluster's if NUMBER is 1", takes: aSet, variants: 2, do: (*world).editConfigMap},
	{name: "revert-configmap", says: "the ConfigMap of cluster CLUSTER is reverted", takes: aSet, do: func(w *world, s step) {
		w.editCatalog(w.setOf(s).cluster, w.setOf(s).cluster.catalog.previous)
	}},
	{name: "break-configmaps", says: "every cluster's ConfigMap gets the flaw of variant NUMBER", variants: 4, do: (*world).breakConfigMaps},
	{name: "edit-rules", says: "the access rules change", do: (*world).editRules},
	{name: "delete-copies", says: "somebody deletes the copies of the ConfigMaps of SET, or of its templates if NUMBER is 1", takes: aSet, variants: 2, do: (*world).deleteCopies},
	{name: "lose-configmap", says: "the ConfigMap of cluster CLUSTER is gone for TIME, or unreadable if NUMBER is 1", takes: aSet | aTime, variants: 2, do: (*world).loseConfigMap},
	{name: "deny-deletes", says: "admission denies the deletes of cluster CLUSTER for TIME", takes: aSet | aTime, do: (*world).denyDeletes},

	// Evictions.
	{name: "drain", says: "a drain asks REPLICA to evict POD, until it may", weight: 3, takes: aSlot | aReplica, do: evicts(func(d *drain, _ step) { d.until = never })},
	{name: "evict", says: "a client asks REPLICA to evict POD, and gives up after TIME", weight: 3, takes: aSlot | aReplica | aTime, do: evicts(func(*drain, step) {})},
	{name: "evict-slowly", says: "a client asks REPLICA to evict POD, and the API server is slow to act on a yes", weight: 1, takes: aSlot | aReplica | aTime, do: evicts(func(d *drain, s step) { d.delay = min(s.For.duration(), requestLife) })},
	{name: "evict-in-vain", says: "a client asks REPLICA to evict POD, and something else will refuse that", weight: 1, takes: aSlot | aReplica | aTime, do: evicts(func(d *drain, _ step) { d.turnedDown = true })},
	{name: "evict-dry-run", says: "a dry run asks REPLICA about evicting POD", weight: 1, takes: aSlot | aReplica, do: evicts(func(d *drain, _ step) { d.dryRun = true })},

	// What befalls pods.
	{name: "unready", says: "POD turns unready for TIME", weight: 4, takes: aSlot | aTime, do: func(w *world, s step) {
		if p := w.podOf(s); p.alive() {
			w.sicken(p, s.For.duration())
		}
	}},
	{name: "sidecar-fails", says: "a sidecar makes POD unready for TIME, while Trino runs on", weight: 2, takes: aSlot | aTime, do: (*world).failSidecar},
	{name: "shuts-down", says: "POD is stuck shutting down for TIME, if it is a worker", weight: 2, takes: aSlot | aTime, do: (*world).deactivateWorker},
	{name: "kubectl-delete", says: "somebody deletes POD", weight: 1, takes: aSlot, do: func(w *world, s step) { w.terminate(w.podOf(s)) }},
	{name: "vanish", says: "POD vanishes", weight: 1, takes: aSlot, do: func(w *world, s step) { w.remove(w.podOf(s)) }},
	{name: "slow-starts", says: "no new pod turns Ready for TIME", weight: 1, takes: aTime, do: func(w *world, s step) { w.slowStarts = w.now + s.For.duration() }},
	{name: "lag-controller", says: "the controllers of Deployments see objects of kind NUMBER TIME late", takes: aTime, variants: views, do: func(w *world, s step) {
		w.viewLag[s.N] = min(s.For.duration(), time.Minute)
	}},
	{name: "slow-controller", says: "the controller manager stands still for TIME", weight: 1, takes: aTime, do: func(w *world, s step) {
		w.controllerBack = w.now + s.For.duration()
		w.after(s.For.duration(), w.reconcileAll)
	}},

	// Volumes.
	{name: "resize", says: "the workers of cluster CLUSTER ask for larger claims, if they have any", weight: 1, takes: aSet, do: func(w *world, s step) {
		if set := w.setOf(s).cluster.sets[0]; w.hasClaims(set) {
			w.edit(set, func(spec *spec) { spec.claims = max(1, spec.claims) + 1 })
		}
	}},
	{name: "delete-node", says: "the node of POD is deleted", weight: 1, takes: aSlot, do: func(w *world, s step) { w.loseNode(w.podOf(s), never) }},
	{name: "node-down", says: "the node of POD is down for TIME", takes: aSlot | aTime, do: func(w *world, s step) { w.loseNode(w.podOf(s), s.For.duration()) }},
	{name: "cordon", says: "the node of POD is cordoned for TIME, and the pod deleted", takes: aSlot | aTime, do: (*world).cordon},
	{name: "leave-claim", says: "POD is deleted, and leaves its ephemeral claim, which is a person's if NUMBER is 1", takes: aSlot, variants: 2, do: (*world).leaveScratch},
	{name: "fail-storage", says: "the next CALL will lose its reply", calls: storageCalls, do: traps(fails, true)},
	{name: "crash-storage", says: "the replica that makes the next CALL will then crash, for TIME", takes: aTime, calls: storageCalls, do: traps(crashes, true)},
	{name: "freeze-storage", says: "the replica about to make the next CALL will freeze for TIME", takes: aTime, calls: storageCalls, do: traps(freezes, false)},

	// Trino and the gateway.
	{name: "query", says: "cluster CLUSTER gets a query that runs for TIME", weight: 2, takes: aSet | aTime, do: func(w *world, s step) { w.startQuery(w.setOf(s).cluster, s.For.duration()) }},
	{name: "take-out", says: "somebody takes cluster CLUSTER out of the gateway for TIME", weight: 1, takes: aSet | aTime, do: func(w *world, s step) {
		c := w.setOf(s).cluster
		w.setActive(c, false, somebody)
		w.after(s.For.duration(), func() { w.setActive(c, c.active || c.by == somebody, somebody) })
	}},
	{name: "put-back", says: "somebody puts every cluster back into the gateway", weight: 1, do: func(w *world, _ step) {
		for _, c := range w.clusters {
			w.setActive(c, true, somebody)
		}
	}},
	{name: "gateway-down", says: "the gateway is down for TIME", weight: 1, takes: aTime, do: func(w *world, s step) { w.gatewayDown = w.outage(s) }},
	{name: "gateway-refuses", says: "the gateway refuses switches for TIME", weight: 1, takes: aTime, do: func(w *world, s step) { w.gatewayRefuses = w.outage(s) }},
	{name: "trino-down", says: "no coordinator answers for TIME", weight: 1, takes: aTime, do: func(w *world, s step) { w.trinoDown = w.outage(s) }},
	{name: "slow-answers", says: "Trino and the gateway answer slowly for TIME", weight: 1, takes: aTime, do: func(w *world, s step) { w.slowAnswers = w.outage(s) }},

	// Standbys.
	{name: "fill-nodes", says: "no new pod of a standby gets a node for TIME", takes: aTime, do: (*world).fillNodes},
	{name: "lose-standby", says: "a pod of a standby vanishes, if there is one", takes: aPod, do: func(w *world, s step) { w.remove(w.pickSpare(s)) }},
	{name: "sicken-standby", says: "a pod of a standby turns unready for TIME, if there is one", takes: aPod | aTime, do: func(w *world, s step) {
		if p := w.pickSpare(s); p != nil && p.ready {
			w.sicken(p, s.For.duration())
		}
	}},
	{name: "drain-standby", says: "a drain asks REPLICA to evict a pod of a standby, if there is one, until it may", takes: aPod | aReplica, do: evicts(func(d *drain, s step) {
		d.pod, d.until = d.replica.world.pickSpare(s), never
	})},
	{name: "lag-standbys", says: "the cache of standbys' pods of REPLICA lags by TIME", takes: aReplica | aTime, do: lags(kindStandbys)},
	{name: "mishap-standby", says: "write number NUMBER from now for a standby will have a mishap, for TIME", takes: aPod | aReplica | aTime, variants: 6, do: (*world).trapStandby},

	// The daemon.
	{name: "lag-pods", says: "the pod cache of REPLICA lags by TIME", weight: 3, takes: aReplica | aTime, do: lags(kindPods)},
	{name: "lag-sets", says: "the set cache of REPLICA lags by TIME", weight: 1, takes: aReplica | aTime, do: lags(kindSets)},
	{name: "lag-replicasets", says: "the ReplicaSet cache of REPLICA lags by TIME", takes: aReplica | aTime, do: lags(kindReplicaSets)},
	{name: "lag-configmaps", says: "the ConfigMap cache of REPLICA lags by TIME", takes: aReplica | aTime, do: lags(kindConfigMaps)},
	{name: "lag-revisions", says: "the ControllerRevision cache of REPLICA lags by TIME", takes: aReplica | aTime, do: lags(kindRevisions)},
	{name: "lose-ledger", says: "the ledger is deleted, or unless NUMBER is 0 damaged for TIME first", weight: 1, takes: aTime, variants: 3, do: (*world).loseLedger},
	{name: "webhook-down", says: "no new pod reaches the webhook for TIME", weight: 1, takes: aTime, do: func(w *world, s step) { w.webhookDown = w.now + s.For.duration() }},
	{name: "fail-write", says: "the next CALL will lose its reply", calls: setCalls, do: traps(fails, true)},
	{name: "linger-write", says: "the next CALL will time out, and take effect up to TIME later", takes: aTime, calls: setCalls[:1], do: traps(lingers, false)},
	{name: "freeze-write", says: "the replica about to make the next CALL will freeze for TIME", takes: aTime, calls: setCalls, do: traps(freezes, false)},
	{name: "lag-ledger", says: "the ledger cache of REPLICA lags by TIME", weight: 1, takes: aReplica | aTime, do: lags(kindLedger)},
	{name: "lag-all", says: "every cache of REPLICA lags by TIME", weight: 2, takes: aReplica | aTime, do: lags(kindPods, kindSets, kindLedger, kindBudgets, kindReplicaSets, kindConfigMaps, kindRevisions, kindStandbys)},
	{name: "crash", says: "REPLICA crashes, and is away for TIME", weight: 1, takes: aReplica | aTime, do: func(w *world, s step) { w.replicas[s.Replica].crash(s.For.duration()) }},
	{name: "elect", says: "REPLICA is elected", weight: 1, takes: aReplica, do: func(w *world, s step) { w.elect(w.replicas[s.Replica]) }},
	{name: "two-leaders", says: "both replicas believe that they lead", weight: 2, do: func(w *world, _ step) {
		for _, r := range w.replicas {
			r.lead(true)
		}
	}},
	{name: "fail", says: "the next CALL will fail", weight: 1, calls: anyCall, do: traps(fails, false)},
	{name: "lose-reply", says: "the next CALL will lose its reply", weight: 1, calls: anyWrite, do: traps(fails, true)},
	{name: "linger", says: "the next CALL will time out, and take effect up to TIME later", weight: 1, takes: aTime, calls: apiWrites, do: traps(lingers, false)},
	{name: "crash-before", says: "the replica about to make the next CALL will crash, for TIME", weight: 1, takes: aTime, calls: anyWrite, do: traps(crashes, false)},
	{name: "crash-after", says: "the replica that makes the next CALL will then crash, for TIME", weight: 1, takes: aTime, calls: anyWrite, do: traps(crashes, true)},
	{name: "stall-before", says: "the next CALL will be held up for TIME", weight: 3, takes: aTime, calls: anyCall, do: traps(stalls, false)},
	{name: "stall-after", says: "the reply to the next CALL will be held up for TIME", weight: 1, takes: aTime, calls: anyCall, do: traps(stalls, true)},
	{name: "freeze-before", says: "the replica about to make the next CALL will freeze for TIME", weight: 3, takes: aTime, calls: anyWrite, do: traps(freezes, false)},
	{name: "freeze-after", says: "the replica that makes the next CALL will then freeze for TIME", weight: 1, takes: aTime, calls: anyCall, do: traps(freezes, true)},
}

// nobody is a set that does not exist.
var nobody = &set{name: "nobody"}

func actionNamed(name string) *action {
	i := slices.IndexFunc(actions, func(a action) bool { return a.name == name })
	if i < 0 {
		panic("there is no action " + name)
	}
	return &actions[i]
}

func (w *world) setOf(s step) *set { return w.sets[s.Set%len(w.sets)] }

func (w *world) podOf(s step) *pod {
	set := w.setOf(s)
	return set.slots[set.start+s.Pod%max(1, set.replicas)].pod
}

func (w *world) eachPod(visit func(*pod)) {
	for _, s := range w.sets {
		for i := range s.slots {
			if p := s.slots[i].pod; p != nil {
				visit(p)
			}
		}
	}
}

func (w *world) unlabelAll(step) { w.eachPod(func(p *pod) { w.label(p, false) }) }

func (w *world) reconcileAll() {
	for _, s := range w.sets {
		if w.reconcile(s); s.deployed != nil {
			w.syncDeployment(s)
		}
	}
}

// reload reaches one replica at once, and the other later.
func (w *world) reload(s step) {
	r := w.replicas[s.Replica]
	next := r.rules
	switch s.N {
	case 1, 2:
		next.Limit = s.N
	case 3:
		next.Tolerate = 1 - next.Tolerate
	case 4:
		next.MinAvailable = (next.MinAvailable + 1) % 3
	case 5:
		next.Paused = !next.Paused
	case 6:
		next.AllAtOnce = !next.AllAtOnce
	case 7:
		next.Trino = w.Rules.Trino && !next.Trino
	}
	r.load(next)
	w.after(s.For.duration(), func() {
		if !w.faultsOver {
			r.other().load(r.rules)
		}
	})
}

func evicts(adjust func(*drain, step)) func(*world, step) {
	return func(w *world, s step) {
		d := drain{pod: w.podOf(s), replica: w.replicas[s.Replica], until: w.now + s.For.duration()}
		adjust(&d, s)
		w.startDrain(d)
	}
}

func (w *world) outage(s step) time.Duration {
	w.after(s.For.duration(), w.wakeAll)
	return w.now + s.For.duration()
}

func lags(lagging ...int) func(*world, step) {
	return func(w *world, s step) {
		r := w.replicas[s.Replica]
		r.catchUp()
		for _, kind := range lagging {
			r.lag[kind] = s.For.duration()
		}
	}
}

func (w *world) elect(r *replica) {
	r.lead(true)
	r.other().lead(false)
}

func traps(what mishap, after bool) func(*world, step) {
	return func(w *world, s step) {
		w.traps = append(w.traps, trap{call: s.Call, mishap: what, after: after, lasts: s.For.duration()})
	}
}

// trapStandby lets some writes pass first, so that each of a handover's is hit. The step's pod and replica choose the mishap.
func (w *world) trapStandby(s step) {
	what := []mishap{fails, lingers, crashes, freezes}[s.Pod]
	w.traps = append(w.traps, trap{call: writeStandby, mishap: what, after: s.Replica == 1 && what != lingers, lasts: s.For.duration(), skips: s.N})
}
