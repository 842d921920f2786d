package doctor

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/kube/dryrun"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
	"github.com/trino-rollout/trino-rollout/pkg/workload/adopt"
)

// exam is one examination: what it has read, and what it has found so far.
type exam struct {
	api       *api.Clientset
	tryDelete dryrun.Try
	// namespace is the daemon's, and namespaces those of the clusters.
	namespace  string
	namespaces []string
	published  status.Status
	// install is nil where no Deployment of the daemon was found.
	install *install

	config       *config.Config
	configSource string
	// configGiven means that the config need not be the daemon's, and configHidden that a daemon runs with one that was not found.
	configGiven, configHidden bool

	observer *observe.Observer
	// groups shows the fleet as it will be once it is adopted, and once the strays have joined it too.
	groups []*model.Snapshot
	// strays are the sets that run Trino and that nothing puts in a group.
	strays []*model.SetObject

	findings []Finding
	said     map[string]bool
}

func (e *exam) observe(cache observe.Cache, now func() time.Time) {
	var groups []string
	for _, set := range cache.Sets() {
		if set = adopt.Preview(e.config, set); set.Group() != "" {
			groups = append(groups, set.Group())
		} else if runsTrino(set) && !set.Deleting {
			e.strays = append(e.strays, set)
		}
	}
	slices.Sort(groups)
	slices.SortFunc(e.strays, func(a, b *model.SetObject) int { return a.Compare(b.Key) })
	home := cmp.Or(append(groups, "trino")...)
	// With the strays in a group, the first run lists their other faults too.
	e.observer = observe.New(observe.Options{Cache: cache, Now: now, Preview: func(set *model.SetObject) *model.SetObject {
		if set = adopt.Preview(e.config, set); set.Group() != "" || !runsTrino(set) || released(set) {
			return set
		}
		joined := *set
		joined.OnDelete, joined.Labels = true, map[string]string{}
		maps.Copy(joined.Labels, set.Labels)
		joined.Labels[model.LabelGroup] = home
		return &joined
	}})
	for _, group := range e.observer.Groups() {
		e.groups = append(e.groups, e.observer.Cached(e.config, group))
	}
}

func runsTrino(set *model.SetObject) bool {
	return set.Labels[labelName] == "trino" || slices.ContainsFunc(set.Template.Images, func(image string) bool {
		name, _ := nameAndTag(image)
		return name == "trino"
	})
}

func nameAndTag(image string) (name, tag string) {
	image, _, _ = strings.Cut(image, "@")
	name, tag, _ = strings.Cut(path.Base(image), ":")
	return name, tag
}

func released(set *model.SetObject) bool {
	value, marked := set.Annotations[adopt.AnnotationReleased]
	return marked && value != "false"
}

func (e *exam) sets() (all []*model.Set) {
	for _, snap := range e.groups {
		all = append(all, snap.Sets...)
	}
	return all
}

// inUse lists the namespaces that have a set of this kind; "" is any kind.
func (e *exam) inUse(kind string) (namespaces []string) {
	for _, set := range e.sets() {
		if kind == "" || set.Kind() == kind {
			namespaces = append(namespaces, set.Namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// name gives a set's or a cluster's namespace only where several are examined.
func (e *exam) name(key model.Key) string {
	if len(e.namespaces) == 1 && e.namespaces[0] != "" {
		return key.Name
	}
	return key.String()
}
