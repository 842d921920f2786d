package model

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Ledger is the little about a group that must outlive a restart. Its JSON is a stored format.
type Ledger struct {
	Holds     []Hold            `json:"holds,omitempty"`
	Evictions []RefusedEviction `json:"notes,omitempty"`
	// Lapsed has the evictions whose callers seem to have given up. They keep no room, but a slow caller goes on from there.
	Lapsed []RefusedEviction `json:"lapsed,omitempty"`
	// Last is who had the latest go; the others come first next time.
	Last Cause `json:"last,omitempty"`
	// Reserved is the pod that the loop restarts next. Evictions leave room for it.
	Reserved Key `json:"reserved,omitzero"`

	Standbys []Standby `json:"standbys,omitempty"`

	Turns  []Turn        `json:"turns,omitempty"`
	Stalls []Stall       `json:"stalls,omitempty"`
	Soak   Soak          `json:"soak,omitzero"`
	Scales map[Key]Scale `json:"scales,omitempty"`
	// StageSoaks has the clusters whose release has yet to outlast their stage's soak, with since when they have been
	// finished and healthy. That is zero while they are not. These maps are replaced, never changed.
	StageSoaks map[Key]time.Time `json:"stageSoaks,omitempty"`
	// Configs has the sets whose ConfigMaps are watched.
	Configs map[Key]ConfigRecord `json:"configs,omitempty"`
	// Revisions has, for the Deployments whose templates have had a field of a newer Kubernetes, the name that each of those templates goes by.
	Revisions map[Key]map[string]string `json:"revisions,omitempty"`
	// FailedShutdowns is by set. It is replaced, never changed.
	FailedShutdowns map[Key]FailedShutdown `json:"failedShutdowns,omitempty"`
	Backup          BackupMark             `json:"backup,omitzero"`
	// Clusters is sorted. Both are stored beside the rest, in Record.Releases.
	Clusters []ClusterState `json:"-"`
	Refusals []Refusal      `json:"-"`

	Resize   Resize   `json:"resize,omitzero"`
	DiskLoss DiskLoss `json:"release,omitzero"`
}

// Cause is why a pod is disrupted.
type Cause string

// The causes. Only an eviction is not carried out by the loop.
const (
	CauseRollout  Cause = "rollout"
	CauseLabel    Cause = "label"
	CauseRepair   Cause = "repair"
	CauseResize   Cause = "resize"
	CauseEviction Cause = "eviction"
)

// Hold records that a pod is about to be disrupted. Its slot is down until the hold ends.
type Hold struct {
	Pod   Key       `json:"pod"`
	UID   string    `json:"uid"`
	Cause Cause     `json:"cause"`
	At    time.Time `json:"at"`
	// First is when a slot without an ordinal was first held, if this hold has replaced an earlier one.
	First time.Time `json:"first,omitzero"`
	// Rollout marks a slot that a rollout took down, through any later repair or eviction. It has no deadline.
	Rollout bool `json:"rollout,omitempty"`
	// Excused marks the repair of a slot that blocked nobody. It ends as soon as the pod is deleted.
	Excused bool `json:"excused,omitempty"`
	// Set names the set of a pod without an ordinal. Pod is then the first pod that was held in the slot.
	Set string `json:"set,omitempty"`
}

// Since returns when its slot was taken down.
func (h *Hold) Since() time.Time { return cmp.Or(h.First, h.At) }

// RefusedEviction says that an eviction was refused and its caller still tries.
type RefusedEviction struct {
	Pod   Key       `json:"pod"`
	UID   string    `json:"uid"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Pause is the time between the last two attempts, where that was long.
	Pause time.Duration `json:"pause,omitempty"`
	// Why is where a coordinator's turn stands. Only the leader knows, and any replica may have to say it.
	Why string `json:"why,omitempty"`
}

// Step is a stage of a cluster's turn.
type Step string

// The steps, in their order.
const (
	StepLeave   Step = "leave"
	StepDrain   Step = "drain"
	StepRestart Step = "restart"
	StepVerify  Step = "verify"
	StepRejoin  Step = "rejoin"
	StepRouted  Step = "routed"
)

// ClearedLife is how long the webhook goes by Turn.Cleared, should the leader fall silent.
const ClearedLife = 15 * time.Second

// Turn is a cluster's way out of the gateway and back.
type Turn struct {
	Cluster Key       `json:"cluster"`
	Cause   Cause     `json:"cause"`
	Step    Step      `json:"step"`
	Since   time.Time `json:"since"`
	// Backends must stay inactive. Ours is those of them that this turn deactivates, and so puts back.
	Backends []string `json:"backends,omitempty"`
	Ours     []string `json:"ours,omitempty"`
	// Exposed means that clients can still reach the cluster, so it stays under the whole rule.
	Exposed bool `json:"exposed,omitempty"`
	// Coordinators is the UIDs that it began with: a coordinator that died meanwhile needs verifying too.
	Coordinators string `json:"coordinators,omitempty"`
	Restarted    bool   `json:"restarted,omitempty"`
	// Refused means that it keeps a bad release out.
	Refused bool `json:"refused,omitempty"`
	// Forced means that the wait for idle has timed out, and the turn goes on regardless.
	Forced bool `json:"forced,omitempty"`
	// Parked means that the leader last found it unable to go on, so that a person may drop it.
	Parked bool `json:"parked,omitempty"`
	// Cleared is when the leader last confirmed that the coordinator may be evicted.
	Cleared time.Time `json:"cleared,omitzero"`
}

// Stall sets a cluster aside.
type Stall struct {
	Cluster Key       `json:"cluster"`
	Since   time.Time `json:"since"`
	// Pods, or else Step, is what made no progress. The stall ends when it does.
	Pods []string `json:"pods,omitempty"`
	Step Step     `json:"step,omitempty"`
	// Attempt is when the attempt began on which it has stalled. It is zero for trouble that came before any.
	Attempt time.Time `json:"attempt,omitzero"`
}

// Soak watches the cluster that finished last. Since is zero while it is unhealthy.
type Soak struct {
	Cluster Key       `json:"cluster"`
	Since   time.Time `json:"since,omitzero"`
}

// Scale is a set's ordinals as last seen, from Start to before End, and the added ones that have not been Ready yet.
type Scale struct {
	Start int   `json:"start,omitempty"`
	End   int   `json:"end"`
	Added []int `json:"added,omitempty"`
}

// Clone returns a ledger whose entries can be added, dropped and replaced. Lists inside an entry stay shared.
func (l Ledger) Clone() Ledger {
	l.Holds, l.Evictions, l.Standbys = slices.Clone(l.Holds), slices.Clone(l.Evictions), slices.Clone(l.Standbys)
	l.Turns, l.Stalls, l.Scales = slices.Clone(l.Turns), slices.Clone(l.Stalls), maps.Clone(l.Scales)
	l.Clusters, l.Refusals, l.Lapsed = slices.Clone(l.Clusters), slices.Clone(l.Refusals), slices.Clone(l.Lapsed)
	return l
}

// Hold returns the hold on a pod's slot, or nil.
func (l *Ledger) Hold(pod Key) *Hold {
	return find(l.Holds, func(h *Hold) bool { return h.Pod == pod })
}

// Eviction returns the waiting eviction of a pod, or nil.
func (l *Ledger) Eviction(pod Key) *RefusedEviction {
	return find(l.Evictions, func(n *RefusedEviction) bool { return n.Pod == pod })
}

// Turn returns a cluster's turn, or nil.
func (l *Ledger) Turn(cluster Key) *Turn {
	return find(l.Turns, func(t *Turn) bool { return t.Cluster == cluster })
}

// Stall returns a cluster's stall, or nil.
func (l *Ledger) Stall(cluster Key) *Stall {
	return find(l.Stalls, func(s *Stall) bool { return s.Cluster == cluster })
}

// Busy reports whether the ledger still has something to finish, even if its group has no sets.
func (l *Ledger) Busy() bool {
	return len(l.Holds)+len(l.Turns)+len(l.Standbys) > 0 || l.Resize.Set != Key{}
}

func find[T any](items []T, match func(*T) bool) *T {
	for i := range items {
		if match(&items[i]) {
			return &items[i]
		}
	}
	return nil
}

// Change is what a decision asks for. Nothing in it happens before Ledger is stored.
type Change struct {
	Ledger   Ledger
	Restarts []Restart
	Switches []Switch
	Volumes  []VolumeStep
	Writes   []SetWrite
	Standbys []StandbyWrite
	// Confirm names the pods that the decision rests on, which must be read live.
	Confirm []Key
}

// Restart is the deletion of one pod.
type Restart struct {
	Set   *Set
	Pod   *Pod
	Cause Cause
}

// Key names the pod.
func (r Restart) Key() Key { return Key{Namespace: r.Set.Namespace, Name: r.Pod.Name} }

// Switch activates or deactivates a backend of the gateway.
type Switch struct {
	Cluster Key
	Backend string
	Active  bool
	// Add makes a standby's backend, and Remove deletes it.
	Add    *Backend
	Remove bool
}
