// A monitoring mixin: prometheusAlerts and grafanaDashboards. Override _config to fit your Prometheus.
(import 'alerts.libsonnet') + (import 'dashboard.libsonnet') + {
  _config+:: {
    trinoRollout+: {
      // Picks the daemon's series.
      selector: 'job="trino-rollout"',
      // The labels that tell replicas apart. Alerts drop them, so that a change of leader resets none.
      replicaLabels: 'instance, pod',
      runbookURL: 'https://github.com/trino-rollout/trino-rollout/blob/main/docs/runbook.md',

      // A stall has lasted progressDeadline already.
      stalledFor: '1m',
      badReleaseFor: '1m',
      // Longer than a new release may fail its probe before it is refused.
      clusterFailingFor: '3m',
      // Longer than idleTimeout and a cluster's restart together.
      outOfGatewayFor: '1h',
      drainBlockedSeconds: 1800,
      drainBlockedFor: '1m',
      configRejectedFor: '5m',
      backendLeftOffFor: '5m',
      siteUnknownFor: '5m',
      ledgerUnreadableFor: '1m',
      daemonDownFor: '5m',
      passesFailingSeconds: 300,
      passesFailingFor: '5m',
      certificateSeconds: 14 * 86400,
      certificateFor: '15m',
    },
  },
}
