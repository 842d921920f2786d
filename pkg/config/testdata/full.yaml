# Every key, each away from its default.
settle: 1s
syncSkew: 1m
repairAfter: 3m
clusterDomain: k8s.example
defaults:
  maxUnavailable: 25%
  tolerateUnavailable: 2
  minAvailableClusters: 3
  progressDeadline: 20m
  maxStalledClusters: 0
  budgets: ignore
  evictions:
    workers: set
    maxWait: 1h
  paused: true
  soak: 4m
  windows:
    - {days: [Mon, tuesday], start: "22:00", end: "04:30", timeZone: Europe/Berlin}
  configMaps: keep
  stages:
    - {clusters: [dev, "test-*"], soak: 1h, approve: manual}
  after: [staging]
  clusters: {}
  trino:
    scheme: https
    port: 8443
    user: robot
    passwordFile: /secrets/password
    caFile: /secrets/ca.crt
    certFile: /secrets/tls.crt
    keyFile: /secrets/tls.key
    ignoreQueries:
      - {user: gateway, source: monitor}
    serverName: trino.example.com
    idleFor: 5s
    idleTimeout: 2h
    onIdleTimeout: proceed
    minWorkers: 4
    probe: SELECT count(*) FROM tpch.tiny.nation
    drainedMaxUnavailable: 100%
    rehearse: {queries: 7, asOwner: true}
    canary: {maxSlowdown: 2.5}
    hook: {urlFile: /secrets/hook, timeout: 1m}
    standby: {workers: 50%}
    gateway:
      kind: trino-lb
      url: https://lb:8443/
      user: admin
      tokenFile: /secrets/token
      caFile: /secrets/lb.crt
      leaveLast: true
adopt:
  - selector: app.kubernetes.io/name=trino
    group: trino
    annotations:
      rollout-max-unavailable: 2
notify: [{format: slack, urlFile: /secrets/url, events: [stalled]}]
lockSite: west
sites:
  west: {kubeconfigFile: /sites/west, namespace: trino}
  next-door: {namespace: etl}
requestKeys:
  - example.com/restart=now
volumes:
  releaseAfter: 6m
  maintenanceTaints: [example.com/maintenance]
groups: {}
