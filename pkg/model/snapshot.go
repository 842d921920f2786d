package model

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

// Snapshot is one group at one moment, under one config.
type Snapshot struct {
	Now    time.Time
	Group  string
	Config *config.Config
	Rules  config.Group
	// Unknown says why the rest cannot be trusted. Nothing may be disrupted then.
	Unknown Reason

	// Clusters is sorted by name; Sets by cluster, then workers first, then name.
	Clusters []*Cluster
	Sets     []*Set
	Warnings []Warning

	Ledger Ledger
	// LedgerVersion is what a write of the ledger must compare with.
	LedgerVersion string
	// Held has the pod, if any, that bears the name in each hold, even where its set has gone.
	Held map[Key]*Pod
	// Seats has the names of the slots, and of their pods, in the sets that are not Numbered.
	Seats map[Key]Seat
	// Claimed has, by backend, a cluster of another group that takes it for its own.
	Claimed map[string]Key
	// Fresh names the pods that were read live. It is nil in a snapshot from the caches.
	Fresh map[Key]bool

	Readings Readings
	Storage  Storage
	Standbys Standbys
}

// Set finds a set of the group, or returns nil.
func (s *Snapshot) Set(key Key) *Set {
	if i := slices.IndexFunc(s.Sets, func(set *Set) bool { return set.Key == key }); i >= 0 {
		return s.Sets[i]
	}
	return nil
}

// Slot finds the slot that a pod's name stands for. The set is nil where the group has no such slot.
func (s *Snapshot) Slot(pod Key) (*Set, int) {
	if seat, ok := s.Seats[pod]; ok {
		return seat.Set, seat.Ordinal
	}
	key, ordinal, ok := pod.Slot()
	if set := s.Set(key); ok && set != nil && set.Numbered() && set.Has(ordinal) {
		return set, ordinal
	}
	return nil, 0
}

// PodName returns what people call the pod in a slot. A Deployment's slot may bear the name of one that has gone.
func (s *Snapshot) PodName(slot Key) string {
	if set, ordinal := s.Slot(slot); set != nil {
		return set.PodName(ordinal)
	}
	return slot.Name
}

// Cluster finds a cluster of the group, or returns nil.
func (s *Snapshot) Cluster(key Key) *Cluster {
	if i, ok := slices.BinarySearchFunc(s.Clusters, key, func(c *Cluster, key Key) int { return c.Compare(key) }); ok {
		return s.Clusters[i]
	}
	return nil
}

// Confirmed reports whether a decision may rest on a pod's state. A plan from the caches is never carried out,
// so it may assume what the live read will show.
func (s *Snapshot) Confirmed(pod Key) bool { return s.Fresh == nil || s.Fresh[pod] }

// Broken reports a pod that is not terminating and has been unready for repairAfter.
func (s *Snapshot) Broken(pod *Pod) bool {
	return pod != nil && !pod.Ready && !pod.Terminating && !s.Now.Before(s.BrokenAt(pod))
}

// BrokenAt returns when a pod that stays unready counts as broken.
func (s *Snapshot) BrokenAt(pod *Pod) time.Time { return pod.Since.Add(s.Config.RepairAfter) }

// Contacts reports whether the daemon talks to the cluster's coordinator, and so gives it turns.
func (s *Snapshot) Contacts(cluster *Cluster) bool {
	return s.Rules.Trino != nil && cluster != nil && cluster.Replicas(Coordinator) > 0
}

// IsTrino reports whether a cluster's pods are taken for Trino's. Where the config says so, that holds without a
// coordinator too, since the labels may be wrong.
func (s *Snapshot) IsTrino(cluster *Cluster) bool {
	return s.Rules.Trino != nil && (!s.Rules.Trino.Implied || cluster != nil && cluster.HasCoordinatorSet())
}

// Role is what a set's pods are to Trino.
type Role string

// The two roles.
const (
	Coordinator Role = "coordinator"
	Worker      Role = "worker"
)

// Cluster is the sets of one Trino cluster.
type Cluster struct {
	Key
	Sets []*Set
	// Backends is the cluster's names in the gateway.
	Backends      []string
	ExpediteUntil time.Time
	// KeepQueriesUntil is ExpediteUntil, unless that was told to fail queries.
	KeepQueriesUntil time.Time
	Ruling           Ruling
}

// FailsQueries reports a cluster that has been expedited at the cost of its queries.
func (c *Cluster) FailsQueries(now time.Time) bool {
	return now.Before(c.ExpediteUntil) && !now.Before(c.KeepQueriesUntil)
}

// HasCoordinatorSet also counts one that is scaled to zero.
func (c *Cluster) HasCoordinatorSet() bool {
	return slices.ContainsFunc(c.Sets, func(set *Set) bool { return set.Role == Coordinator })
}

// Replicas counts the slots of one role.
func (c *Cluster) Replicas(role Role) int {
	total := 0
	for _, set := range c.Sets {
		if set.Role == role {
			total += set.Replicas
		}
	}
	return total
}

// Set is a workload with its pods and the settings in force for it.
type Set struct {
	*SetObject
	// Index is its place in Snapshot.Sets.
	Index   int
	Cluster *Cluster
	Role    Role
	// Slots has one entry for each replica, from Start up; nil is a missing pod.
	Slots []*Pod
	// Names has the name of each slot, and Surplus the running pods that have none. Only a Workload sets them.
	Names   []string
	Surplus []*Pod
	// Leaving has the pods without a slot that are terminating, or are about to.
	Leaving []*Pod
	// Requested lists the ordinals whose pods ask to be deleted, ascending.
	Requested []int
	// ToRestart has the UIDs of those that a restart of the whole set asks for: the ones made up to RestartUpTo.
	ToRestart   map[string]bool
	RestartUpTo time.Time
	// Target is what its pods are restarted to, and Pin what a new one is to get now. Revision and Config are the owner's.
	Target, Pin Version
	Saved       Saved
	// Config changes with the ConfigMaps that it mounts, where those are watched.
	Config string
	// Configs is nil unless they are.
	Configs *Configs
	// IgnoredConfigMaps is those that its annotation exempts.
	IgnoredConfigMaps []string
	// Unowned lists the empty slots whose name a Ready pod bears, as before a re-created set has adopted it.
	Unowned []int
	// Unseen counts the pods that the set's status shows down and the pod cache does not yet.
	Unseen int
	// Recreating means that the set is being replaced around its running pods.
	Recreating bool

	MaxUnavailable int
	Tolerate       int
	Paused         bool
	// PausedByConfig means that it is paused unless an annotation of its own says otherwise.
	PausedByConfig bool
	// NotResumable names a cause of its pause other than the config and the pause annotations.
	NotResumable string
	After        []Key
	Budgets      []*Coverage
	// Sizes is the wanted size in bytes by claim template, where an annotation asks for one.
	Sizes        map[string]int64
	GivesUpDisks DiskPolicy
}

// Has reports whether the set should have a pod with this ordinal.
func (s *Set) Has(ordinal int) bool { return ordinal >= s.Start && ordinal < s.Start+s.Replicas }

// At returns the pod in a slot, or nil.
func (s *Set) At(ordinal int) *Pod {
	if !s.Has(ordinal) {
		return nil
	}
	return s.Slots[ordinal-s.Start]
}

// Observed reports whether Revision can be trusted and a deleted pod would be replaced.
func (s *Set) Observed() bool {
	//guard:observed-generation
	if !s.StatusCurrent {
		return false
	}
	return s.Revision != "" && !s.Deleting && !s.Recreating
}

// UpAt returns when a Ready pod has been so for minReadySeconds.
func (s *Set) UpAt(pod *Pod) time.Time {
	//guard:min-ready=true
	if s.MinReady == 0 {
		return time.Time{}
	}
	// The API cuts times to whole seconds, so Since can be up to one too early.
	return pod.Since.Add(s.MinReady + time.Second)
}

// Up reports a pod that serves, leaving holds aside.
func (s *Set) Up(pod *Pod, now time.Time) bool {
	return pod != nil && pod.Ready && !pod.Terminating && (s.MinReady == 0 || !now.Before(s.UpAt(pod)))
}

// Coverage is a budget with the slots that it selects.
type Coverage struct {
	*Budget
	Members []Member
	// Total and OthersDown include the slots of sets outside the group.
	Total, OthersDown int
	// WorkersOf is the cluster whose workers are all that it selects, if so.
	WorkersOf *Cluster
}

// Member is the part of one set that a budget selects.
type Member struct {
	Set *Set
	// Only lists the selected ordinals; nil is all of them.
	Only map[int]bool
}

// Selects reports whether the budget selects a slot of the member's set.
func (m Member) Selects(ordinal int) bool { return m.Only == nil || m.Only[ordinal] }
