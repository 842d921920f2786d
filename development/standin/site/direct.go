package site

import "github.com/trino-rollout/trino-rollout/development/standin/coordinator"

// Coordinator returns the stand-in in a cluster's present coordinator pod. The judge knows nothing of queries begun on it.
func (s *Site) Coordinator(cluster string) *coordinator.Coordinator {
	return s.coordinator(cluster).Coordinator
}
