apiVersion: v2
name: kubefan
description: An aggregated API server that makes a fleet of Kubernetes clusters readable as one cluster
type: application
version: 0.1.0
appVersion: 0.1.0
