package adopt

import (
	"maps"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Preview returns a set as its adoption would leave it, for those who check a fleet and write nothing.
func Preview(cfg *config.Config, set *model.SetObject) *model.SetObject {
	group := GroupOf(cfg, set.Kind(), set.Labels, set.Annotations)
	if group == "" || set.Deleting {
		return set
	}
	adopted := *set
	adopted.OnDelete = set.OnDelete || set.Kind() == model.KindStatefulSet
	adopted.Labels = map[string]string{}
	maps.Copy(adopted.Labels, set.Labels)
	adopted.Labels[model.LabelGroup] = group
	return &adopted
}
