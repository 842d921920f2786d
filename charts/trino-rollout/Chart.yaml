apiVersion: v2
name: trino-rollout
description: Restarts Trino clusters on Kubernetes, one after another, without failing a query.
type: application
# A release stamps its own version over both.
version: 0.0.0
appVersion: dev
keywords: [trino, rollout]
annotations:
  artifacthub.io/license: Apache-2.0
