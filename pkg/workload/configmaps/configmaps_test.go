package configmaps_test

import (
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var (
	first, second, third = model.Digests{"catalogs": "1"}, model.Digests{"catalogs": "2"}, model.Digests{"catalogs": "3"}
	noon                 = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
)

// pod was made so long after noon, with copies unless those are nil.
func pod(uid string, made time.Duration, copies model.Digests) *model.Pod {
	labels := map[string]string{}
	if copies != nil {
		labels[model.LabelConfig] = copies.ID()
	}
	return &model.Pod{UID: uid, Created: noon.Add(made), Shared: &model.Shared{Labels: labels}}
}
