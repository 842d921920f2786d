{
  local config = $._config.trinoRollout,
  local alert(name, severity, wait, expr, summary, description) = {
    alert: 'TrinoRollout' + name,
    expr: expr % config,
    'for': wait,
    labels: { severity: severity },
    annotations: {
      summary: summary,
      description: description,
      runbook_url: config.runbookURL + '#trinorollout' + std.asciiLower(name),
    },
  },
  local cluster = 'Cluster {{ $labels.trino_namespace }}/{{ $labels.trino_cluster }} of group {{ $labels.group }}',

  prometheusAlerts+:: {
    groups+: [{
      name: 'trino-rollout',
      rules: [
        alert(
          'ClusterStalled',
          'warning',
          config.stalledFor,
          'max without (%(replicaLabels)s) (trino_rollout_cluster_stalled{%(selector)s}) == 1',
          'A Trino cluster has stalled.',
          cluster + ' has made no progress within its deadline. `trino-rollout status` names the pod or step; mend it or revert.',
        ),
        alert(
          'BadRelease',
          'warning',
          config.badReleaseFor,
          'max without (%(replicaLabels)s) (trino_rollout_cluster_bad_release{%(selector)s}) == 1',
          'A release of a Trino cluster is bad.',
          cluster + ' has a release that was refused by: {{ $labels.check }}. `trino-rollout status` says why; sync a fix or a revert, or run `undo` or `promote`.',
        ),
        alert(
          'ClusterFailing',
          'critical',
          config.clusterFailingFor,
          'max without (%(replicaLabels)s) (trino_rollout_cluster_waiting{code=~"probe-failed|catalog-lost", %(selector)s}) == 1',
          'A Trino cluster fails its probe, or has lost a catalog.',
          cluster + ' has the code {{ $labels.code }}, and the daemon restarts nothing for that. `trino-rollout status` gives the error or the catalog.',
        ),
        alert(
          'ClusterOutOfGateway',
          'critical',
          config.outOfGatewayFor,
          'max without (%(replicaLabels)s) (trino_rollout_cluster_out_of_gateway{%(selector)s}) == 1',
          'A Trino cluster is left out of the gateway.',
          cluster + ' has had no queries from the gateway for over %s. `trino-rollout status` says what its turn waits for.' % config.outOfGatewayFor,
        ),
        alert(
          'BackendLeftOff',
          'warning',
          config.backendLeftOffFor,
          'max without (%(replicaLabels)s) (trino_rollout_warnings{code=~"backend-inactive|late-switch|ledger-lost", %(selector)s}) > 0',
          'A backend is or was off outside a turn.',
          'Group {{ $labels.group }} has the warning {{ $labels.code }}. `trino-rollout status` names the backend; check that it is active in the gateway.',
        ),
        alert(
          'LedgerUnreadable',
          'critical',
          config.ledgerUnreadableFor,
          'max without (%(replicaLabels)s) (trino_rollout_group_waiting{code="ledger-unreadable", %(selector)s}) == 1',
          'trino-rollout cannot read the ledger of a group.',
          'Nothing in group {{ $labels.group }} restarts or goes back into the gateway, and its evictions are refused. `trino-rollout status` says what is wrong.',
        ),
        alert(
          'DrainBlocked',
          'warning',
          config.drainBlockedFor,
          'time() - min without (%(replicaLabels)s) (trino_rollout_eviction_waiting_since_timestamp_seconds{%(selector)s}) > %(drainBlockedSeconds)d',
          'A node drain has long been blocked.',
          'An eviction in group {{ $labels.group }} has been refused for {{ $value | humanizeDuration }}. `trino-rollout status` names the pod, and what is down.',
        ),
        alert(
          'ConfigRejected',
          'warning',
          config.configRejectedFor,
          'min without (%(replicaLabels)s) (trino_rollout_config_last_reload_successful{%(selector)s}) == 0',
          'The config file of trino-rollout is rejected.',
          'The last good config stays in force, but a replica that restarts will not start. `trino-rollout status` shows the error; correct the file.',
        ),
        alert(
          'DaemonDown',
          'critical',
          config.daemonDownFor,
          |||
            max without (%(replicaLabels)s) (trino_rollout_leader{%(selector)s}) == 0
            or max without (%(replicaLabels)s) (up{%(selector)s}) == 0
            or absent(up{%(selector)s})
          |||,
          'No trino-rollout daemon is working.',
          'No replica leads and can read the cluster, so nothing rolls and no cluster is put back into the gateway. Check the Deployment and its log.',
        ),
        alert(
          'PassesFailing',
          'warning',
          config.passesFailingFor,
          'time() - max without (%(replicaLabels)s) (trino_rollout_last_successful_pass_timestamp_seconds{%(selector)s}) > %(passesFailingSeconds)d',
          'trino-rollout cannot work on a group.',
          'No pass over group {{ $labels.group }} has succeeded lately. `trino-rollout status` or the log names the cause.',
        ),
        alert(
          'SiteUnknown',
          'warning',
          config.siteUnknownFor,
          'max without (%(replicaLabels)s) (trino_rollout_site_known{%(selector)s}) == 0',
          'trino-rollout has lost another site.',
          'Site {{ $labels.site }} does not answer, or its status is stale, so no cluster here starts a turn. `trino-rollout status` names the cause.',
        ),
        alert(
          'CertificateExpiring',
          'warning',
          config.certificateFor,
          'min without (%(replicaLabels)s) (trino_rollout_webhook_certificate_expiry_timestamp_seconds{%(selector)s} > 0) - time() < %(certificateSeconds)d',
          "The certificate of trino-rollout's webhooks expires soon.",
          'It has {{ $value | humanizeDuration }} left. Find out from the log, or from its issuer, why it has not been renewed.',
        ),
      ],
    }],
  },
}
