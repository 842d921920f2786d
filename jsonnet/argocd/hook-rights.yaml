# What the sync hook may read. Apply this once, beside the daemon.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trino-rollout-wait
  namespace: trino
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trino-rollout-wait
  namespace: trino
rules:
  # In the daemon's namespace.
  - {apiGroups: [""], resources: [configmaps], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [trino-rollout], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  # In each namespace that it watches.
  - {apiGroups: [apps], resources: [statefulsets, deployments, replicasets], verbs: [list]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  # Not needed with configMaps: ignore.
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
  # Whatever owns sets, to learn its Application.
  - {apiGroups: [trino.stackable.tech], resources: [trinoclusters], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trino-rollout-wait
  namespace: trino
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trino-rollout-wait}
subjects:
  - {kind: ServiceAccount, name: trino-rollout-wait, namespace: trino}
