# The official chart lacks this one. With StatefulSet, the pods wait for the daemon if the sets have a rollout-group.
kind: Deployment

image: {repository: trino, tag: old}
commonLabels: {}
catalogs:
  tpch: connector.name=tpch
additionalConfigProperties: []
secretMounts: []
server:
  workers: 2
  autoscaling: {enabled: false}
  log: {trino: {level: INFO}}
  config:
    authenticationType: ""
    https: {enabled: false, port: 8443, keystore: {path: ""}}
  coordinatorExtraConfig: ""
  workerExtraConfig: ""
coordinator:
  annotations: {}
  deployment: {revisionHistoryLimit: 10}
  jvm: {maxHeapSize: 8G, gcMethod: {type: UseG1GC}}
  config:
    query: {maxMemoryPerNode: 1GB}
    nodeScheduler: {includeCoordinator: false}
  additionalJVMConfig: []
  additionalConfigFiles: {}
  startupProbe: {}
  readinessProbe: {}
  livenessProbe: {}
  lifecycle: {}
  terminationGracePeriodSeconds: 30
worker:
  annotations: {}
  deployment: {revisionHistoryLimit: 10}
  jvm: {maxHeapSize: 8G, gcMethod: {type: UseG1GC}}
  config:
    query: {maxMemoryPerNode: 1GB}
  additionalJVMConfig: []
  additionalConfigFiles: {}
  startupProbe: {}
  readinessProbe: {}
  livenessProbe: {}
  lifecycle: {}
  gracefulShutdown: {enabled: false, gracePeriodSeconds: 120}
  terminationGracePeriodSeconds: 30
