# Made by `cargo xtask generate` from deploy/chart/templates/reader.yaml.
# Lets its holder reach every member. Their other rights decide which objects they then see.
# It aggregates into nothing, so that installing kubefan gives nobody anything.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubefan-reader
  labels:
    app.kubernetes.io/name: kubefan
rules:
  - apiGroups: [proxy.kubefan.io]
    resources: [clusters, fleets]
    verbs: [get, list, watch]
  # The hub counts any POST as `create`, and self-reviews are POSTs. It permits no write.
  - apiGroups: [proxy.kubefan.io]
    resources: [clusters/proxy, fleets/proxy]
    verbs: [get, create]
  # Lets a write through to the fleet view, where it needs the grants of its member's own URL.
  - apiGroups: [proxy.kubefan.io]
    resources: [fleets/proxy]
    verbs: [update, patch, delete]
  - apiGroups: [fleet.kubefan.io]
    resources: ["*"]
    verbs: [get, list, watch]
