{{- /* The daemon's rights, a line each. They are granted only where the feature that needs them is on. */}}
{{- define "trino-rollout.rules.own" }}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update], resourceNames: {{ prepend .locks "trino-rollout" | toJson }}}
{{- if and .webhooks.enabled (not .certificateSecret) }}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], verbs: [get, update], resourceNames: [trino-rollout-webhook]}
{{- end }}
{{- end }}

{{- define "trino-rollout.rules.watched" }}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete{{ if .webhooks.enabled }}, create, patch{{ end }}]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, patch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [get, list, watch, create, patch, delete]}
{{- if .webhooks.enabled }}
- {apiGroups: [""], resources: [services], verbs: [list]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list]}
{{- end }}
{{- if .deployments }}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, patch]}
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, patch]}
- {apiGroups: [apps], resources: [replicasets], verbs: [get, list, watch, create, patch, delete]}
{{- end }}
{{- if ne .configMaps "ignore" }}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch{{ if .copiesConfigMaps }}, create, patch, delete{{ end }}]}
{{- end }}
{{- if .volumes.resize }}
- {apiGroups: [apps], resources: [statefulsets], verbs: [create, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, patch]}
{{- end }}
{{- if or .volumes.releaseLocal .volumes.staleClaims }}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, delete]}
{{- end }}
{{- end }}

{{- define "trino-rollout.rules.cluster" }}
{{- if and .webhooks.enabled (not .certificateSecret) }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  verbs: [get, update]
  resourceNames: [{{ .qualifiedName }}]
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [get, update], resourceNames: [{{ .firstName }}]}
{{- end }}
{{- if .webhooks.enabled }}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [get], resourceNames: [{{ .qualifiedName }}]}
{{- end }}
{{- if .volumes.resize }}
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get]}
{{- end }}
{{- if .volumes.releaseLocal }}
- {apiGroups: [""], resources: [persistentvolumes], verbs: [get]}
- {apiGroups: [""], resources: [nodes], verbs: [get, list]}
{{- end }}
{{- end }}

{{- /* A Role and its binding, or without a namespace a ClusterRole. A dry run gets no right to write. */}}
{{- define "trino-rollout.grant" }}
  {{- $rules := list }}
  {{- range fromYamlArray .rules }}
    {{- if $.p.dryRun }}{{ $_ := set . "verbs" (without .verbs "create" "update" "patch" "delete") }}{{ end }}
    {{- if .verbs }}{{ $rules = append $rules . }}{{ end }}
  {{- end }}
  {{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
  {{- $metadata := pick . "name" "namespace" | merge (dict "labels" (include "trino-rollout.labels" . | fromYaml)) }}
  {{- if $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules:
  {{- range uniq $rules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: trino-rollout, namespace: {{ quote .p.namespace }}}
  {{- end }}
{{- end }}

{{- $p := include "trino-rollout.parameters" . | mustFromJson }}
{{- $own := include "trino-rollout.rules.own" $p }}
{{- $watched := include "trino-rollout.rules.watched" $p }}
{{- $cluster := include "trino-rollout.rules.cluster" $p }}
{{- if $p.everywhere }}{{ $cluster = print $watched $cluster }}{{ end }}
{{- if has $p.namespace $p.namespaces }}{{ $own = print $own $watched }}{{ end -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{ include "trino-rollout.metadata" $p }}
{{- include "trino-rollout.grant" (dict "p" $p "name" "trino-rollout" "namespace" $p.namespace "rules" $own) }}
{{- include "trino-rollout.grant" (dict "p" $p "name" $p.qualifiedName "rules" $cluster) }}
{{- range without $p.namespaces $p.namespace }}
{{- include "trino-rollout.grant" (dict "p" $p "name" $p.qualifiedName "namespace" . "rules" $watched) }}
{{- end }}
