{{- /* Both take a list: the chart's root and a component. */}}
{{- define "selector" }}
{{- dict "app.kubernetes.io/name" "trino" "app.kubernetes.io/instance" (first .).Release.Name "app.kubernetes.io/component" (last .) | toJson }}
{{- end }}

{{- define "labels" }}
{{- merge (include "selector" . | fromJson) ((first .).Values.commonLabels | default dict) | toJson }}
{{- end }}
