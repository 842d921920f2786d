package model

import "github.com/trino-rollout/trino-rollout/pkg/config"

// RulesOf returns the settings in force for one cluster. Whether Trino is on, and the gateway, are as in Rules.
func (s *Snapshot) RulesOf(cluster Key) *config.Group {
	return s.Rules.Cluster(cluster.Namespace, cluster.Name)
}
