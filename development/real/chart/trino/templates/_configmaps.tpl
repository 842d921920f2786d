{{- /* The ConfigMaps are named templates, since the pods carry a checksum of each. */}}
{{- define "catalog" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-trino-catalog
  labels: {{ include "labels" (list . "catalogs") }}
data:
  {{- range $name, $properties := .Values.catalogs }}
  {{- if $properties }}
  {{ $name }}.properties: {{ toJson $properties }}
  {{- end }}
  {{- end }}
{{- end }}

{{- define "shutdown-rules" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-trino-access-control-volume-worker
  labels: {{ include "labels" (list . "worker") }}
data:
  graceful-shutdown-rules.json: '{"system_information": [{"user": "admin", "allow": ["write"]}]}'
{{- end }}

{{- /* It takes a list: the chart's root and a role. */}}
{{- define "config" }}
{{- $root := first . }}
{{- $role := last . }}
{{- $own := get $root.Values $role }}
{{- $server := $root.Values.server }}
{{- $graceful := dig "gracefulShutdown" "enabled" false $own }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $root.Release.Name }}-trino-{{ $role }}
  labels: {{ include "labels" . }}
data:
  log.properties: io.trino={{ $server.log.trino.level }}
  node.properties: |
    node.environment=production
    plugin.dir=/usr/lib/trino/plugin
  jvm.config: |
    -Xmx{{ $own.jvm.maxHeapSize }}
    -XX:+{{ $own.jvm.gcMethod.type }}
    -Djdk.attach.allowAttachSelf=true
    {{- join "\n" $own.additionalJVMConfig | nindent 4 }}
  config.properties: |
    coordinator={{ eq $role "coordinator" }}
    http-server.http.port=8080
    query.max-memory-per-node={{ $own.config.query.maxMemoryPerNode }}
    {{- if eq $role "worker" }}
    discovery.uri=http://{{ $root.Release.Name }}-trino:8080
    {{- else }}
    discovery.uri=http://localhost:8080
    node-scheduler.include-coordinator={{ $own.config.nodeScheduler.includeCoordinator }}
    {{- with $server.config.authenticationType }}
    http-server.authentication.type={{ . }}
    {{- end }}
    {{- if $server.config.https.enabled }}
    http-server.https.enabled=true
    http-server.https.port={{ $server.config.https.port }}
    http-server.https.keystore.path={{ $server.config.https.keystore.path }}
    {{- end }}
    {{- end }}
    {{- if $graceful }}
    shutdown.grace-period={{ $own.gracefulShutdown.gracePeriodSeconds }}s
    {{- end }}
    {{- append $root.Values.additionalConfigProperties (get $server (print $role "ExtraConfig")) | join "\n" | nindent 4 }}
  {{- if $graceful }}
  access-control.properties: |
    access-control.name=file
    security.config-file=/etc/trino/access-control/graceful-shutdown-rules.json
  {{- end }}
  {{- range $name, $text := $own.additionalConfigFiles }}
  {{ $name }}: {{ toJson $text }}
  {{- end }}
{{- end }}
