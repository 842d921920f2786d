{{- /* The Deployment and what surrounds it. */}}
{{- define "trino-rollout.pod" }}
{{- $webhooks := .webhooks.enabled }}
{{- $mounts := list (dict "name" "config" "path" "config" "source" (dict "configMap" (dict "name" "trino-rollout"))) }}
{{- range $i, $name := .secrets }}
  {{- $mounts = append $mounts (dict "name" (print "secret-" $i) "path" (print "secrets/" $name) "secret" $name) }}
{{- end }}
{{- with and $webhooks .certificateSecret }}{{ $mounts = append $mounts (dict "name" "certificate" "path" "certificate" "secret" .) }}{{ end }}
{{- with and $webhooks .webhooks.clientCASecret }}{{ $mounts = append $mounts (dict "name" "client-ca" "path" "client-ca" "secret" .) }}{{ end }}
serviceAccountName: trino-rollout
containers:
  - name: trino-rollout
    image: {{ quote .image }}
    args:
      - -config.file=/etc/trino-rollout/config/config.yaml
      - -log.level={{ .logLevel }}
      - -log.format={{ .logFormat }}
      {{- if ne (join "," .namespaces) .namespace }}
      - -kubernetes.namespace={{ ternary "*" (join "," .namespaces) .everywhere }}
      {{- end }}
      {{- if .deployments }}
      - -kubernetes.deployments
      {{- end }}
      {{- if ne .autoConfigMaps "auto" }}
      - -kubernetes.configmaps={{ .autoConfigMaps }}
      {{- end }}
      {{- if .dryRun }}
      - -dry-run
      {{- end }}
      {{- if $webhooks }}
      - -webhook.listen-address=:8443
      {{- end }}
      {{- if and $webhooks .certificateSecret }}
      - -webhook.cert-file=/etc/trino-rollout/certificate/tls.crt
      - -webhook.key-file=/etc/trino-rollout/certificate/tls.key
      {{- end }}
      {{- if and $webhooks .webhooks.clientCASecret }}
      - -webhook.client-ca-file=/etc/trino-rollout/client-ca/ca.crt
      {{- end }}
    env:
      - {name: GOMEMLIMIT, value: {{ div (mul .memoryMiB 9) 10 }}MiB}
    resources:
      requests: {cpu: {{ toJson .cpu }}, memory: {{ int .memoryMiB }}Mi}
      limits: {memory: {{ int .memoryMiB }}Mi}
    ports:
      - {name: http, containerPort: 8001}
      {{- if $webhooks }}
      - {name: webhook, containerPort: 8443}
    lifecycle: {preStop: {sleep: {seconds: 5}}}
      {{- end }}
    readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 5, timeoutSeconds: 3}
    livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 3, failureThreshold: 6}
    securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
    volumeMounts:
      {{- range $mounts }}
      - {name: {{ .name }}, mountPath: {{ print "/etc/trino-rollout/" .path | quote }}, readOnly: true}
      {{- end }}
volumes:
  {{- range $mounts }}
  - {{ default (dict "secret" (dict "secretName" .secret)) .source | merge (pick . "name") | toJson }}
  {{- end }}
{{- with .imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector: {matchLabels: {{ include "trino-rollout.labels" . }}}
{{- end }}

{{- $p := include "trino-rollout.parameters" . | mustFromJson }}
{{- $metadata := include "trino-rollout.metadata" $p }}
{{- $labels := include "trino-rollout.labels" . }}
{{- $pod := include "trino-rollout.pod" $p | fromYaml }}
{{- range $key, $value := $p.podSpec }}{{ $_ := set $pod $key $value }}{{ end -}}
apiVersion: v1
kind: ConfigMap
metadata: {{ $metadata }}
data:
  config.yaml: |
    {{- toYaml $p.config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ $metadata }}
spec:
  replicas: {{ int $p.replicas }}
  selector: {matchLabels: {{ $labels }}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  template:
    metadata:
      labels: {{ merge (fromYaml $labels) (default dict $p.podLabels) | toJson }}
      {{- with $p.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- toYaml $pod | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata: {{ $metadata }}
spec:
  selector: {{ $labels }}
  ports:
    - {name: http, port: 8001, targetPort: http}
    {{- if $p.webhooks.enabled }}
    - {name: webhook, port: 443, targetPort: webhook}
    {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ $metadata }}
spec:
  selector: {matchLabels: {{ $labels }}}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
{{- if $p.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ mergeOverwrite (fromYaml $metadata) (dict "labels" $p.serviceMonitor.labels) | toJson }}
spec:
  selector: {matchLabels: {{ $labels }}}
  endpoints: [{port: http}]
{{- end }}
{{- if $p.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ $metadata }}
spec:
  podSelector: {matchLabels: {{ $labels }}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8001}]
      {{- with $p.networkPolicy.httpFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- if $p.webhooks.enabled }}
    - ports: [{port: 8443}]
      {{- with $p.networkPolicy.apiServerCIDRs }}
      from:
        {{- range . }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
      {{- end }}
    {{- end }}
{{- end }}
