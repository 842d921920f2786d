# Values for which the chart and the jsonnet library must agree. A switch needs no case: each is tried by itself.
accepted:
  defaults: {}
  everything:
    namespaces: [other, "on", "123", other]
    config:
      adopt: [{selector: a=b, group: g}, {selector: c=d, group: g, kinds: [Deployment]}]
      defaults: {maxUnavailable: 25%, windows: [{start: "22:00", end: "04:00"}], trino: {port: 8080, gateway: {url: "https://Gateway.example.com:8443/x"}}}
      groups: {a: {trino: {gateway: {url: "http://[fd00::]:80"}}}, b: null, c: {trino: {probe: "SELECT '{{ x }}'\nFROM t"}}}
    peers: {enabled: true, groups: [prod, Big_Data.1], subjects: [{kind: User, name: "west: peer"}]}
    volumes: {resize: true, releaseLocal: true, staleClaims: true}
    webhooks:
      enabled: true
      eviction: {failurePolicy: Ignore}
      statefulSet: {failurePolicy: Ignore, adoptionFailurePolicy: Fail}
      clientCASecret: clients
    replicas: 3
    logLevel: debug
    logFormat: json
    cpu: 1
    memoryMiB: 1000000
    secrets: [trino.login, "007"]
    imagePullSecrets: [pull]
    podLabels: {team: data, empty: "", "on": "true"}
    podAnnotations: {prometheus.io/port: "8001", note: "a: b\n{{ c }}"}
    podSpec: {nodeSelector: {pool: system}, securityContext: {runAsNonRoot: true}}
    serviceMonitor: {enabled: true, labels: {release: prometheus}}
    networkPolicy: {enabled: true, apiServerCIDRs: [10.0.0.0/8], httpFrom: [{podSelector: {}}]}
  all namespaces: {namespaces: "*", adopt: true, webhooks: {enabled: true}, volumes: {resize: true}}
  only other namespaces: {namespaces: [a, b]}
  a dry run: {dryRun: true, namespaces: [a], deployments: true, gateways: ["http://lb"], volumes: {resize: true, releaseLocal: true}}
  rights withheld: {adopt: false, deployments: false, gateways: [], config: {adopt: [{kinds: [Deployment]}], defaults: {trino: {gateway: {url: "http://lb"}}}}}
  peers without a gateway: {peers: {enabled: true, groups: [prod]}, networkPolicy: {enabled: true}}
  watched ConfigMaps: {namespaces: [a], config: {groups: {g: {configMaps: watch}}}}
  kept ConfigMaps: {deployments: true, webhooks: {enabled: true}, config: {defaults: {configMaps: watch, clusters: {a: {configMaps: keep}}}}}
  only Deployments: {deployments: true, webhooks: {enabled: true, statefulSet: {enabled: false}, deployment: {failurePolicy: Ignore}}}
  no webhooks: {webhooks: {enabled: false}}
  a dry run alone: {dryRun: true}
  a dry run without webhooks: {dryRun: true, webhooks: {enabled: false}}
  adopted Deployments without webhooks: {webhooks: {enabled: false}, config: {adopt: [{kinds: [Deployment]}]}}
  switches left to their defaults: {webhooks: {enabled: null, scale: {enabled: null}}}
  ignored ConfigMaps: {namespaces: [a], config: {defaults: {configMaps: ignore}}}
  ConfigMaps of one group: {namespaces: [a], config: {defaults: {configMaps: ignore}, groups: {g: {configMaps: auto}}}}
  ConfigMaps withheld: {namespaces: [a], configMaps: ignore}
  ConfigMaps for a file elsewhere: {namespaces: [a], configMaps: auto, config: {defaults: {configMaps: ignore}}}
  cert-manager: {webhooks: {enabled: true, certificate: {issuerRef: {kind: Issuer, name: ca}}}}
  a certificate: {webhooks: {enabled: true, certificate: {secretName: tls, caBundle: "PEM\n"}}}
refused:
  a label that selects the pods: {podLabels: {app.kubernetes.io/name: other}}
  an annotation that is no text: {podAnnotations: {port: 8001}}
  a certificate and an open port: {networkPolicy: {enabled: true}, webhooks: {certificate: {issuerRef: {kind: Issuer, name: ca}}}}
  a misspelt switch: {webhook: {enabled: true}}
  a misspelt inner switch: {webhooks: {enabled: true, eviction: {enable: false}}}
  a wrong policy: {webhooks: {enabled: true, eviction: {failurePolicy: fail}}}
  a namespace outside a list: {namespaces: trino}
  a star in a list: {namespaces: ["*"]}
  a certificate without its CA: {webhooks: {enabled: true, certificate: {secretName: tls}}}
