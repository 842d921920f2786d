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

// findRequests finds the pods that ask to be deleted.
func findRequests(snap *model.Snapshot, set *model.Set) {
	var requests []config.RequestKey
	for _, request := range slices.Concat(builtInRequests, snap.Config.RequestKeys) {
		// Every new pod would ask again, for ever.
		if carries(set.Template.Labels, request) || carries(set.Template.Annotations, request) {
			warn(snap, set, model.Because(model.CodeRequestInTemplate, "the pod template of %s has %s=%s, which is ignored there: it belongs on single pods", set.Name, request.Key, request.Value))
			continue
		}
		requests = append(requests, request)
	}
	var last *model.Shared
	labelled := false
	for _, pod := range set.Slots {
		if pod == nil || pod.Terminating {
			continue
		}
		if pod.Shared != last {
			last = pod.Shared
			labelled = slices.ContainsFunc(requests, func(request config.RequestKey) bool { return carries(pod.Labels, request) })
		}
		if labelled || slices.ContainsFunc(pod.Annotations, func(h unique.Handle[config.RequestKey]) bool { return slices.Contains(requests, h.Value()) }) {
			set.Requested = append(set.Requested, pod.Ordinal)
		}
	}
}
