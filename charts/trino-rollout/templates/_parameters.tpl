{{- /* The values and what follows from them, as JSON. Each template has a twin of its name in jsonnet/trino-rollout. */}}
{{- define "trino-rollout.parameters" }}
  {{- $p := deepCopy .Values }}
  {{- $_ := required "image is required: `make image` builds one" $p.image }}
  {{- $_ = set $p "namespace" .Release.Namespace }}
  {{- $_ = set $p "qualifiedName" (print "trino-rollout-" $p.namespace) }}
  {{- $_ = set $p "firstName" (print "0-" $p.qualifiedName) }}
  {{- $_ = set $p "everywhere" (kindIs "string" $p.namespaces) }}
  {{- $_ = set $p "namespaces" (ternary list (default (list $p.namespace) $p.namespaces) $p.everywhere | uniq | sortAlpha) }}

  {{- $switchedOff := eq (toJson $p.webhooks.enabled) "false" }}
  {{- $_ = set $p.webhooks "enabled" (or $p.webhooks.enabled (not (or $switchedOff $p.dryRun))) }}

  {{- $derived := dict "adopt" (not (empty $p.config.adopt)) "deployments" (not $switchedOff) "configMaps" "ignore" "gateways" list }}
  {{- range $p.config.adopt }}
    {{- if and (kindIs "slice" .kinds) (has "Deployment" .kinds) }}{{ $_ = set $derived "deployments" true }}{{ end }}
  {{- end }}
  {{- range append (values (default dict $p.config.groups)) $p.config.defaults }}
    {{- with (.).trino }}{{ with .gateway }}{{ with .url }}{{ $_ = set $derived "gateways" (append $derived.gateways .) }}{{ end }}{{ end }}{{ end }}
  {{- end }}
  {{- $file := toJson $p.config }}
  {{- range list "ignore" "watch" "auto" "keep" }}
    {{- if or (contains (printf `"configMaps":%q` .) $file) (and (eq . "auto") (not ($p.config.defaults).configMaps)) }}{{ $_ = set $derived "configMaps" . }}{{ end }}
  {{- end }}
  {{- $_ = set $p "autoConfigMaps" (ternary $p.configMaps "auto" (has $p.configMaps (list "ignore" "watch"))) }}
  {{- range $key, $value := $derived }}
    {{- if kindIs "invalid" (index $p $key) }}{{ $_ = set $p $key $value }}{{ end }}
  {{- end }}

  {{- $_ = set $p "copiesConfigMaps" (and (has $p.configMaps (list "auto" "keep")) $p.webhooks.enabled) }}
  {{- $_ = set $p "guardsScale" (and $p.webhooks.enabled (ne (toJson ($p.webhooks.scale).enabled) "false")) }}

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
  {{- else if and $p.networkPolicy.enabled $p.webhooks.enabled $p.certificateSecret (not (or $p.networkPolicy.apiServerCIDRs $p.webhooks.clientCASecret)) }}
    {{- fail "networkPolicy.apiServerCIDRs is required with webhooks.certificate, or anybody could call the webhooks" }}
  {{- else if hasKey (default dict $p.podLabels) "app.kubernetes.io/name" }}
    {{- fail "podLabels cannot change app.kubernetes.io/name, which selects the pods" }}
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
