// The daemon, and two Trino clusters that it rolls one after the other.
local trinoRollout = import 'trino-rollout/main.libsonnet';
local rolled = import 'trino-rollout/statefulset.libsonnet';

local namespace = 'trino';

// Stands for the StatefulSets that you already have: it leaves out Trino's own configuration.
local trino(cluster, role, replicas) = {
  local name = cluster + '-' + role,
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  metadata: { name: name, namespace: namespace },
  spec: {
    replicas: replicas,
    serviceName: name,
    podManagementPolicy: 'Parallel',
    selector: { matchLabels: { name: name } },
    template: {
      metadata: { labels: { name: name } },
      spec: { containers: [{ name: 'trino', image: 'trinodb/trino:434' }] },
    },
  },
};

trinoRollout({
  image: 'registry.example.com/trino-rollout:dev',
  namespace: namespace,
  config: { groups: { trino: { soak: '5m' } } },
}) + {
  [cluster + '-coordinator']: trino(cluster, 'coordinator', 1) + rolled('trino', cluster, 'coordinator')
  for cluster in ['adhoc', 'etl']
} + {
  [cluster + '-worker']: trino(cluster, 'worker', 8) + rolled('trino', cluster, 'worker', maxUnavailable='25%')
  for cluster in ['adhoc', 'etl']
}
