package observe

import (
	"cmp"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// findClaimed notes the backends that the clusters of other groups take for theirs, at this group's gateway.
func (in *source) findClaimed(snap *model.Snapshot) {
	gatewayOf := func(group string) string {
		if trino := snap.Config.Group(group).Trino; group != "" && trino != nil && trino.Gateway != nil {
			return strings.TrimRight(trino.Gateway.URL, "/")
		}
		return ""
	}
	own := gatewayOf(snap.Group)
	if own == "" {
		return
	}
	others := &model.Snapshot{}
	var sets []*model.Set
	for _, set := range in.others() {
		if gatewayOf(set.Group()) == own {
			sets = append(sets, &model.Set{SetObject: set, Role: role(set)})
		}
	}
	arrange(others, sets)
	snap.Claimed = map[string]model.Key{}
	for _, cluster := range others.Clusters {
		named := ""
		for _, set := range cluster.Sets {
			if text := set.Annotations[model.AnnotationBackend]; text != "" && len(text) <= maxAnnotation {
				named += text + ","
			}
		}
		for _, name := range list(cmp.Or(named, cluster.Name)) {
			if cluster.Replicas(model.Coordinator) > 0 {
				snap.Claimed[name] = cluster.Key
			}
		}
	}
}
