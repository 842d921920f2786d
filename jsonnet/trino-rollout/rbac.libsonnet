// The daemon's rights. Each is granted only where the feature that needs it is on.
local group = 'rbac.authorization.k8s.io';
local read = ['get', 'list', 'watch'];
local when(condition, rules) = if condition then rules else [];
local rule(apiGroup, resource, verbs, name=null) = {
  apiGroups: [apiGroup],
  resources: [resource],
  verbs: verbs,
  [if name != null then 'resourceNames']: [name],
};

function(p)
  local selfSigned = p.webhooks.enabled && p.certificateSecret == null;
  local events = [rule('', 'events', ['create', 'patch'])];

  // RBAC cannot limit create to a name, hence the pairs.
  local own = [
    rule('', 'configmaps', read + ['create', 'update', 'delete']),
    rule('coordination.k8s.io', 'leases', ['create']),
    rule('coordination.k8s.io', 'leases', ['get', 'update'], p.name),
  ] + [rule('coordination.k8s.io', 'leases', ['get', 'update'], lock) for lock in p.locks] + when(selfSigned, [
    rule('', 'secrets', ['create']),
    rule('', 'secrets', ['get', 'update'], p.name + '-webhook'),
  ]);

  local deletesClaims = p.volumes.releaseLocal || p.volumes.staleClaims;
  local watched = [
    rule('', 'pods', read + ['delete'] + when(p.webhooks.enabled, ['create', 'patch'])),
    rule('apps', 'statefulsets', read + ['patch'] + when(p.volumes.resize, ['create', 'delete'])),
    rule('policy', 'poddisruptionbudgets', ['list', 'watch']),
    // Its copies of templates are of this kind. It patches a copy's owner back after a resize.
    rule('apps', 'controllerrevisions', read + ['create', 'patch', 'delete']),
  ] + events + when(p.volumes.resize || deletesClaims, [
    rule('', 'persistentvolumeclaims', ['get'] + when(p.volumes.resize, ['list', 'patch']) + when(deletesClaims, ['delete'])),
  ]) + when(p.webhooks.enabled, [
    // A standby's pods must keep out of the first and within the second.
    rule('', 'services', ['list']),
    rule('networking.k8s.io', 'networkpolicies', ['list']),
  ]) + when(p.deployments, [
    rule('discovery.k8s.io', 'endpointslices', ['list', 'patch']),
    rule('apps', 'deployments', read + ['patch']),
    rule('apps', 'replicasets', read + ['create', 'patch', 'delete']),
  ]) + when(p.configMaps != 'ignore', [rule('', 'configmaps', read + when(p.copiesConfigMaps, ['create', 'patch', 'delete']))]);

  local cluster =
    when(p.everywhere, watched)
    + when(selfSigned, [
      rule('admissionregistration.k8s.io', kind + 'webhookconfigurations', ['get', 'update'], p.qualifiedName)
      for kind in ['validating', 'mutating']
    ] + [rule('admissionregistration.k8s.io', 'mutatingwebhookconfigurations', ['get', 'update'], p.firstName)])
    // It owns the pods of standbys.
    + when(p.webhooks.enabled, [rule('admissionregistration.k8s.io', 'mutatingwebhookconfigurations', ['get'], p.qualifiedName)])
    + when(p.volumes.resize, [rule('storage.k8s.io', 'storageclasses', ['get'])])
    + when(p.volumes.releaseLocal, [rule('', 'persistentvolumes', ['get']), rule('', 'nodes', ['get', 'list'])]);

  local granted(rules) = [
    r { verbs: verbs }
    for r in rules
    for verbs in [[verb for verb in r.verbs if !p.dryRun || std.member(read, verb)]]
    if verbs != []
  ];

  local grant(field, kind, metadata, rules) = if rules == [] then {} else {
    [field % '']: { apiVersion: group + '/v1', kind: kind, metadata: metadata, rules: granted(rules) },
    [field % 'Binding']: {
      apiVersion: group + '/v1',
      kind: kind + 'Binding',
      metadata: metadata,
      roleRef: { apiGroup: group, kind: kind, name: metadata.name },
      subjects: [{ kind: 'ServiceAccount', name: p.name, namespace: p.namespace }],
    },
  };

  local listed = if p.everywhere then [] else std.set(p.namespaces);
  std.foldl(
    function(objects, namespace) objects + grant('role%s-' + namespace, 'Role', p.clusterMetadata { namespace: namespace }, watched),
    std.setDiff(listed, [p.namespace]),
    { serviceAccount: { apiVersion: 'v1', kind: 'ServiceAccount', metadata: p.metadata } }
    + grant('role%s', 'Role', p.metadata, own + (if std.member(listed, p.namespace) then watched else events))
    + grant('clusterRole%s', 'ClusterRole', p.clusterMetadata, cluster)
  )
