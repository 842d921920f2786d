// Package status is what people see of the daemon: the published JSON, the tables and the page.
// Nothing is decided from it.
package status

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// Status is the answer of `status -o json`, and its Public that of /api/v1/status.
type Status struct {
	// Running is false where no daemon holds the lease; the rest is then the last that one said.
	Running bool `json:"running"`
	// PublishedAt is when any of it last changed. A status is published only then, so an old one need not be stale.
	PublishedAt time.Time `json:"publishedAt,omitzero"`
	// Stale is set by a replica that cannot confirm what it serves.
	Stale  Stale   `json:"stale,omitzero"`
	Daemon Daemon  `json:"daemon"`
	Groups []Group `json:"groups"`
}

// Stale says why a status may be out of date.
type Stale struct {
	// Since is when it was last known to be right.
	Since time.Time `json:"since"`
	Why   string    `json:"why"`
}

// Daemon is the facts that belong to no group. It is zero where no daemon has ever published.
type Daemon struct {
	Version   string `json:"version"`
	Identity  string `json:"identity"`
	Namespace string `json:"namespace"`
	// Watching lists namespaces; a single "*" is all.
	Watching []string `json:"watching"`
	// Config is the hash of the config in force.
	Config   string   `json:"config"`
	DryRun   bool     `json:"dryRun,omitempty"`
	Problems []Reason `json:"problems,omitempty"`
	Groups   []string `json:"groups,omitempty"`
	// Adopts and Requests are the config's selectors and its extra keys that ask for a deletion.
	Adopts   []string  `json:"adopts,omitempty"`
	Requests []Request `json:"requests,omitempty"`
	// Deployments means that those can be sets, and AdoptsDeployments has the selectors for them.
	Deployments       bool     `json:"deployments,omitempty"`
	AdoptsDeployments []string `json:"adoptsDeployments,omitempty"`
	// NoWebhooks means that it serves none.
	NoWebhooks bool   `json:"noWebhooks,omitempty"`
	Sites      []Site `json:"sites,omitempty"`
	// Locks has the site at which it takes each gateway's lock; "" is its own. It is empty without Sites.
	Locks map[string]string `json:"locks,omitempty"`
}

// Request is a label or annotation that asks for a pod's deletion.
type Request struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// State sums up a group or a cluster.
type State string

// The states.
const (
	// Done is up to date and in service.
	Done State = "done"
	// Rolling goes on by itself.
	Rolling State = "rolling"
	// Waiting needs another cluster to finish, a window, or something outside the daemon.
	Waiting State = "waiting"
	Paused  State = "paused"
	Stalled State = "stalled"
	// Unknown means that the daemon cannot judge it.
	Unknown State = "unknown"
)

// Reason is what something waits for, or a warning.
type Reason struct {
	model.Reason
	Since time.Time `json:"since,omitzero"`
	// Next is the thing to do about it. It is added by the reader, and never stored.
	Next string `json:"next,omitempty"`
}

// Group is one rollout group.
type Group struct {
	Name string `json:"name"`
	// Site is set for another site's group, whose Name is then SITE/GROUP, or SITE alone while that site is unknown.
	Site   string `json:"site,omitempty"`
	State  State  `json:"state"`
	Reason Reason `json:"reason,omitzero"`
	// Clusters is in the order in which they roll.
	Clusters []Cluster `json:"clusters"`
	Warnings []Reason  `json:"warnings,omitempty"`
	// MoreWarnings counts those that are left out.
	MoreWarnings int `json:"moreWarnings,omitempty"`
	// Drains lists the evictions that are being refused, the oldest first.
	Drains []Drain `json:"drains,omitempty"`
	// Recent lists the latest restarts, the newest first.
	Recent []Restart `json:"recent,omitempty"`
	// PausedByConfig and SoakSeconds are the group's settings.
	PausedByConfig bool    `json:"pausedByConfig,omitempty"`
	SoakSeconds    float64 `json:"soakSeconds,omitempty"`
	// StepSeconds is how long each step of a turn has lately taken.
	StepSeconds map[model.Step]float64 `json:"stepSeconds,omitempty"`
	// After and MaxClustersOut are settings too.
	After          []string `json:"after,omitempty"`
	MaxClustersOut int      `json:"maxClustersOut,omitempty"`
	// Upstream is for the groups at other sites.
	Upstream *model.Upstream `json:"upstream,omitempty"`
	// Abridged means that the sentences of sets and clusters were left out, to fit a ConfigMap.
	Abridged bool `json:"abridged,omitempty"`
}

// Cluster is one Trino cluster.
type Cluster struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	State     State  `json:"state"`
	Reason    Reason `json:"reason,omitzero"`
	// Crashing names a pod whose container does not run, whatever else the cluster waits for.
	Crashing Reason `json:"crashing,omitzero"`
	// HeldBy is the cluster through which the refusal is lifted that keeps this one from its release.
	HeldBy model.Key `json:"heldBy,omitzero"`
	// Images has those that its owner wants.
	Images []string `json:"images,omitempty"`
	// Health is what its sets are marked with.
	Health    model.Health `json:"health,omitempty"`
	Available bool         `json:"available"`
	// TakesTurns means that its coordinator restarts in a turn, unless it HandsOver to a standby. Step is where a turn stands now.
	TakesTurns     bool       `json:"takesTurns,omitempty"`
	HandsOver      bool       `json:"handsOver,omitempty"`
	Step           model.Step `json:"step,omitempty"`
	StepSince      time.Time  `json:"stepSince,omitzero"`
	OutOfGateway   bool       `json:"outOfGateway,omitempty"`
	ExpeditedUntil time.Time  `json:"expeditedUntil,omitzero"`
	FrozenUntil    time.Time  `json:"frozenUntil,omitzero"`
	// Parked means that its turn cannot go on, which only `forget` ends.
	Parked bool `json:"parked,omitempty"`
	// Verdict is on its latest release that has settled.
	Verdict Verdict `json:"verdict,omitzero"`
	// PausedByConfig is the setting in force for this cluster.
	PausedByConfig bool  `json:"pausedByConfig,omitempty"`
	Stage          Place `json:"stage,omitzero"`
	// Windows means that it has some, and CanarySeconds is the length of its canary.
	Windows           bool     `json:"windows,omitempty"`
	CanarySeconds     float64  `json:"canarySeconds,omitempty"`
	ChangedConfigMaps []string `json:"changedConfigMaps,omitempty"`
	// LostCatalogs has those that its coordinator lacks since a restart.
	LostCatalogs []string `json:"lostCatalogs,omitempty"`
	// Queries is there while it drains or is expedited. KeepsQueries means that the expedite fails none.
	Queries            *Queries `json:"queries,omitempty"`
	KeepsQueries       bool     `json:"keepsQueries,omitempty"`
	IdleTimeoutSeconds float64  `json:"idleTimeoutSeconds,omitempty"`
	// Sets is in the order in which they roll.
	Sets []Set `json:"sets"`
}

// Set is one StatefulSet or Deployment.
type Set struct {
	Name string     `json:"name"`
	Role model.Role `json:"role"`
	// Pods has a letter for each slot, from ordinal Start up.
	Pods  string `json:"pods"`
	Start int    `json:"start,omitempty"`
	// Names has a name for each letter, where the pods have no ordinals.
	Names []string `json:"names,omitempty"`
	// Labelled lists the places in Pods of the outdated pods that also ask for a restart.
	Labelled []int       `json:"labelled,omitempty"`
	Reason   Reason      `json:"reason,omitzero"`
	Paused   bool        `json:"paused,omitempty"`
	Pause    model.Pause `json:"pause,omitzero"`
	// PausedByConfig means that it is paused unless an annotation of its own says otherwise.
	PausedByConfig bool `json:"pausedByConfig,omitempty"`
	// NotResumable names a cause of its pause that `resume` cannot remove.
	NotResumable string `json:"notResumable,omitempty"`
	// AtOnce is how many of its pods restart together.
	AtOnce int         `json:"atOnce"`
	After  []model.Key `json:"after,omitempty"`
	// RestartSeconds is how long its pods have lately taken from deletion until they were back.
	RestartSeconds float64 `json:"restartSeconds,omitempty"`
	// Basis identifies the version of the StatefulSet that this describes.
	Basis string `json:"basis"`
	// ConfigMaps does the same for those that are watched.
	ConfigMaps model.Digests `json:"configMaps,omitempty"`
}

// Restart is a pod that was disrupted.
type Restart struct {
	Pod   model.Key   `json:"pod"`
	Cause model.Cause `json:"cause"`
	At    time.Time   `json:"at"`
	// Seconds is how long it took to be back; zero until then.
	Seconds float64 `json:"seconds,omitempty"`
}

// Drain is an eviction that is being refused.
type Drain struct {
	Pod   model.Key `json:"pod"`
	Since time.Time `json:"since"`
}

// Key names the cluster.
func (c Cluster) Key() model.Key { return model.Key{Namespace: c.Namespace, Name: c.Name} }

// Progress counts the pods that are up to date and up, of those wanted.
type Progress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}

func (p Progress) plus(other Progress) Progress {
	return Progress{Done: p.Done + other.Done, Total: p.Total + other.Total}
}

// PodName names the pod at a place in Pods.
func (s Set) PodName(i int) string {
	if i < len(s.Names) {
		return s.Names[i]
	}
	return model.Key{Name: s.Name}.Pod(s.Start + i).Name
}

// count counts the pods that have any of the letters.
func (s Set) count(letters ...rune) int {
	n := 0
	for _, letter := range letters {
		n += strings.Count(s.Pods, string(letter))
	}
	return n
}

// Progress counts the set's pods.
func (s Set) Progress() Progress {
	return Progress{Done: s.count(render.PodCurrent), Total: len(s.Pods)}
}

// Progress counts the cluster's pods.
func (c Cluster) Progress() Progress { return sum(c.Sets) }

// Progress counts the group's pods.
func (g Group) Progress() Progress { return sum(g.Clusters) }

// Progress counts all pods.
func (s Status) Progress() Progress { return sum(s.Groups) }

func sum[T interface{ Progress() Progress }](parts []T) Progress {
	var total Progress
	for _, part := range parts {
		total = total.plus(part.Progress())
	}
	return total
}

// gravity lists the states from the one that most needs a person.
var gravity = []State{Unknown, Stalled, Rolling, Waiting, Paused, Done}

// Gravest returns the group that most needs a person; with none, one that is Done.
func (s Status) Gravest() Group {
	if len(s.Groups) == 0 {
		return Group{State: Done}
	}
	return slices.MinFunc(s.Groups, func(a, b Group) int { return slices.Index(gravity, a.State) - slices.Index(gravity, b.State) })
}
