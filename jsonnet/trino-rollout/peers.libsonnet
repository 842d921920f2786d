// What the daemons of other sites may do here: take the gateways' locks, and read the status.
local group = 'rbac.authorization.k8s.io';

function(p)
  local metadata = p.metadata { name: p.name + '-peer' };
  // As the daemon names a group's ConfigMap, whose name cannot have capitals or underscores.
  local status(name) =
    local lower = std.asciiLower(name);
    p.name + '-status-' + if lower == name && !std.member(name, '_') then name
    else std.strReplace(std.strReplace(lower, '_', '-'), '.', '-') + '-' + std.sha256(name)[:8];
  {
    peerServiceAccount: { apiVersion: 'v1', kind: 'ServiceAccount', metadata: metadata },
    peerRole: {
      apiVersion: group + '/v1',
      kind: 'Role',
      metadata: metadata,
      rules: [
        { apiGroups: [''], resources: ['configmaps'], verbs: ['get'], resourceNames: [p.name + '-status'] + std.map(status, p.peers.groups) },
        // The leader's lease says whether that status is current.
        { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get'], resourceNames: [p.name] },
      ] + if p.locks == [] then [] else [
        { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get', 'create', 'update'], resourceNames: p.locks },
      ],
    },
    peerRoleBinding: {
      apiVersion: group + '/v1',
      kind: 'RoleBinding',
      metadata: metadata,
      roleRef: { apiGroup: group, kind: 'Role', name: metadata.name },
      subjects: [{ kind: 'ServiceAccount', name: metadata.name, namespace: p.namespace }] + p.peers.subjects,
    },
  }
