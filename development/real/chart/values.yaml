commonLabels:
  rollout-group: trino
worker:
  gracefulShutdown:
    enabled: true
    gracePeriodSeconds: 120
  terminationGracePeriodSeconds: 3600
