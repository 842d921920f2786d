// Package config reads, checks and reloads the configuration file.
package config

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Config is one whole, valid configuration. It is never changed once loaded.
type Config struct {
	// Hash identifies the file that this was read from.
	Hash        string
	Settle      time.Duration
	RepairAfter time.Duration
	// SyncSkew is how far apart one commit may reach two clusters.
	SyncSkew time.Duration
	// ClusterDomain ends the DNS name of a pod; empty means cluster.local.
	ClusterDomain string
	Defaults      Group
	// Groups holds each named entry already laid over Defaults.
	Groups      map[string]Group
	Adopt       []Adoption
	RequestKeys []RequestKey
	Volumes     Volumes
	// Sites holds the other daemons, by name. LockSite is the one that keeps the gateways' locks; empty means here.
	Sites    map[string]Site
	LockSite string
	Notify   []Receiver
}

// Group returns the settings in force for a rollout group.
func (c *Config) Group(name string) Group {
	if group, ok := c.Groups[name]; ok {
		return group
	}
	return c.inherited(name)
}

// inherited is what a group gets from the defaults, whose `after` is meant for the other groups.
func (c *Config) inherited(name string) Group {
	group := c.Defaults
	if slices.Contains(group.After, name) {
		group.After = slices.DeleteFunc(slices.Clone(group.After), func(other string) bool { return other == name })
	}
	return group
}

// Group is the settings of one rollout group.
type Group struct {
	MaxUnavailable       Amount
	TolerateUnavailable  Amount
	MinAvailableClusters int
	ProgressDeadline     time.Duration
	MaxStalledClusters   int
	IgnoreBudgets        bool
	Evictions            Evictions
	Paused               bool
	Soak                 time.Duration
	Windows              Windows
	Freezes              Freezes
	// Trino is nil where it is switched off.
	Trino *Trino

	OnBadRelease OnBadRelease
	// MaxClustersOut is how many may have their turns at once. Zero means 1.
	MaxClustersOut int
	ConfigMaps     ConfigMaps
	Stages         []Stage
	// After names the groups that go first, as GROUP or SITE/GROUP.
	After []string
	// Clusters holds each cluster's entry already laid over the group, by NAME or NAMESPACE/NAME.
	Clusters map[string]*Group
	// unresolved is those entries while the file is being read.
	unresolved []entry
}

// Evictions loosens the rule for evictions.
type Evictions struct {
	// WorkersBySet lets a worker's eviction ignore the group's other sets.
	WorkersBySet bool
	// MaxWait is how long an eviction may be refused; zero is for ever.
	MaxWait time.Duration
}

// Credentials is what a server's client sends with each request. It reads the files at each use.
type Credentials struct {
	User         string
	PasswordFile string
	TokenFile    string
	CAFile       string
	// CertFile and KeyFile are a client certificate.
	CertFile, KeyFile string
	// Headers has canonical names.
	Headers map[string]string
}

// Trino says how to reach a coordinator, and what counts as idle and as healthy.
type Trino struct {
	Credentials
	// Implied means that the file does not mention `trino:`, which then applies only to clusters with a coordinator.
	Implied bool
	// Scheme and Port are empty where the pod's own ports decide: see Endpoint.
	Scheme string
	Port   int
	// ServerName is the name in the coordinator's certificate; empty means the pod's DNS name. It may hold
	// the placeholders of CertificateName.
	ServerName           string
	IdleFor              time.Duration
	IdleTimeout          time.Duration
	ProceedOnIdleTimeout bool
	MinWorkers           Amount
	Probe                string
	// IgnoreQueries is nil where all queries keep a cluster busy.
	IgnoreQueries *QueryFilter
	// DrainedMaxUnavailable is nil where a drained cluster keeps its usual limits.
	DrainedMaxUnavailable *Amount
	// Each of these checks is nil where it is switched off.
	Rehearse *Rehearse
	Canary   *Canary
	Hook     *Hook
	// Standby is nil where none is ever made.
	Standby *Standby
	// Gateway is nil where clients reach the coordinators directly.
	Gateway *Gateway
}

// Standby has a temporary copy of a cluster try each release first, and serve its users while it restarts.
type Standby struct {
	// Implied means that the file does not mention it. Only a cluster of Deployments without a gateway then gets one.
	Implied bool
	// Workers is of each set, for one that serves behind a gateway.
	Workers Amount
}

// GatewayKind names a load balancer's product.
type GatewayKind string

// The load balancers that a cluster can leave and rejoin.
const (
	TrinoGateway GatewayKind = "trino-gateway"
	TrinoLB      GatewayKind = "trino-lb"
)

// Gateway says how to reach the load balancer in front of a group.
type Gateway struct {
	Credentials
	Kind GatewayKind
	URL  string
	// LeaveLast lets the last routed cluster leave too. Only trino-lb queues queries meanwhile.
	LeaveLast bool
}

// Adoption brings the sets that match a selector into a group.
type Adoption struct {
	Selector labels.Selector
	Group    string
	// Annotations are defaults for the matching sets; a set's own annotation wins.
	Annotations map[string]string
	// Kinds is empty for StatefulSets alone.
	Kinds []string
}

// Takes reports whether it is meant for a set of this kind and with these labels.
func (a Adoption) Takes(kind string, setLabels map[string]string) bool {
	return (slices.Contains(a.Kinds, kind) || len(a.Kinds) == 0 && kind == "StatefulSet") && a.Selector.Matches(labels.Set(setLabels))
}

// RequestKey is a label or annotation that asks for a pod's deletion.
type RequestKey struct {
	Key, Value string
}

// Volumes tunes the release of local volumes.
type Volumes struct {
	ReleaseAfter      time.Duration
	MaintenanceTaints []string
}

// Default returns the configuration that an empty file gives.
func Default() *Config {
	trino := DefaultTrino()
	trino.Implied = true
	return &Config{
		Hash:        "defaults",
		Settle:      10 * time.Second,
		SyncSkew:    5 * time.Minute,
		RepairAfter: 2 * time.Minute,
		Defaults: Group{
			MaxUnavailable:       Amount{Value: 1},
			MinAvailableClusters: 1,
			ProgressDeadline:     15 * time.Minute,
			MaxStalledClusters:   1,
			Trino:                trino,
			ConfigMaps:           AutoConfigMaps,
			OnBadRelease:         UndoBadRelease,
		},
		Volumes: Volumes{
			ReleaseAfter: 5 * time.Minute,
			MaintenanceTaints: []string{
				"node.kubernetes.io/unschedulable", "karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler",
			},
		},
	}
}

// DefaultTrino returns the settings that an empty `trino:` mapping gives.
func DefaultTrino() *Trino {
	rehearse, canary := impliedChecks()
	return &Trino{
		Rehearse: rehearse, Canary: canary, Standby: &Standby{Implied: true, Workers: Amount{Value: 100, Percent: true}},
		Credentials: Credentials{User: "trino-rollout"},
		IdleFor:     10 * time.Second,
		IdleTimeout: 30 * time.Minute,
		MinWorkers:  Amount{Value: 90, Percent: true},
		Probe:       "SELECT 1",
	}
}
