package doctor

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

const (
	// defaultGrace is what a pod gets that names none, and so shows that nobody has thought of it.
	defaultGrace = 30 * time.Second
	// shortGrace leaves a minute for queries, beside twice Trino's default shutdown.grace-period.
	shortGrace = 5 * time.Minute

	labelName      = "app.kubernetes.io/name"
	managedBy      = "app.kubernetes.io/managed-by"
	stackableOwner = "trino.stackable.tech_trinocluster"
)

// checkFleet needs only the API objects and the config.
func (e *exam) checkFleet() {
	if len(e.groups) == 0 && len(e.strays) == 0 {
		e.add(Fail, "no-sets", "Name the clusters' namespace with -n or --namespaces, or give their sets the label `rollout-group`.",
			"no StatefulSet or Deployment in %s runs Trino or is in a group", e.where())
	}
	for _, set := range e.strays {
		e.checkStray(set)
	}
	for _, snap := range e.groups {
		trinos := slices.DeleteFunc(slices.Clone(snap.Clusters), func(cluster *model.Cluster) bool { return !isTrino(snap, cluster) })
		for _, cluster := range trinos {
			e.checkCluster(snap, cluster)
		}
		if !e.configHidden {
			e.checkSettings(snap, trinos)
			e.checkAfter(snap)
			e.changeAll(snap.Group)
		}
	}
}

// isTrino also goes by the labels and the image, since the daemon may have been told otherwise.
func isTrino(snap *model.Snapshot, cluster *model.Cluster) bool {
	return slices.ContainsFunc(cluster.Sets, func(set *model.Set) bool {
		return set.Role == model.Coordinator || runsTrino(set.SetObject) || snap.IsTrino(cluster) && set.Labels[model.LabelRole] != ""
	})
}

func fromChart(set *model.SetObject) bool {
	return set.Labels[labelName] == "trino" && set.Labels[managedBy] == "Helm" && set.Kind() == model.KindDeployment
}

func (e *exam) checkStray(set *model.SetObject) {
	level, fix := Fail, "Give it the label `rollout-group` and `updateStrategy: {type: OnDelete}`, or select it under `adopt:` in the config."
	switch {
	case released(set):
		level, fix = Warn, "Remove its annotation `trino-rollout/released` to have it adopted again."
	case set.Labels[managedBy] == stackableOwner:
		fix = "Add to the config: `adopt: [{selector: " + managedBy + "=" + stackableOwner + ", group: trino}]`."
	case fromChart(set):
		fix = "Add to the daemon's config, which restarts nothing: `adopt: [{selector: " + labelName + "=trino, kinds: [Deployment], group: trino}]`."
	case set.Kind() == model.KindDeployment:
		fix = "Give it the label `rollout-group`, or select it under `adopt:` in the config, with `kinds: [Deployment]`."
	}
	e.add(level, "no-group", fix, "%s %s runs Trino and is in no group, so Kubernetes restarts it unguarded", set.Kind(), e.name(set.Key))
}

func (e *exam) checkCluster(snap *model.Snapshot, cluster *model.Cluster) {
	if !cluster.HasCoordinatorSet() {
		level := Warn
		if snap.Rules.Trino != nil {
			level = Fail
		}
		e.add(level, "no-coordinator", "Give a cluster's sets the same label `"+model.LabelCluster+"`, and its coordinator's set `"+model.LabelRole+"=coordinator`.",
			"the labels give cluster %s no coordinator, so its pods restart without a wait for its queries", e.name(cluster.Key))
	}
	for _, set := range cluster.Sets {
		if set.Role == model.Worker {
			e.checkShutdown(snap, set)
		}
		if fromChart(set.SetObject) && !e.configHidden && !keepsConfigMaps(set) {
			e.add(Warn, "config-in-place", "Leave `configMaps` at `auto`, in the config and in the install.",
				"the chart changes the ConfigMaps of cluster %s in place, so a pod that starts before the cluster's turn reads the new config", e.name(cluster.Key))
		}
	}
}

// checkShutdown asks whether a worker finishes its tasks before it stops.
func (e *exam) checkShutdown(snap *model.Snapshot, set *model.Set) {
	hook, grace := "Give the workers a `preStop` hook that shuts Trino down gracefully.", "`terminationGracePeriodSeconds`"
	if fromChart(set.SetObject) {
		hook = "Add to the Trino chart's values: `worker: {gracefulShutdown: {enabled: true}, terminationGracePeriodSeconds: 3600}`."
		if set.Template.Hook == model.HookReturns {
			hook = "Upgrade the Trino chart to a release from June 2025 or later."
		}
		grace = "the Trino chart's `worker.terminationGracePeriodSeconds`"
	} else if set.Labels[managedBy] == stackableOwner {
		grace = "the workers' `gracefulShutdownTimeout`"
	}
	level, name := Warn, e.name(set.Key)
	if set.Template.Grace <= defaultGrace {
		level = Fail
	}
	if unsound := turn.HookWarning(&snap.Ledger, set); !unsound.None() {
		if unsound.Code == model.CodePreStopFailed {
			hook = e.advice(unsound)
		}
		e.add(Fail, string(unsound.Code), hook, "%s%s", name, strings.TrimPrefix(unsound.Text, set.Name))
	} else if set.Template.Grace < shortGrace {
		e.add(level, "short-grace", "Raise "+grace+" to your longest query, plus twice Trino's `shutdown.grace-period`.",
			"a worker of %s is killed %s after it is asked to stop, with any query that it still runs", name, set.Template.Grace)
	}
	for _, image := range set.Template.Images {
		_, tag := nameAndTag(image)
		if version, _, _ := strings.Cut(tag, "-"); version == "474" || version == "475" {
			e.add(Fail, "trino-version", "Move to Trino 476 or later, together with the coordinator: the cluster is then drained first.",
				"%s runs Trino %s, whose workers stop without waiting for their tasks", name, version)
		}
	}
}

// checkSettings takes those of a group's clusters that are Trino's.
func (e *exam) checkSettings(snap *model.Snapshot, trinos []*model.Cluster) {
	switch {
	case len(trinos) == 0:
	case snap.Rules.Trino == nil:
		level := Warn
		if slices.ContainsFunc(trinos, func(cluster *model.Cluster) bool { return !hasWindows(snap, cluster) }) {
			level = Fail
		}
		e.add(level, "no-trino", "Take `trino: null` out of the config, or set `windows` to choose the hour. --config checks a file before you install it.",
			"the config switches `trino:` off for group %s, so a coordinator restarts without a wait for its queries", snap.Group)
		if len(trinos) == 1 && !hasWindows(snap, trinos[0]) {
			e.add(Fail, string(model.CodeExposed), reasons.Advice(model.CodeExposed),
				"cluster %s is alone in its group, so no other can take its queries while its coordinator restarts", e.name(trinos[0].Key))
		}
	case snap.Rules.Trino.Probe == config.DefaultTrino().Probe:
		e.add(Warn, "weak-probe", "Set `trino.probe` to a query that reads a table.", "the probe of group %s reads no table, so it passes on a cluster whose workers lack a catalog", snap.Group)
	}
}

// checkAfter finds the unknown names and the cycles among this site's groups. A running daemon speaks for other sites.
func (e *exam) checkAfter(snap *model.Snapshot) {
	local := *snap
	local.Rules.After, local.Readings.Groups = nil, map[string]model.Upstream{}
	for _, name := range snap.Rules.After {
		site, _, remote := strings.Cut(name, "/")
		_, listed := e.config.Sites[site]
		switch {
		case remote && listed:
		case remote || slices.ContainsFunc(e.groups, func(other *model.Snapshot) bool { return other.Group == name }):
			local.Rules.After, local.Readings.Groups[name] = append(local.Rules.After, name), model.Upstream{}
		default:
			e.add(Fail, string(model.CodeAfterUnknown), "Correct `after` in the config.", "group %s comes after group %s, which has no set", snap.Group, name)
		}
	}
	e.reason(promotion.Invalid(&local))
}
