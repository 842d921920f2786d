package observe

import (
	"slices"
	"unique"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var builtInRequests = []config.RequestKey{
	{Key: model.GrafanaRequestKey, Value: model.RequestValue},
	{Key: model.RequestKey, Value: model.RequestValue},
}

func carries(in map[string]string, request config.RequestKey) bool {
	value, ok := in[request.Key]
	return ok && value == request.Value
}

func inTemplate(template model.Template, request config.RequestKey) bool {
	return carries(template.Labels, request) || carries(template.Annotations, request)
}

// findRequests finds the pods that ask to be deleted.
func findRequests(snap *model.Snapshot, set *model.Set) {
	var requests []config.RequestKey
	for _, request := range slices.Concat(builtInRequests, snap.Config.RequestKeys) {
		// Every new pod would ask again, for ever.
		if inTemplate(set.Template, request) {
			warn(snap, set, model.Because(model.CodeRequestInTemplate, "the pod template of %s has %s=%s, which is ignored there: it belongs on single pods", set.Name, request.Key, request.Value))
			continue
		}
		requests = append(requests, request)
	}
	var last *model.Shared
	var own []config.RequestKey
	labelled := false
	for _, pod := range set.Slots {
		if pod == nil || pod.Terminating {
			continue
		}
		if pod.Shared != last {
			// A pin may bring back an earlier template that had one.
			template, _ := set.TemplateOf(pod.Revision)
			last, own = pod.Shared, slices.DeleteFunc(slices.Clone(requests), func(request config.RequestKey) bool { return inTemplate(template, request) })
			labelled = slices.ContainsFunc(own, func(request config.RequestKey) bool { return carries(pod.Labels, request) })
		}
		if labelled || slices.ContainsFunc(pod.Annotations, func(h unique.Handle[config.RequestKey]) bool { return slices.Contains(own, h.Value()) }) {
			set.Requested = append(set.Requested, pod.Ordinal)
		}
	}
}
