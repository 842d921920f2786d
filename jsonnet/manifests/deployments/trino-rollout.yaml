# Generated from jsonnet/trino-rollout by `make manifests`. Do not edit.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: trino-rollout-trino
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - trino-rollout-trino
  resources:
  - validatingwebhookconfigurations
  verbs:
  - get
  - update
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - trino-rollout-trino
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - get
  - update
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - 0-trino-rollout-trino
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - get
  - update
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - trino-rollout-trino
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: trino-rollout-trino
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trino-rollout-trino
subjects:
- kind: ServiceAccount
  name: trino-rollout
  namespace: trino
---
apiVersion: v1
data:
  config.yaml: |
    {}
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: trino-rollout
  namespace: trino
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: trino-rollout
  namespace: trino
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: trino-rollout
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: trino-rollout
    spec:
      containers:
      - args:
        - -config.file=/etc/trino-rollout/config/config.yaml
        - -log.level=info
        - -log.format=logfmt
        - -kubernetes.deployments
        - -webhook.listen-address=:8443
        env:
        - name: GOMEMLIMIT
          value: 230MiB
        image: trino-rollout
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 10
          timeoutSeconds: 3
        name: trino-rollout
        ports:
        - containerPort: 8001
          name: http
        - containerPort: 8443
          name: webhook
        readinessProbe:
          httpGet:
            path: /ready
            port: http
          periodSeconds: 5
          timeoutSeconds: 3
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 50m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /etc/trino-rollout/config
          name: config
          readOnly: true
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: trino-rollout
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: trino-rollout
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - configMap:
          name: trino-rollout
        name: config
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: trino-rollout-trino
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: trino-rollout
      namespace: trino
      path: /admission/eviction
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: request.name.matches('(-[0-9]+|(-[a-z0-9]+-|^.{58})[bcdfghjklmnpqrstvwxz2456789]{5})$')
    name: named-like-the-pod-of-a-set
  - expression: '!(request.namespace == ''trino'' && request.name.matches(''^trino-rollout-[bcdfghjklmnpqrstvwxz2456789]+-[bcdfghjklmnpqrstvwxz2456789]{5}$''))'
    name: not-the-daemon
  name: eviction.trino-rollout.trino.svc
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - trino
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods/eviction
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: trino-rollout
  namespace: trino
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: trino-rollout
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: 0-trino-rollout-trino
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: trino-rollout
      namespace: trino
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: has(object.metadata.labels) && ('statefulset.kubernetes.io/pod-name'
      in object.metadata.labels || 'pod-template-hash' in object.metadata.labels)
    name: pod-of-a-set
  name: voucher-pod.trino-rollout.trino.svc
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - trino
  objectSelector:
    matchExpressions:
    - key: app.kubernetes.io/name
      operator: NotIn
      values:
      - trino-rollout
  reinvocationPolicy: Never
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: trino-rollout
      namespace: trino
      path: /admission/pod
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: has(object.metadata.labels) && ('statefulset.kubernetes.io/pod-name'
      in object.metadata.labels || 'pod-template-hash' in object.metadata.labels)
    name: pod-of-a-set
  name: pod.trino-rollout.trino.svc
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - trino
  objectSelector:
    matchExpressions:
    - key: app.kubernetes.io/name
      operator: NotIn
      values:
      - trino-rollout
  reinvocationPolicy: Never
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: trino-rollout
  namespace: trino
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - delete
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - trino-rollout
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - trino-rollout-webhook
  resources:
  - secrets
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
  - delete
  - create
  - patch
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - list
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - list
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - patch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - apps
  resources:
  - replicasets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: trino-rollout
  namespace: trino
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: trino-rollout
subjects:
- kind: ServiceAccount
  name: trino-rollout
  namespace: trino
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: trino-rollout
  namespace: trino
spec:
  ports:
  - name: http
    port: 8001
    targetPort: http
  - name: webhook
    port: 443
    targetPort: webhook
  selector:
    app.kubernetes.io/name: trino-rollout
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: trino-rollout
  namespace: trino
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  labels:
    app.kubernetes.io/name: trino-rollout
  name: trino-rollout-trino
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: trino-rollout
      namespace: trino
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: request.name.matches('(-[0-9]+|(-[a-z0-9]+-|^.{58})[bcdfghjklmnpqrstvwxz2456789]{5})$')
    name: named-like-the-pod-of-a-set
  - expression: '!(request.namespace == ''trino'' && request.name.matches(''^trino-rollout-[bcdfghjklmnpqrstvwxz2456789]+-[bcdfghjklmnpqrstvwxz2456789]{5}$''))'
    name: not-the-daemon
  name: voucher-eviction.trino-rollout.trino.svc
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - trino
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods/eviction
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: trino-rollout
      namespace: trino
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '(has(object.spec.replicas) ? object.spec.replicas : 0) < (has(oldObject.spec.replicas)
      ? oldObject.spec.replicas : 0)'
    name: fewer-replicas
  name: voucher-scale.trino-rollout.trino.svc
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - trino
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - statefulsets
    - deployments
    - statefulsets/scale
    - deployments/scale
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: trino-rollout
      namespace: trino
      path: /admission/scale
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '(has(object.spec.replicas) ? object.spec.replicas : 0) < (has(oldObject.spec.replicas)
      ? oldObject.spec.replicas : 0)'
    name: fewer-replicas
  name: scale.trino-rollout.trino.svc
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - trino
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - statefulsets
    - deployments
    - statefulsets/scale
    - deployments/scale
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: trino-rollout
      namespace: trino
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: (has(object.metadata.labels) && 'rollout-group' in object.metadata.labels)
      || (oldObject != null && has(oldObject.metadata.labels) && 'rollout-group' in
      oldObject.metadata.labels)
    name: membership
  - expression: '!has(object.metadata.deletionTimestamp)'
    name: not-being-deleted
  name: voucher-statefulset.trino-rollout.trino.svc
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - trino
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - statefulsets
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: trino-rollout
      namespace: trino
      path: /admission/statefulset
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: (has(object.metadata.labels) && 'rollout-group' in object.metadata.labels)
      || (oldObject != null && has(oldObject.metadata.labels) && 'rollout-group' in
      oldObject.metadata.labels)
    name: membership
  - expression: '!has(object.metadata.deletionTimestamp)'
    name: not-being-deleted
  name: statefulset.trino-rollout.trino.svc
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - trino
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - statefulsets
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: trino-rollout
      namespace: trino
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: (has(object.metadata.labels) && 'rollout-group' in object.metadata.labels)
      || (oldObject != null && has(oldObject.metadata.labels) && 'rollout-group' in
      oldObject.metadata.labels)
    name: membership
  - expression: '!has(object.metadata.deletionTimestamp)'
    name: not-being-deleted
  name: voucher-deployment.trino-rollout.trino.svc
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - trino
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - deployments
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: trino-rollout
      namespace: trino
      path: /admission/deployment
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: (has(object.metadata.labels) && 'rollout-group' in object.metadata.labels)
      || (oldObject != null && has(oldObject.metadata.labels) && 'rollout-group' in
      oldObject.metadata.labels)
    name: membership
  - expression: '!has(object.metadata.deletionTimestamp)'
    name: not-being-deleted
  name: deployment.trino-rollout.trino.svc
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - trino
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - deployments
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
