{{- /* The webhook configurations, and cert-manager's Certificate. The jsonnet twin gives the reason for each condition. */}}
{{- /* What all webhooks have. It takes the parameters, a name, the end of a path and a failurePolicy. */}}
{{- define "trino-rollout.webhook" }}
  {{- $p := first . }}
  - name: {{ index . 1 }}.trino-rollout.{{ $p.namespace }}.svc
    admissionReviewVersions: [v1]
    failurePolicy: {{ index . 3 }}
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: trino-rollout, namespace: {{ quote $p.namespace }}, port: 443, path: /admission/{{ index . 2 }}}
      {{- with $p.webhooks.certificate.caBundle }}
      caBundle: {{ b64enc . }}
      {{- end }}
    namespaceSelector:
      matchExpressions:
        {{- if $p.everywhere }}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
        {{- else }}
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson $p.namespaces }}}
        {{- end }}
{{- end }}

{{- /* The webhook for one kind's sets in a group, and the one that adopts those outside. */}}
{{- define "trino-rollout.setWebhooks" }}
  {{- $labelled := "has(%[1]s.metadata.labels) && 'rollout-group' in %[1]s.metadata.labels" }}
  {{- $inGroup := printf "(%s) || (oldObject != null && %s)" (printf $labelled "object") (printf $labelled "oldObject") }}
  {{- $webhooks := list (list .kind .failurePolicy $inGroup) }}
  {{- if .p.adopt }}
    {{- $webhooks = append $webhooks (list .adoption .p.webhooks.statefulSet.adoptionFailurePolicy (printf "!(%s)" $inGroup)) }}
  {{- end }}
  {{- range $webhooks }}
  {{- include "trino-rollout.webhook" (list $.p (first .) $.kind (index . 1)) }}
    {{- if eq $.kind "deployment" }}
    reinvocationPolicy: IfNeeded
    {{- end }}
    rules: [{apiGroups: [apps], apiVersions: [v1], resources: [{{ $.kind }}s], operations: [{{ $.operations }}], scope: Namespaced}]
    matchConditions:
      - {name: membership, expression: {{ last . | quote }}}
      - {name: not-being-deleted, expression: "!has(object.metadata.deletionTimestamp)"}
  {{- end }}
{{- end }}

{{- define "trino-rollout.validating" }}
  {{- $generated := "[bcdfghjklmnpqrstvwxz2456789]" }}
  {{- if .webhooks.eviction.enabled }}
  {{- include "trino-rollout.webhook" (list . "eviction" "eviction" .webhooks.eviction.failurePolicy) }}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced}]
    matchConditions:
      {{- if .deployments }}
      - name: named-like-the-pod-of-a-set
        expression: "request.name.matches('(-[0-9]+|(-[a-z0-9]+-|^.{58}){{ $generated }}{5})$')"
      {{- else }}
      - name: named-like-a-statefulset-pod
        expression: "request.name.matches('-[0-9]+$')"
      {{- end }}
      - name: not-the-daemon
        expression: "!(request.namespace == '{{ .namespace }}' && request.name.matches('^trino-rollout-{{ $generated }}+-{{ $generated }}{5}$'))"
  {{- end }}
{{- end }}

{{- define "trino-rollout.guards" }}
  {{- $w := .webhooks }}
  {{- if .guardsScale }}
  {{- $resources := ternary "statefulsets, deployments, statefulsets/scale, deployments/scale" "statefulsets, statefulsets/scale" .deployments }}
  {{- include "trino-rollout.webhook" (list . "scale" "scale" "Ignore") }}
    rules: [{apiGroups: [apps], apiVersions: [v1], resources: [{{ $resources }}], operations: [UPDATE], scope: Namespaced}]
    matchConditions:
      - name: fewer-replicas
        expression: "(has(object.spec.replicas) ? object.spec.replicas : 0) < (has(oldObject.spec.replicas) ? oldObject.spec.replicas : 0)"
  {{- end }}
  {{- if $w.statefulSet.enabled }}
  {{- include "trino-rollout.setWebhooks" (dict "p" . "kind" "statefulset" "adoption" "adoption" "operations" "CREATE, UPDATE" "failurePolicy" $w.statefulSet.failurePolicy) }}
  {{- end }}
  {{- if .deployments }}
  {{- include "trino-rollout.setWebhooks" (dict "p" . "kind" "deployment" "adoption" "deployment-adoption" "operations" "UPDATE" "failurePolicy" $w.deployment.failurePolicy) }}
  {{- end }}
{{- end }}

{{- define "trino-rollout.pins" }}
  {{- include "trino-rollout.webhook" (list . "pod" "pod" "Ignore") }}
    reinvocationPolicy: Never
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}]
    objectSelector:
      matchExpressions:
        - {key: app.kubernetes.io/name, operator: NotIn, values: [trino-rollout]}
    matchConditions:
      - name: pod-of-a-set
        expression: "has(object.metadata.labels) && ('statefulset.kubernetes.io/pod-name' in object.metadata.labels{{ if .deployments }} || 'pod-template-hash' in object.metadata.labels{{ end }})"
{{- end }}

{{- $p := include "trino-rollout.parameters" . | mustFromJson }}
{{- $w := $p.webhooks }}
{{- $validating := include "trino-rollout.validating" $p | fromYamlArray }}
{{- $configurations := list (list "Validating" $p.qualifiedName $validating) }}
{{- $guards := concat $validating (include "trino-rollout.guards" $p | fromYamlArray) }}
{{- range $name, $webhooks := dict $p.qualifiedName $guards $p.firstName (include "trino-rollout.pins" $p | fromYamlArray) }}
  {{- $mutating := list }}
  {{- range $webhooks }}
    {{- if not $p.certificateSecret }}
      {{- $voucher := mergeOverwrite (deepCopy .) (dict "name" (print "voucher-" .name) "failurePolicy" "Ignore" "timeoutSeconds" 5) }}
      {{- $_ := unset $voucher.clientConfig.service "path" }}
      {{- $mutating = append $mutating $voucher }}
    {{- end }}
    {{- if not (has . $validating) }}{{ $mutating = append $mutating . }}{{ end }}
  {{- end }}
  {{- $configurations = append $configurations (list "Mutating" $name $mutating) }}
{{- end }}
{{- range $configurations }}
{{- if and $w.enabled (last .) }}
---
kind: {{ first . }}WebhookConfiguration
apiVersion: admissionregistration.k8s.io/v1
metadata:
  name: {{ index . 1 }}
  labels: {{ include "trino-rollout.labels" $p }}
  {{- if $w.certificate.issuerRef }}
  annotations: {cert-manager.io/inject-ca-from: {{ $p.namespace }}/trino-rollout}
  {{- end }}
webhooks:
  {{- toYaml (last .) | nindent 2 }}
{{- end }}
{{- end }}

{{- if and $w.enabled $w.certificate.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{ include "trino-rollout.metadata" $p }}
spec:
  secretName: {{ quote $p.certificateSecret }}
  dnsNames: [trino-rollout.{{ $p.namespace }}.svc]
  issuerRef: {{ toJson $w.certificate.issuerRef }}
{{- end }}
