image: {repository: trino, tag: old}
commonLabels: {}
server:
  workers: 2
  autoscaling: {enabled: false}
  log: {trino: {level: INFO}}
coordinator:
  annotations: {}
  deployment: {revisionHistoryLimit: 10}
worker:
  annotations: {}
  deployment: {revisionHistoryLimit: 10}
  gracefulShutdown: {enabled: false}
  terminationGracePeriodSeconds: 30
