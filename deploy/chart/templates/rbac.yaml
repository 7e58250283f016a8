apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubefan
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubefan
  labels:
    app.kubernetes.io/name: kubefan
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha1.proxy.kubefan.io, v1alpha1.fleet.kubefan.io]
    verbs: [get, list, watch, create, update, patch, delete]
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
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubefan
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
rules:
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, list, watch]
  {{- if not .Values.certManager }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [kubefan-tls]
    verbs: [update]
  {{- end }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kubefan-agents]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kubefan]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces, pods/proxy]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubefan
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubefan
subjects:
  - kind: ServiceAccount
    name: kubefan
    namespace: {{ .Release.Namespace | quote }}
---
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
    namespace: {{ .Release.Namespace | quote }}
