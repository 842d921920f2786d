// One install of trino-rollout, as named Kubernetes objects. parameters.libsonnet lists what it takes.
local parameters = import 'parameters.libsonnet';
local peers = import 'peers.libsonnet';
local rbac = import 'rbac.libsonnet';
local webhooks = import 'webhooks.libsonnet';
local workload = import 'workload.libsonnet';

function(params)
  local p = parameters(params);
  workload(p) + rbac(p) + (if p.webhooks.enabled then webhooks(p) else {}) + (if p.peers.enabled then peers(p) else {})
