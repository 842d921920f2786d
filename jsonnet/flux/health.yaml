# Put this under `spec` of the Kustomization that holds your Trino clusters, beside `wait: true`.
# It replaces Flux's own check for each StatefulSet and Deployment of that Kustomization.
healthCheckExprs:
  - apiVersion: apps/v1
    kind: StatefulSet
    inProgress: &marked >-
      has(metadata.labels) && 'rollout-group' in metadata.labels &&
      metadata.?annotations[?'trino-rollout/state'].orValue('done') != 'done' &&
      !(metadata.annotations['trino-rollout/state'] == 'degraded' &&
        metadata.annotations[?'trino-rollout/state-generation'].orValue('') == string(metadata.generation))
    failed: &degraded >-
      has(metadata.labels) && 'rollout-group' in metadata.labels &&
      metadata.?annotations[?'trino-rollout/state'].orValue('') == 'degraded'
    current: >-
      status.?availableReplicas.orValue(0) >= spec.replicas &&
      (spec.updateStrategy.type == 'OnDelete' && !(has(metadata.labels) && 'rollout-group' in metadata.labels) ||
        status.?updatedReplicas.orValue(0) >= spec.replicas - spec.updateStrategy.?rollingUpdate.?partition.orValue(0))
  - apiVersion: apps/v1
    kind: Deployment
    inProgress: *marked
    failed: *degraded
    current: >-
      !spec.?paused.orValue(false) && status.?availableReplicas.orValue(0) >= spec.replicas &&
      status.?updatedReplicas.orValue(0) == spec.replicas && status.?replicas.orValue(0) == spec.replicas
