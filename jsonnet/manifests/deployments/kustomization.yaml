# Generated from jsonnet/trino-rollout by `make manifests`. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- trino-rollout.yaml
