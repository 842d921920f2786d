package turn

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Names returns a test for the pod that a coordinator means by one of its workers.
func Names(node model.Node) func(*model.Pod) bool {
	names, _ := namesOf(node)
	return func(pod *model.Pod) bool {
		return slices.Contains(names, pod.Name) || pod.IP != "" && slices.Contains(names, pod.IP)
	}
}
