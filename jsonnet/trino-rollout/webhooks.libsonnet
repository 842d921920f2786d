// The webhook configurations, and cert-manager's Certificate.
function(p)
  local certificate = p.webhooks.certificate;
  local certManager = certificate.issuerRef != null;

  local configuration(kind, webhooks) = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: kind,
    metadata: p.clusterMetadata {
      [if certManager then 'annotations']: { 'cert-manager.io/inject-ca-from': p.namespace + '/' + p.name },
    },
    webhooks: webhooks,
  };

  local webhook(name, path, failurePolicy, rule, conditions) = {
    assert std.member(['Fail', 'Ignore'], failurePolicy) : 'trino-rollout: a failurePolicy is Fail or Ignore, not %s' % failurePolicy,
    name: '%s.%s.%s.svc' % [name, p.name, p.namespace],
    admissionReviewVersions: ['v1'],
    failurePolicy: failurePolicy,
    sideEffects: 'NoneOnDryRun',
    timeoutSeconds: 10,
    clientConfig: {
      service: { name: p.name, namespace: p.namespace, port: 443, path: path },
      // Otherwise absent, so that an apply does not wipe what the daemon or cert-manager wrote.
      [if certificate.caBundle != null then 'caBundle']: std.base64(certificate.caBundle),
    },
    namespaceSelector: { matchExpressions: [
      { key: 'kubernetes.io/metadata.name' } +
      // The cluster's own components must not depend on this daemon.
      if p.everywhere then { operator: 'NotIn', values: ['kube-system'] } else { operator: 'In', values: std.set(p.namespaces) },
    ] },
    rules: [rule { apiVersions: ['v1'], scope: 'Namespaced' }],
    matchConditions: [{ name: key, expression: conditions[key] } for key in std.objectFields(conditions)],
  };

  // No objectSelector: it would see the Eviction's labels, not the pod's, and never match.
  local eviction = webhook(
    'eviction',
    '/admission/eviction',
    p.webhooks.eviction.failurePolicy,
    { apiGroups: [''], resources: ['pods/eviction'], operations: ['CREATE'] },
    {
      // A Deployment's pod ends in five of these characters, which can all be digits. A long name is cut before them.
      local generated = '[bcdfghjklmnpqrstvwxz2456789]',
      [if !p.deployments then 'named-like-a-statefulset-pod']: "request.name.matches('-[0-9]+$')",
      [if p.deployments then 'named-like-the-pod-of-a-set']: "request.name.matches('(-[0-9]+|(-[a-z0-9]+-|^.{58})%s{5})$')" % generated,
      'not-the-daemon': "!(request.namespace == '%s' && request.name.matches('^%s-%s+-%s{5}$'))" % [p.namespace, p.name, generated, generated],
    }
  );

  // A Scale has no labels to select by, and leaves out a zero. An autoscaler must work while the daemon is down.
  local replicas(object) = '(has(%s.spec.replicas) ? %s.spec.replicas : 0)' % [object, object];
  local kinds = ['statefulsets'] + if p.deployments then ['deployments'] else [];
  // It is a mutating one because a validating one gets a Scale made afresh, without its voucher.
  local scale = webhook(
    'scale',
    '/admission/scale',
    'Ignore',
    { apiGroups: ['apps'], resources: kinds + [kind + '/scale' for kind in kinds], operations: ['UPDATE'] },
    { 'fewer-replicas': '%s < %s' % [replicas('object'), replicas('oldObject')] }
  );

  local labelled(object) = "has(%s.metadata.labels) && 'rollout-group' in %s.metadata.labels" % [object, object];
  local inGroup = '(%s) || (oldObject != null && %s)' % [labelled('object'), labelled('oldObject')];
  local statefulSet(name, failurePolicy, membership) = webhook(
    name,
    '/admission/statefulset',
    failurePolicy,
    { apiGroups: ['apps'], resources: ['statefulsets'], operations: ['CREATE', 'UPDATE'] },
    {
      membership: membership,
      // Removing a finalizer is an update: a deletion must not hang while the daemon is down.
      'not-being-deleted': '!has(object.metadata.deletionTimestamp)',
    }
  );

  // Not on CREATE: a new Deployment has nothing to roll, and the loop adopts it.
  local deployment(name, failurePolicy, membership) = statefulSet(name, failurePolicy, membership) + {
    clientConfig+: { service+: { path: '/admission/deployment' } },
    rules: [super.rules[0] { resources: ['deployments'], operations: ['UPDATE'] }],
    // A later webhook may change the template.
    reinvocationPolicy: 'IfNeeded',
  };

  // With Fail, no set would get a pod while the daemon is down.
  local marks = ['statefulset.kubernetes.io/pod-name'] + if p.deployments then ['pod-template-hash'] else [];
  local pod = webhook(
    'pod',
    '/admission/pod',
    'Ignore',
    { apiGroups: [''], resources: ['pods'], operations: ['CREATE'] },
    { 'pod-of-a-set': 'has(object.metadata.labels) && (%s)' % std.join(' || ', ["'%s' in object.metadata.labels" % mark for mark in marks]) }
  ) + {
    // It may replace a pod's whole spec, and with that what other webhooks have added. So it comes first, and only once.
    reinvocationPolicy: 'Never',
    objectSelector: { matchExpressions: [{ key: 'app.kubernetes.io/name', operator: 'NotIn', values: [p.name] }] },
  };
  local when(condition, items) = if condition then items else [];
  local both(make, name, adoption, failurePolicy) =
    [make(name, failurePolicy, inGroup)]
    + when(p.adopt, [make(adoption, p.webhooks.statefulSet.adoptionFailurePolicy, '!(%s)' % inGroup)]);
  local validating = when(p.webhooks.eviction.enabled, [eviction]);
  local guards =
    when(p.guardsScale, [scale])
    + when(p.webhooks.statefulSet.enabled, both(statefulSet, 'statefulset', 'adoption', p.webhooks.statefulSet.failurePolicy))
    + when(p.deployments, both(deployment, 'deployment', 'deployment-adoption', p.webhooks.deployment.failurePolicy));

  // A guard's twin, which signs the request for it. The daemon writes its secret path, which Ignore keeps out of users' errors.
  local voucher(guard) = when(p.certificateSecret == null, [guard {
    name: 'voucher-' + guard.name,
    failurePolicy: 'Ignore',
    timeoutSeconds: 5,
    clientConfig+: { service+: { path:: null } },
  }]);
  local mutating = std.flatMap(voucher, validating) + std.flatMap(function(guard) voucher(guard) + [guard], guards);

  {
    [if validating != [] then 'evictionWebhook']: configuration('ValidatingWebhookConfiguration', validating),

    [if mutating != [] then 'statefulSetWebhook']: configuration('MutatingWebhookConfiguration', mutating),

    podWebhook: configuration('MutatingWebhookConfiguration', voucher(pod) + [pod]) + { metadata+: { name: p.firstName } },

    [if certManager then 'certificate']: {
      apiVersion: 'cert-manager.io/v1',
      kind: 'Certificate',
      metadata: p.metadata,
      spec: {
        secretName: p.certificateSecret,
        dnsNames: ['%s.%s.svc' % [p.name, p.namespace]],
        issuerRef: certificate.issuerRef,
      },
    },
  }
