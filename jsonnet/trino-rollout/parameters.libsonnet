// The library's parameters, their defaults, and the values that follow from them.
local locks = import 'locks.libsonnet';

// What the settings of the file, of a group or of a cluster ask for under configMaps, at any depth.
local configMapModes(settings) =
  if !std.isObject(settings) then []
  else [std.get(settings, 'configMaps')] + std.flatMap(configMapModes, std.objectValues(settings));

local mostConfigMaps(config) =
  local everywhere = std.get(config, 'defaults');
  local unset = !std.isObject(everywhere) || std.get(everywhere, 'configMaps') == null;
  local asked = configMapModes(config) + [if unset then 'auto' else 'ignore'];
  [mode for mode in ['keep', 'auto', 'watch', 'ignore'] if std.member(asked, mode)][0];

local defaults = {
  image: error 'trino-rollout: image is required: build one with the Dockerfile and push it to your registry',
  namespace: error 'trino-rollout: namespace is required: the one that the daemon runs in',
  // A list, or '*' for all.
  namespaces: [self.namespace],
  // The configuration file, as an object.
  config: {},
  // Whether the daemon may adopt sets. Set it where the file is managed elsewhere.
  adopt: std.get(self.config, 'adopt') != null && self.config.adopt != [],
  // Whether Deployments can be sets. They need the webhooks, but a dry run shows them too.
  deployments: !self.webhooksSwitchedOff || std.isArray(std.get(self.config, 'adopt')) && std.any([
    std.isArray(kinds) && std.member(kinds, 'Deployment')
    for entry in self.config.adopt
    for kinds in [std.get(entry, 'kinds')]
  ]),
  // The most that any cluster may do with its ConfigMaps. Set it where the file is managed elsewhere.
  configMaps: mostConfigMaps(self.config),
  // Has no effect: an undo needs no rights of its own.
  undo: false,
  // The URLs of the gateways whose locks may be taken here. Set it where the file is managed elsewhere.
  gateways: locks.gateways(self.config),
  // Lets other sites' daemons take those locks, and read the status of these groups.
  peers: { enabled: false, groups: [], subjects: [] },
  replicas: 2,
  dryRun: false,
  logLevel: 'info',
  logFormat: 'logfmt',
  cpu: '50m',
  memoryMiB: 256,
  // Names of Secrets to mount, each at /etc/trino-rollout/secrets/NAME.
  secrets: [],
  imagePullSecrets: [],
  podLabels: {},
  podAnnotations: {},
  // Laid over the pod's spec: tolerations, nodeSelector, priorityClassName.
  podSpec: {},
  serviceMonitor: { enabled: false, labels: {} },
  networkPolicy: { enabled: false, apiServerCIDRs: [], httpFrom: [] },
  volumes: { resize: false, releaseLocal: false, staleClaims: false },
  webhooks: {
    // null is on, except in a dry run.
    enabled: null,
    // Ignore would let a drain take every coordinator while the daemon is down.
    eviction: { enabled: true, failurePolicy: 'Fail' },
    statefulSet: {
      enabled: true,
      // Ignore would let an owner put RollingUpdate back, which restarts outdated pods at once.
      failurePolicy: 'Fail',
      // Sets outside any group may be anybody's, and the loop adopts the ones that were missed.
      adoptionFailurePolicy: 'Ignore',
    },
    // With Ignore, Kubernetes would roll a change that is made while the daemon is down.
    deployment: { failurePolicy: 'Fail' },
    // Guards the scale-down of both kinds.
    scale: { enabled: true },
    // With neither a Secret nor an issuer, the daemon makes its own.
    certificate: { secretName: null, caBundle: null, issuerRef: null },
    // A Secret whose ca.crt signed the API server's client certificate.
    clientCASecret: null,
  },
};

local freeForm = ['config', 'podLabels', 'podAnnotations', 'podSpec', 'serviceMonitor.labels'];

// A misspelt switch must fail, not leave a guard off.
local overlay(base, given, prefix) =
  local unknown = std.setDiff(std.objectFields(given), std.objectFields(base));
  if unknown != [] then
    error 'trino-rollout: unknown parameter %s%s; use one of %s' % [prefix, unknown[0], std.join(', ', std.objectFields(base))]
  else base + {
    [key]:
      local path = prefix + key;
      if std.member(['image', 'namespace'], path) || !std.isObject(base[key]) then given[key]
      else if !std.isObject(given[key]) then error 'trino-rollout: %s must be an object' % path
      else if std.member(freeForm, path) then given[key]
      else overlay(base[key], given[key], path + '.')
    for key in std.objectFields(given)
  };

function(params)
  // The defaults that read other parameters have no type to compare with.
  local derived = ['namespaces', 'adopt', 'undo', 'deployments', 'configMaps', 'gateways'];
  local only(keep) = { [key]: params[key] for key in std.objectFields(params) if std.member(derived, key) == keep };
  overlay(defaults, only(false), '') + only(true) + {
    local p = self,
    webhooksSwitchedOff:: super.webhooks.enabled == false,
    webhooks+: { enabled: if super.enabled == null then !p.dryRun else super.enabled },
    guardsScale:: p.webhooks.enabled && p.webhooks.scale.enabled != false,
    // What the config's `auto` comes to, where the parameter withholds rights.
    autoConfigMaps:: if std.member(['ignore', 'watch'], std.get(params, 'configMaps')) then params.configMaps else 'auto',
    local certificate = p.webhooks.certificate,

    assert p.namespaces == '*' || std.isArray(p.namespaces) && p.namespaces != [] && !std.member(p.namespaces, '*') :
           "trino-rollout: namespaces must be a list of names, or the string '*'",
    assert !(p.dryRun && p.webhooks.enabled) :
           'trino-rollout: a dry run changes nothing, and webhooks do: switch one of them off',
    assert certificate.secretName == null || certificate.issuerRef != null || certificate.caBundle != null :
           'trino-rollout: webhooks.certificate.secretName needs caBundle, or issuerRef for cert-manager',
    assert !(p.networkPolicy.enabled && p.webhooks.enabled && p.certificateSecret != null)
           || p.networkPolicy.apiServerCIDRs != [] || p.webhooks.clientCASecret != null :
           'trino-rollout: networkPolicy.apiServerCIDRs is required with webhooks.certificate, or anybody could call the webhooks',
    assert !std.objectHas(p.podLabels, 'app.kubernetes.io/name') :
           'trino-rollout: podLabels cannot change app.kubernetes.io/name, which selects the pods',
    assert std.all(std.map(std.isString, std.objectValues(p.podLabels) + std.objectValues(p.podAnnotations))) :
           'trino-rollout: the values of podLabels and podAnnotations must be strings',
    assert std.isBoolean(p.undo) : 'trino-rollout: undo must be true or false',
    assert std.isBoolean(p.deployments) : 'trino-rollout: deployments must be true or false',
    assert std.member(['ignore', 'watch', 'auto', 'keep'], p.configMaps) : 'trino-rollout: configMaps must be ignore, watch, auto or keep',
    assert std.isArray(p.gateways) : 'trino-rollout: gateways must be a list of URLs',
    assert !p.peers.enabled || std.isArray(p.peers.groups) && p.peers.groups != [] :
           'trino-rollout: peers.groups is required: the rollout groups whose status other sites may read',

    name: 'trino-rollout',
    copiesConfigMaps: std.member(['auto', 'keep'], p.configMaps) && p.webhooks.enabled,
    locks: std.set(std.map(locks.name, p.gateways)),
    // For objects outside the daemon's namespace, where installs must not collide.
    qualifiedName: p.name + '-' + p.namespace,
    // Kubernetes calls mutating webhooks in the order of their configurations' names.
    firstName: '0-' + p.qualifiedName,
    everywhere: p.namespaces == '*',
    labels: { 'app.kubernetes.io/name': p.name },
    metadata: { name: p.name, namespace: p.namespace, labels: p.labels },
    clusterMetadata: { name: p.qualifiedName, labels: p.labels },
    httpPort: 8001,
    webhookPort: 8443,
    certificateSecret:
      if certificate.secretName != null then certificate.secretName
      else if certificate.issuerRef != null then p.name + '-webhook-tls',
  }
