{{- range $role := list "coordinator" "worker" }}
{{- $own := get $.Values $role }}
{{- $name := printf "%s-trino-%s" $.Release.Name $role }}
{{- $labels := include "labels" (list $ $role) }}
{{- $graceful := dig "gracefulShutdown" "enabled" false $own }}
{{- $config := include "config" (list $ $role) }}
{{- $checksums := dict (printf "checksum/%s-config" $role) (sha256sum $config) "checksum/catalog-config" (include "catalog" $ | sha256sum) }}
{{- if eq $role "coordinator" }}
---
{{- include "catalog" $ }}
{{- end }}
{{- if $graceful }}
{{- $_ := set $checksums "checksum/access-control-config" (include "shutdown-rules" $ | sha256sum) }}
---
{{- include "shutdown-rules" $ }}
{{- end }}
---
{{- $config }}
---
apiVersion: apps/v1
kind: {{ $.Values.kind }}
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  revisionHistoryLimit: {{ $own.deployment.revisionHistoryLimit }}
  {{- if eq $role "coordinator" }}
  replicas: 1
  {{- else if (not $.Values.server.autoscaling.enabled) }}
  replicas: {{ $.Values.server.workers }}
  {{- end }}
  {{- if eq $.Values.kind "StatefulSet" }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  updateStrategy: {type: {{ hasKey ($labels | fromJson) "rollout-group" | ternary "OnDelete" "RollingUpdate" }}}
  {{- end }}
  selector:
    matchLabels: {{ include "selector" (list $ $role) }}
  template:
    metadata:
      labels: {{ $labels }}
      annotations: {{ merge $checksums $own.annotations | toJson }}
    spec:
      terminationGracePeriodSeconds: {{ $own.terminationGracePeriodSeconds }}
      securityContext: {runAsUser: 1000, runAsGroup: 1000}
      volumes:
        - {name: config-volume, configMap: {name: {{ $name }}}}
        - {name: catalog-volume, configMap: {name: {{ $.Release.Name }}-trino-catalog}}
        {{- if $graceful }}
        - {name: access-control-volume, configMap: {name: {{ $.Release.Name }}-trino-access-control-volume-worker}}
        {{- end }}
        {{- range $.Values.secretMounts }}
        - {name: {{ .name }}, secret: {secretName: {{ .secretName }}}}
        {{- end }}
      containers:
        - name: trino-{{ $role }}
          image: {{ $.Values.image.repository }}:{{ $.Values.image.tag }}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          ports:
            - {name: http, containerPort: 8080}
            {{- if $.Values.server.config.https.enabled }}
            - {name: https, containerPort: {{ $.Values.server.config.https.port }}}
            {{- end }}
          volumeMounts:
            - {name: config-volume, mountPath: /etc/trino}
            - {name: catalog-volume, mountPath: /etc/trino/catalog}
            {{- if $graceful }}
            - {name: access-control-volume, mountPath: /etc/trino/access-control}
            {{- end }}
            {{- range $.Values.secretMounts }}
            - {name: {{ .name }}, mountPath: {{ .path }}}
            {{- end }}
          {{- $started := dict "exec" (dict "command" (list "/usr/lib/trino/bin/health-check")) }}
          {{- $answers := dict "httpGet" (dict "path" "/v1/info" "port" "http") }}
          {{- $usual := dict "periodSeconds" 10 "timeoutSeconds" 5 "failureThreshold" 6 }}
          startupProbe: {{ merge (dict) $own.startupProbe $started (dict "periodSeconds" 2 "failureThreshold" 60) $usual | toJson }}
          readinessProbe: {{ merge (dict) $own.readinessProbe $started $usual | toJson }}
          livenessProbe: {{ merge (dict) $own.livenessProbe $answers $usual | toJson }}
          {{- if $graceful }}
          lifecycle:
            preStop:
              exec:
                command:
                  - /bin/sh
                  - -c
                  # Like the official hook, it ends only by being killed when Java exits.
                  - |
                    curl -sS localhost:8080/v1/info/state -X PUT -H 'X-Trino-User: admin' -H 'Content-Type: application/json' --data '"SHUTTING_DOWN"'
                    tail -f /dev/null --pid=1
          {{- else if $own.lifecycle }}
          lifecycle: {{ toJson $own.lifecycle }}
          {{- end }}
{{- end }}
