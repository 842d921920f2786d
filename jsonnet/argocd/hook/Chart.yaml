apiVersion: v2
name: trino-rollout-hook
description: Makes an Argo CD sync wait until its Trino clusters have the release, and fail if they do not get it
version: 0.1.0
