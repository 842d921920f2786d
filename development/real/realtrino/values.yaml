# Small nodes for a small machine. The official chart takes these too.
image: {repository: localhost/trino}
catalogs:
  tpcds: null
  tpch: |
    connector.name=tpch
    tpch.splits-per-node=2
additionalConfigProperties:
  - http-server.log.enabled=false
  - internal-communication.shared-secret=development
  # Small buffers keep a query running on its workers for as long as its client dawdles.
  - sink.max-buffer-size=1MB
  - exchange.max-buffer-size=1MB
server:
  # The gateway sends X-Forwarded headers.
  coordinatorExtraConfig: http-server.process-forwarded=true
coordinator: &node
  # tpch alone keeps 300 MB of text on the heap.
  jvm: {maxHeapSize: 768M, gcMethod: {type: UseSerialGC}}
  config: {query: {maxMemoryPerNode: 200MB}}
  # A busy machine must not pass for a sick node.
  startupProbe: {initialDelaySeconds: 5, timeoutSeconds: 30, failureThreshold: 300}
  readinessProbe: {initialDelaySeconds: 1, timeoutSeconds: 30}
  livenessProbe: {timeoutSeconds: 30}
worker:
  <<: *node
  terminationGracePeriodSeconds: 180
