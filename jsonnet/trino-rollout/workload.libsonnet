// The Deployment and what surrounds it.
local when(condition, items) = if condition then items else [];
local root = '/etc/trino-rollout/';

function(p)
  local webhooks = p.webhooks.enabled;
  local certificateFiles = webhooks && p.certificateSecret != null;
  local clientCA = webhooks && p.webhooks.clientCASecret != null;
  local selector = { matchLabels: p.labels };
  local secret(name, path, secretName) = { name: name, path: path, source: { secret: { secretName: secretName } } };

  // Whole directories: the kubelet never refreshes a subPath mount.
  local mounts =
    [{ name: 'config', path: 'config', source: { configMap: { name: p.name } } }]
    + std.mapWithIndex(function(i, name) secret('secret-%d' % i, 'secrets/' + name, name), p.secrets)
    + when(certificateFiles, [secret('certificate', 'certificate', p.certificateSecret)])
    + when(clientCA, [secret('client-ca', 'client-ca', p.webhooks.clientCASecret)]);

  local args =
    ['-config.file=' + root + 'config/config.yaml', '-log.level=' + p.logLevel, '-log.format=' + p.logFormat]
    // Left out for the daemon's own namespace, so that kustomize can move the install.
    + when(p.namespaces != [p.namespace], ['-kubernetes.namespace=' + if p.everywhere then '*' else std.join(',', std.set(p.namespaces))])
    + when(p.deployments, ['-kubernetes.deployments'])
    + when(p.autoConfigMaps != 'auto', ['-kubernetes.configmaps=' + p.autoConfigMaps])
    + when(p.dryRun, ['-dry-run'])
    + when(webhooks, ['-webhook.listen-address=:%d' % p.webhookPort])
    + when(certificateFiles, ['-webhook.cert-file=' + root + 'certificate/tls.crt', '-webhook.key-file=' + root + 'certificate/tls.key'])
    + when(clientCA, ['-webhook.client-ca-file=' + root + 'client-ca/ca.crt']);

  local container = {
    name: p.name,
    image: p.image,
    args: args,
    // The collector works harder just below the limit, before the kernel would kill the process.
    env: [{ name: 'GOMEMLIMIT', value: '%dMiB' % std.floor(p.memoryMiB * 0.9) }],
    resources: {
      requests: { cpu: p.cpu, memory: '%dMi' % p.memoryMiB },
      limits: { memory: '%dMi' % p.memoryMiB },
    },
    ports: [{ name: 'http', containerPort: p.httpPort }] + when(webhooks, [{ name: 'webhook', containerPort: p.webhookPort }]),
    readinessProbe: { httpGet: { path: '/ready', port: 'http' }, periodSeconds: 5, timeoutSeconds: 3 },
    livenessProbe: { httpGet: { path: '/healthz', port: 'http' }, periodSeconds: 10, timeoutSeconds: 3, failureThreshold: 6 },
    // Keep answering until the Service has dropped this pod: one refused connection aborts a drain.
    [if webhooks then 'lifecycle']: { preStop: { sleep: { seconds: 5 } } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    volumeMounts: [{ name: m.name, mountPath: root + m.path, readOnly: true } for m in mounts],
  };

  {
    configMap: {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: p.metadata,
      data: { 'config.yaml': std.manifestYamlDoc(p.config, quote_keys=false) + '\n' },
    },

    deployment: {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: p.metadata,
      spec: {
        replicas: p.replicas,
        selector: selector,
        strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
        template: {
          metadata: { labels: p.podLabels + p.labels, [if p.podAnnotations != {} then 'annotations']: p.podAnnotations },
          spec: {
            serviceAccountName: p.name,
            containers: [container],
            volumes: [{ name: m.name } + m.source for m in mounts],
            [if p.imagePullSecrets != [] then 'imagePullSecrets']: [{ name: name } for name in p.imagePullSecrets],
            securityContext: { runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, seccompProfile: { type: 'RuntimeDefault' } },
            // A preference, so that both replicas still run when one node is left.
            topologySpreadConstraints: [{
              maxSkew: 1,
              topologyKey: 'kubernetes.io/hostname',
              whenUnsatisfiable: 'ScheduleAnyway',
              labelSelector: selector,
            }],
          } + p.podSpec,
        },
      },
    },

    service: {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: p.metadata,
      spec: {
        selector: p.labels,
        ports: [{ name: 'http', port: p.httpPort, targetPort: 'http' }]
               + when(webhooks, [{ name: 'webhook', port: 443, targetPort: 'webhook' }]),
      },
    },

    podDisruptionBudget: {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: p.metadata,
      spec: { selector: selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
    },

    [if p.serviceMonitor.enabled then 'serviceMonitor']: {
      apiVersion: 'monitoring.coreos.com/v1',
      kind: 'ServiceMonitor',
      metadata: p.metadata { labels+: p.serviceMonitor.labels },
      spec: { selector: selector, endpoints: [{ port: 'http' }] },
    },

    [if p.networkPolicy.enabled then 'networkPolicy']: {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: p.metadata,
      spec: {
        podSelector: selector,
        policyTypes: ['Ingress'],
        ingress: [{
          ports: [{ port: p.httpPort }],
          [if p.networkPolicy.httpFrom != [] then 'from']: p.networkPolicy.httpFrom,
        }] + when(webhooks, [{
          ports: [{ port: p.webhookPort }],
          [if p.networkPolicy.apiServerCIDRs != [] then 'from']: [{ ipBlock: { cidr: cidr } } for cidr in p.networkPolicy.apiServerCIDRs],
        }]),
      },
    },
  }
