# These are the parameters of the jsonnet library, which docs/install.md explains. The namespace is the release's.

# Required. A released chart names its own.
image: ""
imagePullSecrets: []
# The namespaces to watch: a list, or "*" for all. null is the release's own.
namespaces: null
# The configuration file, as an object.
config: {}

# Each grants the rights for a feature. null follows config; set them where the file is managed elsewhere.
adopt: null
configMaps: null
gateways: null
# Has no effect: an undo needs no rights of its own.
undo: null
# null is on, unless the webhooks are switched off.
deployments: null

volumes:
  resize: false
  releaseLocal: false
  staleClaims: false
# Lets other sites' daemons take the gateways' locks, and read the status of these groups.
peers:
  enabled: false
  groups: []
  subjects: []

webhooks:
  # null is on, except in a dry run.
  enabled: null
  eviction:
    enabled: true
    failurePolicy: Fail
  statefulSet:
    enabled: true
    failurePolicy: Fail
    adoptionFailurePolicy: Ignore
  deployment:
    failurePolicy: Fail
  # Guards the scale-down of both kinds.
  scale:
    enabled: true
  # With neither a Secret nor a cert-manager issuer, the daemon makes its own.
  certificate:
    secretName: null
    caBundle: null
    issuerRef: null
  # A Secret whose ca.crt signed the API server's client certificate.
  clientCASecret: null

replicas: 2
dryRun: false
logLevel: info
logFormat: logfmt
cpu: 50m
memoryMiB: 256
# Names of Secrets to mount, each at /etc/trino-rollout/secrets/NAME.
secrets: []
podLabels: {}
podAnnotations: {}
# Laid over the pod's spec: tolerations, nodeSelector, priorityClassName.
podSpec: {}
serviceMonitor:
  enabled: false
  labels: {}
networkPolicy:
  enabled: false
  apiServerCIDRs: []
  httpFrom: []
