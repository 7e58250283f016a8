# Made by `cargo xtask generate` from deploy/chart/templates/rbac.yaml.
# All that the server may do on the hub.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubefan
  namespace: kubefan-system
  labels:
    app.kubernetes.io/name: kubefan
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubefan
  labels:
    app.kubernetes.io/name: kubefan
rules:
  # The hub says who a caller is and what they may do.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # Grants, and the roles that they name.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [list, watch]
  # The server registers itself, and keeps its own caBundles right.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha1.proxy.kubefan.io, v1alpha1.fleet.kubefan.io]
    verbs: [get, list, watch, create, update, patch, delete]
  # The APIServices are owned by the Service's address, or else by this role.
  - apiGroups: [networking.k8s.io]
    resources: [ipaddresses]
    verbs: [get]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [kubefan]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubefan
  labels:
    app.kubernetes.io/name: kubefan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubefan
subjects:
  - kind: ServiceAccount
    name: kubefan
    namespace: kubefan-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubefan
  namespace: kubefan-system
  labels:
    app.kubernetes.io/name: kubefan
rules:
  # Member records and named fleets.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [kubefan-tls]
    verbs: [update]
  # Only with agents: the replicas that they must reach, and when each agent last connected.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kubefan-agents]
    verbs: [create, patch]
  # The APIServices follow the Service.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kubefan]
    verbs: [get, list, watch]
  # Whether this namespace is being deleted, and whether the hub reaches a new pod.
  - apiGroups: [""]
    resources: [namespaces, pods/proxy]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubefan
  namespace: kubefan-system
  labels:
    app.kubernetes.io/name: kubefan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubefan
subjects:
  - kind: ServiceAccount
    name: kubefan
    namespace: kubefan-system
---
# The CAs by which the hub's front proxy and its users are recognised.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubefan-authentication-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: kubefan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
  - kind: ServiceAccount
    name: kubefan
    namespace: kubefan-system
