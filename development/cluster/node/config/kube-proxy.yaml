apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: {{.Config}}/kubeconfig}
hostnameOverride: {{.Name}}
mode: nftables
clusterCIDR: {{.Pods}}
# Zero leaves each of these as the host has it.
oomScoreAdj: 0
conntrack: {maxPerCore: 0, min: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
