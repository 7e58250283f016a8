# Required. No image is published: build one with `cargo xtask image`.
image: ""
imagePullSecrets: []

# The hub's kube-apiserver must reach the pods on this port. A private GKE hub reaches 10250 with no firewall rule.
port: 8443
# For a hub that cannot reach pods' addresses. Needs a node for each replica, and the Pod Security level `privileged`.
hostNetwork: false

# Admits only the port above. `from` and `to` are a NetworkPolicy's peers, and an empty list means any.
networkPolicy:
  enabled: false
  from: []
  to: []

# A ServiceMonitor and alert rules for the Prometheus Operator, and a ConfigMap with a dashboard for Grafana's sidecar.
monitoring:
  enabled: false
  # What your Prometheus selects ServiceMonitors and rules by.
  labels: {}

# As for `kubefan install --import`: SOURCE or SOURCE=NAMESPACE,NAMESPACE. Each also gets the RBAC that it needs.
imports: []

# As for `kubefan install --cache` and `--cache-memory`. With no types the cache is off. The memory request and limit
# below grow to fit it, unless you change them.
cache:
  types: []
  memory: ""

# As for `kubefan install --history`. With no types nothing is recorded. See docs/guides/history.md.
history:
  types: []
  # By default 7d and 2Gi.
  retention: ""
  size: ""
  # A Secret whose key `uri` names a PostgreSQL. Without one the history is on a volume claim, which needs `replicas: 1`.
  secretName: ""
  storageClassName: ""

# The `providers` of `kubefan serve --credential-providers`. See docs/guides/clouds.md.
credentialProviders: []

# Programs to copy from other images to /plugins/NAME, each as {name, image, path}. The image needs `cp`, and the program
# must be statically linked. Add `runAsUser` if the image runs as root.
credentialPlugins: []

# The `healthRules` of `kubefan serve --health-rules`. See docs/reference/health.md.
healthRules: []

# More flags for `kubefan serve`, such as --allow-writes.
serveFlags: []

# Have cert-manager issue the certificate, instead of the server itself.
certManager: false

# While no replica answers, the hub cannot finish deleting namespaces.
replicas: 2
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}

nodeSelector: {}
tolerations: []
priorityClassName: ""
podAnnotations: {}

# A cloud's workload identity is set through these.
podLabels: {}
serviceAccountAnnotations: {}

# For files that `serveFlags` name, such as --oidc-ca-file.
volumes: []
volumeMounts: []
