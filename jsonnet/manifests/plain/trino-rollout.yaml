# Generated from jsonnet/trino-rollout by `make manifests`. Do not edit.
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
        env:
        - name: GOMEMLIMIT
          value: 230MiB
        image: trino-rollout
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
  - pods
  verbs:
  - get
  - list
  - watch
  - delete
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
  - configmaps
  verbs:
  - get
  - list
  - watch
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
