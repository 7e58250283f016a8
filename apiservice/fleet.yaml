# The mirror: the whole fleet as ordinary resources of the hub.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.fleet.kubefan.io
  labels:
    app.kubernetes.io/name: kubefan
spec:
  group: fleet.kubefan.io
  version: v1alpha1
  # At 1000 this group would capture the bare names of the hub's own custom resources.
  groupPriorityMinimum: 100
  versionPriority: 10
  # The server creates this object, with its own caBundle, namespace and port.
  service:
    name: kubefan
    namespace: kubefan-system
    port: 443
