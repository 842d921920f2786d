{{- range $role := list "coordinator" "worker" }}
{{- $own := get $.Values $role }}
{{- $name := printf "%s-trino-%s" $.Release.Name $role }}
{{- $selector := dict "app.kubernetes.io/name" "trino" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/component" $role }}
{{- $labels := merge (dict) $selector $.Values.commonLabels }}
{{- $log := printf "io.trino=%s" $.Values.server.log.trino.level }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
data:
  log.properties: {{ quote $log }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  revisionHistoryLimit: {{ $own.deployment.revisionHistoryLimit }}
  {{- if eq $role "coordinator" }}
  replicas: 1
  {{- else if (not $.Values.server.autoscaling.enabled) }}
  replicas: {{ $.Values.server.workers }}
  {{- end }}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations: {{ merge (dict (printf "checksum/%s-config" $role) (sha256sum $log)) $own.annotations | toJson }}
    spec:
      terminationGracePeriodSeconds: {{ $own.terminationGracePeriodSeconds | default 30 }}
      volumes:
        - {name: config-volume, configMap: {name: {{ $name }}}}
      containers:
        - name: trino-{{ $role }}
          image: {{ $.Values.image.repository }}:{{ $.Values.image.tag }}
          ports: [{name: http, containerPort: 8080}]
          volumeMounts: [{name: config-volume, mountPath: /etc/trino}]
          {{- if dig "gracefulShutdown" "enabled" false $own }}
          lifecycle: {preStop: {exec: {command: [graceful-shutdown]}}}
          {{- end }}
{{- end }}
