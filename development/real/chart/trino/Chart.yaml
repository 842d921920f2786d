apiVersion: v2
name: trino
description: A stand-in for Trino's official chart, with its objects, names and labels, and those of its values that the tests set.
version: 0.2.0
