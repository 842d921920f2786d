{{- /* What the daemons of other sites may do here: take the gateways' locks, and read the status. */}}
{{- $p := include "trino-rollout.parameters" . | mustFromJson }}
{{- if $p.peers.enabled }}
{{- $metadata := printf "{name: trino-rollout-peer, namespace: %q, labels: %s}" $p.namespace (include "trino-rollout.labels" .) -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{ $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ $metadata }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
    resourceNames:
      - trino-rollout-status
      {{- /* As the daemon names a group's ConfigMap, whose name cannot have capitals or underscores. */}}
      {{- range $p.peers.groups }}
      {{- if regexMatch "[A-Z_]" . }}
      - {{ printf "trino-rollout-status-%s-%s" (regexReplaceAll "[_.]" (lower .) "-") (sha256sum . | trunc 8) | quote }}
      {{- else }}
      - {{ print "trino-rollout-status-" . | quote }}
      {{- end }}
      {{- end }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get], resourceNames: [trino-rollout]}
  {{- with $p.locks }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update], resourceNames: {{ toJson . }}}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trino-rollout-peer}
subjects:
  - {kind: ServiceAccount, name: trino-rollout-peer, namespace: {{ quote $p.namespace }}}
  {{- range $p.peers.subjects }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
