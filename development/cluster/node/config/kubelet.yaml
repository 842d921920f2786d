apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true, KubeletCrashLoopBackOffMax: true}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
clusterDNS: [{{.Address}}]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
# Only the node's own network reaches it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# A killed container, and a changed volume, follow in seconds in place of minutes.
crashLoopBackOff: {maxContainerRestartPeriod: 5s}
syncFrequency: 10s
# Without cgroups of its own it can enforce no limit, and the host's memory and disks are not its business.
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100
