// Add the result to a StatefulSet of your own to put it in a rollout group.
function(
  group,
  cluster=null,
  role=null,
  maxUnavailable=null,
  tolerateUnavailable=null,
  paused=null,
  after=[],
  backends=[],
  volumeSizes={},
  releaseLocalVolumes=null,
)
  local strings(values) = { [key]: std.toString(values[key]) for key in std.objectFields(values) if values[key] != null };
  local commas(items) = if items != [] then std.join(',', items);
  assert std.member([null, 'coordinator', 'worker'], role) : 'trino-rollout: role is coordinator or worker, not %s' % role;
  {
    metadata+: {
      labels+: strings({ 'rollout-group': group, 'trino-rollout/cluster': cluster, 'trino-rollout/role': role }),
      annotations+: strings({
        'rollout-max-unavailable': maxUnavailable,
        'trino-rollout/tolerate-unavailable': tolerateUnavailable,
        'trino-rollout/paused': paused,
        'trino-rollout/after': commas(after),
        'trino-rollout/backend': commas(backends),
        'trino-rollout/volume-sizes': commas([claim + '=' + volumeSizes[claim] for claim in std.objectFields(volumeSizes)]),
        'trino-rollout/release-local-volumes': releaseLocalVolumes,
      }),
    },
    // The API server refuses OnDelete beside a rollingUpdate block, and only a null makes an apply remove a defaulted one.
    spec+: { updateStrategy: { type: 'OnDelete', rollingUpdate: null } },
  }
