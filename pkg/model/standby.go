package model

import (
	"fmt"
	"regexp"
	"slices"
	"time"
)

// LabelStandby is on the pods of a standby, and has its ID.
const LabelStandby = Name + "/standby"

// Why a cluster waits for its standby, or for its users. The last is only a warning.
const (
	CodeStandby   Code = "standby"
	CodeNeverIdle Code = "never-idle"
	CodeNoStandby Code = "no-standby"
)

// Standby is a temporary coordinator with workers, made from a cluster's templates. Its JSON is a stored format.
type Standby struct {
	// ID is in the names of its pods and backends, so that no late write can hit another's.
	ID      string      `json:"id"`
	Cluster Key         `json:"cluster"`
	Use     StandbyUse  `json:"use"`
	Step    StandbyStep `json:"step"`
	Since   time.Time   `json:"since"`
	// Sets has what its pods run and Replicas how many there are, by the name of the set that they are made from.
	Sets     map[string]Version `json:"sets,omitempty"`
	Replicas map[string]int     `json:"replicas,omitempty"`
	// Coordinator is the UID of the pod that its workers are pointed at, and Replaces that of the one which it takes over from.
	Coordinator string `json:"coordinator,omitempty"`
	Replaces    string `json:"replaces,omitempty"`
	// Started names its pods that have been Ready, and so have shown that they start.
	Started []string `json:"started,omitempty"`
	// Outcome is Passed once it has its checks behind it, and Unable if the cluster must do without it. Why then says why.
	Outcome Outcome `json:"outcome,omitempty"`
	Why     string  `json:"why,omitempty"`
}

// StandbyUse is what a standby is for. Each proves its release first.
type StandbyUse string

// The uses.
const (
	UseProve StandbyUse = "prove"
	// UseTakeOver has its coordinator become the cluster's own.
	UseTakeOver StandbyUse = "take-over"
	// UseStandIn makes it a backend of the gateway during the cluster's turn.
	UseStandIn StandbyUse = "stand-in"
)

// StandbyStep is how far a standby has got.
type StandbyStep string

// The steps, in their order.
const (
	StandbyStarts StandbyStep = "start"
	StandbyReady  StandbyStep = "ready"
	// StandbyServes means that users' queries may run on it.
	StandbyServes StandbyStep = "serve"
	StandbyLeaves StandbyStep = "leave"
)

// PodName has the shape of a Deployment's own, since a coordinator keeps it when it takes over.
func (s *Standby) PodName(set string, i int) string {
	return fmt.Sprintf("%.200s-%s-%05d", set, s.ID, i)
}

// BackendFor names the standby's backend that stands in for one of its cluster's.
func (s *Standby) BackendFor(backend string) string { return backend + "-standby-" + s.ID }

var standbyBackend = regexp.MustCompile(`^(.+)-standby-([0-9a-f]{10})$`)

// StandsInFor is the reverse of BackendFor. It returns nothing for any other name.
func StandsInFor(name string) (backend, id string) {
	if parts := standbyBackend.FindStringSubmatch(name); parts != nil {
		return parts[1], parts[2]
	}
	return "", ""
}

// Standby returns the one with an ID, or nil.
func (l *Ledger) Standby(id string) *Standby {
	return find(l.Standbys, func(s *Standby) bool { return s.ID == id })
}

// StandbyPod says whose it is, so that it is removed also where the ledger has been lost.
type StandbyPod struct {
	*Pod
	ID, Group string
	Cluster   Key
	Use       StandbyUse
	Role      Role
	// Ended means that it will never run again, as when its node has run out of memory.
	Ended bool
	// Joined means that it has the labels of its cluster's own coordinator.
	Joined bool
}

// Key names the pod.
func (p *StandbyPod) Key() Key { return Key{Namespace: p.Cluster.Namespace, Name: p.Name} }

// Standbys is what is known of a group's standbys outside the ledger.
type Standbys struct {
	// Possible is false where the daemon makes none, as in a dry run or without its webhooks.
	Possible bool
	// Pods is read live in a live snapshot.
	Pods []*StandbyPod
}

// Of lists the pods of one.
func (s Standbys) Of(id string) []*StandbyPod {
	return slices.DeleteFunc(slices.Clone(s.Pods), func(pod *StandbyPod) bool { return pod.ID != id })
}

// Named returns one of its pods, or nil.
func (s Standbys) Named(id, name string) *StandbyPod {
	if i := slices.IndexFunc(s.Pods, func(pod *StandbyPod) bool { return pod.ID == id && pod.Name == name }); i >= 0 {
		return s.Pods[i]
	}
	return nil
}

// StandbyAction is a kind of StandbyWrite.
type StandbyAction string

// The actions.
const (
	StandbyMake StandbyAction = "make"
	// StandbyHandOver waits a moment for the cluster to be quiet, and does nothing if it is not.
	StandbyHandOver StandbyAction = "hand-over"
	// StandbyUnlabel leaves a coordinator to the ReplicaSet that has adopted it.
	StandbyUnlabel StandbyAction = "unlabel"
	StandbyDrop    StandbyAction = "drop"
	StandbySwitch  StandbyAction = "switch"
)

// StandbyWrite is one write for a standby. It is harmless if it is made twice.
type StandbyWrite struct {
	Action  StandbyAction
	Text    string
	Standby Standby
	// Pod is the one that is written to.
	Pod *StandbyPod
	// Set is what a pod is made from or handed over to, Name that of a new pod, and Coordinator the one that a new worker joins.
	Set         *Set
	Name        string
	Coordinator *Pod
	// Replaces is the coordinator that a handover ends, and Look the way to ask it for a quiet moment, if one is needed.
	Replaces Restart
	Look     Question
	// Graceful gives a pod that is dropped its own grace period.
	Graceful bool
	Switch   Switch
}
