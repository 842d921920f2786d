apiVersion: v2
name: trino
description: A stand-in for Trino's official chart, for tests and the demo. Its pods run nothing.
version: 0.1.0
