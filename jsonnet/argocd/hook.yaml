# Add this to the application that holds your Trino clusters. Its sync then succeeds only once they are
# up to date and back in service. Set the image, and the namespace if the daemon's is not "trino".
apiVersion: batch/v1
kind: Job
metadata:
  name: trino-rollout-wait
  namespace: trino
  annotations:
    argocd.argoproj.io/hook: PostSync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: trino-rollout-wait
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wait
          image: trino-rollout:dev
          # --quiet-for gives an operator time to write the StatefulSets. Add cluster names to wait only for those.
          args: [wait, --namespace=trino, --quiet-for=1m, --timeout=3h]
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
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
  # In each namespace that it watches.
  - {apiGroups: [apps], resources: [statefulsets, deployments, replicasets], verbs: [list]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  # Not needed with configMaps: ignore.
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trino-rollout-wait
  namespace: trino
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trino-rollout-wait}
subjects:
  - {kind: ServiceAccount, name: trino-rollout-wait, namespace: trino}
