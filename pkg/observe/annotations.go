package observe

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// maxAnnotation bounds an annotation that is parsed at every pass.
const maxAnnotation = 16 << 10

// setting is one annotation. strictest applies when parse fails, and says so.
type setting struct {
	key       string
	parse     func(set *model.Set, text string) error
	strictest func(set *model.Set) string
}

var settings = []setting{
	{model.AnnotationMaxUnavailable, parseMaxUnavailable, func(set *model.Set) string { set.MaxUnavailable = 1; return "1 applies" }},
	{model.AnnotationTolerate, parseTolerate, func(set *model.Set) string { set.Tolerate = 0; return "0 applies" }},
	{model.AnnotationPaused, checkPause, pause},
	{model.AnnotationGrafanaPaused, checkPause, pause},
	{model.AnnotationAfter, parseAfter, pauseUntilMended},
	{model.AnnotationBackend, parseBackends, pauseUntilMended},
	{model.AnnotationExpedite, parseExpedite, func(*model.Set) string { return "nothing is expedited" }},
	{model.AnnotationRestart, parseRestart, func(*model.Set) string { return "its labelled pods are no release" }},
	{model.AnnotationVerdict, parseRuling, func(*model.Set) string { return "it is ignored" }},
	{model.AnnotationIgnoreConfigMaps, parseIgnoredConfigMaps, func(*model.Set) string { return "all are watched" }},
	{model.AnnotationVolumeSizes, parseSizes, func(*model.Set) string { return "no volume grows" }},
	{model.AnnotationReleaseVolumes, parseRelease, func(*model.Set) string { return "no volume is released" }},
}

func pause(set *model.Set) string {
	set.Paused = true
	return "the set is paused"
}

func pauseUntilMended(set *model.Set) string {
	set.NotResumable = "one of its annotations is wrong, which `trino-rollout status` names"
	return pause(set)
}

// configure resolves a set's settings: its own annotations, then its adoption's, then its cluster's or group's.
func configure(snap *model.Snapshot, set *model.Set) {
	rules := snap.RulesOf(set.Cluster.Key)
	set.MaxUnavailable = max(1, rules.MaxUnavailable.Floor(set.Replicas))
	set.Tolerate = rules.TolerateUnavailable.Floor(set.Replicas)
	var defaults map[string]string
	for _, adoption := range snap.Config.Adopt {
		if adoption.Group == snap.Group && adoption.Takes(set.Kind(), set.Labels) {
			defaults = adoption.Annotations
			break
		}
	}
	var stated bool
	if set.PausedByConfig, stated = model.PausedBy(defaults, snap.Now); !stated {
		set.PausedByConfig = rules.Paused
	}
	paused, own := model.PausedBy(set.Annotations, snap.Now)
	set.Paused = paused || set.PausedByConfig && !own
	for _, setting := range settings {
		text, ok := set.Annotations[setting.key]
		isPause := setting.key == model.AnnotationPaused || setting.key == model.AnnotationGrafanaPaused
		if !ok && (!isPause || !own) {
			text, ok = defaults[setting.key]
		}
		if !ok {
			continue
		}
		err := fmt.Errorf("it is longer than %d KiB", maxAnnotation>>10)
		if len(text) <= maxAnnotation {
			err = setting.parse(set, strings.TrimSpace(text))
		}
		if err != nil {
			warn(snap, set, model.Because(model.CodeBadAnnotation, "annotation %s of %s is wrong, so %s: %.200s", setting.key, set.Name, setting.strictest(set), err))
		}
	}
	if !set.OnDelete {
		warn(snap, set, model.Because(model.CodeNotOnDelete, "%s is not OnDelete, so Kubernetes rolls it unguarded; set spec.updateStrategy.type, or list it under adopt:", set.Name))
	}
}

func warn(snap *model.Snapshot, set *model.Set, reason model.Reason) {
	snap.Warnings = append(snap.Warnings, model.Warning{Set: set, Reason: reason})
}

func parseMaxUnavailable(set *model.Set, text string) error {
	amount, err := config.ParseAmount(text)
	if err == nil && amount.Value == 0 {
		return fmt.Errorf("%q would allow no restart; to stop them, use %s", text, model.AnnotationPaused)
	}
	set.MaxUnavailable = max(1, amount.Floor(set.Replicas))
	return err
}

func parseTolerate(set *model.Set, text string) error {
	amount, err := config.ParseAmount(text)
	set.Tolerate = amount.Floor(set.Replicas)
	return err
}

// checkPause is only for the warning. What a pause means depends on the time, and on the config.
func checkPause(_ *model.Set, text string) error {
	_, _, err := model.ParsePause(text, time.Time{})
	return err
}

// list splits at commas, and forgives spaces and a comma too many.
func list(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func parseAfter(set *model.Set, text string) error {
	for _, item := range list(text) {
		key := model.Key{Namespace: set.Namespace, Name: item}
		if namespace, name, ok := strings.Cut(item, "/"); ok {
			key = model.Key{Namespace: namespace, Name: name}
		}
		// A malformed name is one that no set has, and holds this set as any unknown name does.
		set.After = append(set.After, key)
	}
	return nil
}

func parseBackends(set *model.Set, text string) error {
	names := list(text)
	if len(names) == 0 {
		return errors.New("it names no backend")
	}
	names = append(names, set.Cluster.Backends...)
	slices.Sort(names)
	set.Cluster.Backends = slices.Compact(names)
	return nil
}

func parseExpedite(set *model.Set, text string) error {
	when, fail := strings.CutSuffix(text, " "+model.FailQueries)
	if !fail {
		when = strings.TrimSuffix(when, " "+model.KeepQueries)
	}
	until, err := time.Parse(time.RFC3339, strings.TrimSpace(when))
	if err != nil {
		return fmt.Errorf("%q is not a time such as 2030-01-31T22:00:00Z", text)
	}
	if !fail && until.After(set.Cluster.KeepQueriesUntil) {
		set.Cluster.KeepQueriesUntil = until
	}
	if until.After(set.Cluster.ExpediteUntil) {
		set.Cluster.ExpediteUntil = until
	}
	return nil
}

func parseIgnoredConfigMaps(set *model.Set, text string) error {
	set.IgnoredConfigMaps = list(text)
	return nil
}

func parseSizes(set *model.Set, text string) (err error) {
	set.Sizes, err = Sizes(text)
	return err
}

// Sizes reads the volume-sizes annotation into bytes by claim template.
func Sizes(text string) (map[string]int64, error) {
	sizes := map[string]int64{}
	for _, item := range list(text) {
		name, value, _ := strings.Cut(item, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		// An exponent such as 1e999999999 takes the quantity parser for ever.
		if len(value) > 20 || strings.ContainsAny(value, "eE") {
			value = ""
		}
		size, err := resource.ParseQuantity(value)
		if err != nil || name == "" || size.Sign() <= 0 || size.CmpInt64(1<<60) > 0 {
			return nil, fmt.Errorf("%q is not a claim template and a size, such as data=200Gi", item)
		}
		if _, twice := sizes[name]; twice {
			return nil, fmt.Errorf("it names %q twice", name)
		}
		sizes[name] = size.Value()
	}
	return sizes, nil
}

func parseRelease(set *model.Set, text string) error {
	policy := model.DiskPolicy(text)
	if policy != model.DisksOfGoneNode && policy != model.DisksOfCordonedNode {
		return fmt.Errorf("%q is neither %s nor %s", text, model.DisksOfGoneNode, model.DisksOfCordonedNode)
	}
	set.GivesUpDisks = policy
	return nil
}
