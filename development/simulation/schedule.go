// Package simulation runs the daemon's real loop, rule and ledger against a modelled
// API server, Trino and gateway on a virtual clock. docs/simulation.md describes it.
package simulation

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

// The times that every schedule is configured with.
const (
	settle           = 10 * time.Second
	repairAfter      = time.Minute
	progressDeadline = 4 * time.Minute
	idleTimeout      = 3 * time.Minute
	releaseAfter     = time.Minute
	maxWait          = time.Minute
	soak             = 3 * time.Minute
	stageSoak        = 2 * time.Minute
	canaryFor        = 40 * time.Second
)

type seconds int

func (s seconds) duration() time.Duration { return time.Duration(s) * time.Second }

// schedule decides a whole run: nothing else is random.
type schedule struct {
	// About says what a schedule in testdata guards against.
	About string `json:"about,omitzero"`
	Fleet fleet  `json:"fleet"`
	Rules rules  `json:"rules"`
	Steps []step `json:"steps"`
}

// fleet has clusters a, b and c, each with a set of workers and a coordinator.
type fleet struct {
	Clusters int `json:"clusters"`
	Workers  int `json:"workers"`
	// Spot gives cluster a a second set of workers.
	Spot     bool    `json:"spot,omitzero"`
	Ordered  bool    `json:"ordered,omitzero"`
	MinReady seconds `json:"minReady,omitzero"`
	// Stop and Start are how long a pod takes to go and to turn Ready.
	Stop  seconds `json:"stop,omitzero"`
	Start seconds `json:"start,omitzero"`
	// Tail is how long the queries that a gateway has sent go on. Zero is a gateway without traffic.
	Tail seconds `json:"tail,omitzero"`
	// Skew is how far the second replica's clock is ahead.
	Skew seconds `json:"skew,omitzero"`
	// Volumes gives each worker a local claim. Offline ones grow only under a new pod; Releases agrees to lose those of a deleted node.
	Volumes  bool `json:"volumes,omitzero"`
	Offline  bool `json:"offline,omitzero"`
	Releases bool `json:"releases,omitzero"`
	// Cordons widens Releases to cordoned nodes. Ephemeral gives each worker a generic ephemeral volume.
	Cordons   bool `json:"cordons,omitzero"`
	Ephemeral bool `json:"ephemeral,omitzero"`
	// Deployments makes every set one, or with Mixed only the coordinators'. Lags is how late their controllers see things.
	Deployments bool           `json:"deployments,omitzero"`
	Mixed       bool           `json:"mixed,omitzero"`
	Lags        [views]seconds `json:"lags,omitzero"`
	// Replaces has their owner write them whole, as kubectl replace does. NoHistory is a revisionHistoryLimit of 0.
	Replaces  bool `json:"replaces,omitzero"`
	NoHistory bool `json:"noHistory,omitzero"`
	// NoWebhook means that the daemon is installed without the one for new pods.
	NoWebhook bool `json:"noWebhook,omitzero"`
	// Hookless workers have no preStop hook.
	Hookless bool `json:"hookless,omitzero"`
	// Outsider leaves the last cluster out of the group until it is adopted.
	Outsider bool `json:"outsider,omitzero"`
	// Repository has the clusters follow commits, with a checksum of their own in place of each value. With Polls a
	// sync brings the newest commit, and so may pass over one.
	Repository bool `json:"repository,omitzero"`
	Polls      bool `json:"polls,omitzero"`
	// SecondGroup and SecondSite each put one more such fleet behind the gateway: at this site, and at another.
	SecondGroup bool `json:"secondGroup,omitzero"`
	SecondSite  bool `json:"secondSite,omitzero"`
}

// rules is the daemon's configuration, in the judge's own terms.
type rules struct {
	Trino        bool `json:"trino,omitzero"`
	Gateway      bool `json:"gateway,omitzero"`
	Limit        int  `json:"limit"`
	Tolerate     int  `json:"tolerate,omitzero"`
	MinAvailable int  `json:"minAvailable,omitzero"`
	// AllAtOnce is a drainedMaxUnavailable of 100%.
	AllAtOnce bool `json:"allAtOnce,omitzero"`
	Proceed   bool `json:"proceed,omitzero"`
	BySet     bool `json:"bySet,omitzero"`
	MaxWait   bool `json:"maxWait,omitzero"`
	Soak      bool `json:"soak,omitzero"`
	Paused    bool `json:"paused,omitzero"`
	// Checks adds the rehearsal and the canary to the probe, and Undo is onBadRelease.
	Checks bool `json:"checks,omitzero"`
	Undo   bool `json:"undo,omitzero"`
	// Windows opens them at the times of `closed`. Stages puts cluster a first, and has b wait for approval.
	Windows bool `json:"windows,omitzero"`
	Stages  bool `json:"stages,omitzero"`
	// After has the second site roll after the first, and Together is a maxClustersOut of 2.
	After    bool `json:"after,omitzero"`
	Together bool `json:"together,omitzero"`
	// ConfigMaps gives each cluster one, which is watched unless the setting is Keep or Auto.
	ConfigMaps bool `json:"configMaps,omitzero"`
	Keep       bool `json:"keep,omitzero"`
	Auto       bool `json:"auto,omitzero"`
	// DryRuns tries deletes before it needs them, and Adopts takes in every set.
	DryRuns bool `json:"dryRuns,omitzero"`
	Adopts  bool `json:"adopts,omitzero"`
	// Standby is empty where the config has switched it off.
	Standby string `json:"standby,omitzero"`
}

const standbyByDefault, standbyAskedFor = "default", "asked"

func (r rules) config() *config.Config {
	cfg := config.Default()
	cfg.Settle, cfg.RepairAfter, cfg.Volumes.ReleaseAfter = settle, repairAfter, releaseAfter
	group := &cfg.Defaults
	group.MaxUnavailable, group.TolerateUnavailable = config.Amount{Value: r.Limit}, config.Amount{Value: r.Tolerate}
	group.MinAvailableClusters, group.ProgressDeadline = r.MinAvailable, progressDeadline
	group.Evictions.WorkersBySet, group.Paused = r.BySet, r.Paused
	if r.MaxWait {
		group.Evictions.MaxWait = maxWait
	}
	if r.Soak {
		group.Soak = soak
	}
	if group.OnBadRelease = config.HoldBadRelease; r.Undo {
		group.OnBadRelease = config.UndoBadRelease
	}
	r.pace(group)
	switch {
	case !r.ConfigMaps:
		group.ConfigMaps = config.IgnoreConfigMaps
	case r.Auto:
		group.ConfigMaps = config.AutoConfigMaps
	case r.Keep:
		group.ConfigMaps = config.KeepConfigMaps
	default:
		group.ConfigMaps = config.WatchConfigMaps
	}
	if r.Adopts {
		cfg.Adopt = adoptAll
	}
	if !r.Trino {
		group.Trino = nil
		return cfg
	}
	group.Trino = config.DefaultTrino()
	group.Trino.IdleTimeout, group.Trino.ProceedOnIdleTimeout = idleTimeout, r.Proceed
	if group.Trino.Rehearse, group.Trino.Canary = nil, nil; r.Checks {
		group.Trino.Rehearse, group.Trino.Canary, group.Trino.Hook = &config.Rehearse{}, &config.Canary{For: canaryFor}, &config.Hook{}
	}
	if group.Trino.Standby.Implied = r.Standby == standbyByDefault; r.Standby == "" {
		group.Trino.Standby = nil
	}
	if r.AllAtOnce {
		group.Trino.DrainedMaxUnavailable = &config.Amount{Value: 100, Percent: true}
	}
	if r.Gateway {
		group.Trino.Gateway = &config.Gateway{Kind: config.TrinoGateway}
	}
	return cfg
}

// step is one thing that happens to the fleet or to the daemon. Group, Set and Pod wrap around.
type step struct {
	// Wait comes first. With none, the daemon gets no pass between this step and the last.
	Wait    seconds `json:"wait,omitzero"`
	Do      string  `json:"do"`
	Group   int     `json:"group,omitzero"`
	Set     int     `json:"set,omitzero"`
	Pod     int     `json:"pod,omitzero"`
	Replica int     `json:"replica,omitzero"`
	Call    call    `json:"call,omitzero"`
	N       int     `json:"n,omitzero"`
	For     seconds `json:"for,omitzero"`
}

// String writes the form that testdata holds, with a step on each line.
func (s schedule) String() string {
	data, _ := json.Marshal(s)
	return strings.NewReplacer(`,"rules"`, ",\n \"rules\"", `,"steps":[`, ",\n \"steps\":[\n  ", `},{`, "},\n  {").Replace(string(data))
}
