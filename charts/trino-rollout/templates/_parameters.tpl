{{- /* The values and what follows from them, as JSON. Each template has a twin of its name in jsonnet/trino-rollout. */}}
{{- define "trino-rollout.parameters" }}
  {{- $p := deepCopy .Values }}
  {{- $_ := required "image is required: `make image` builds one" $p.image }}
  {{- $_ = set $p "namespace" .Release.Namespace }}
  {{- $_ = set $p "qualifiedName" (print "trino-rollout-" $p.namespace) }}
  {{- $_ = set $p "everywhere" (kindIs "string" $p.namespaces) }}
  {{- $_ = set $p "namespaces" (ternary list (default (list $p.namespace) $p.namespaces) $p.everywhere | uniq | sortAlpha) }}

  {{- $derived := dict "adopt" (not (empty $p.config.adopt)) "deployments" false "gateways" list }}
  {{- $_ = set $derived "undo" (contains `"onBadRelease":"undo"` (toJson $p.config)) }}
  {{- range $p.config.adopt }}
    {{- if and (kindIs "slice" .kinds) (has "Deployment" .kinds) }}{{ $_ = set $derived "deployments" true }}{{ end }}
  {{- end }}
  {{- range append (values (default dict $p.config.groups)) $p.config.defaults }}
    {{- with (((.).trino).gateway).url }}{{ $_ = set $derived "gateways" (append $derived.gateways .) }}{{ end }}
  {{- end }}
  {{- $file := toJson $p.config }}
  {{- $_ = set $derived "configMaps" (or (and (contains `"configMaps":"keep"` $file) "keep") (and (contains `"configMaps":"watch"` $file) "watch") "ignore") }}
  {{- range $key, $value := $derived }}
    {{- if kindIs "invalid" (index $p $key) }}{{ $_ = set $p $key $value }}{{ end }}
  {{- end }}

  {{- $_ = set $p "copiesConfigMaps" (and (eq $p.configMaps "keep") $p.deployments) }}
  {{- $scale := ($p.webhooks.scale).enabled }}
  {{- $_ = set $p "guardsScale" (and $p.webhooks.enabled (ternary $p.deployments $scale (kindIs "invalid" $scale))) }}

  {{- $locks := list }}
  {{- range $p.gateways }}
    {{- $name := print "trino-rollout-gateway-" (regexReplaceAll "[^a-z0-9]" (lower (urlParse .).hostname) "-") | trunc 253 }}
    {{- $locks = append $locks (regexReplaceAll "-+$" $name "") }}
  {{- end }}
  {{- $_ = set $p "locks" (uniq $locks | sortAlpha) }}

  {{- $certificate := $p.webhooks.certificate }}
  {{- $_ = set $p "certificateSecret" (or $certificate.secretName (and $certificate.issuerRef "trino-rollout-webhook-tls")) }}

  {{- if and $p.dryRun $p.webhooks.enabled }}
    {{- fail "a dry run changes nothing, and webhooks do: switch one of them off" }}
  {{- else if and $certificate.secretName (not (or $certificate.issuerRef $certificate.caBundle)) }}
    {{- fail "webhooks.certificate.secretName needs caBundle, or issuerRef for cert-manager" }}
  {{- else if and $p.networkPolicy.enabled $p.webhooks.enabled (not $p.networkPolicy.apiServerCIDRs) }}
    {{- fail "networkPolicy.apiServerCIDRs is required with webhooks, or the API server is locked out" }}
  {{- else if and $p.peers.enabled (not $p.peers.groups) }}
    {{- fail "peers.groups is required: the rollout groups whose status other sites may read" }}
  {{- end }}
  {{- toJson $p }}
{{- end }}

{{- define "trino-rollout.labels" }}{app.kubernetes.io/name: trino-rollout}{{ end }}

{{- /* Names do not follow the release's: the subcommands and other sites find the daemon by them. */}}
{{- define "trino-rollout.metadata" -}}
{name: trino-rollout, namespace: {{ quote .namespace }}, labels: {{ include "trino-rollout.labels" . }}}
{{- end }}
