{{- range list "proxy.kubefan.io" "fleet.kubefan.io" }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.{{ . }}
  labels:
    app.kubernetes.io/name: kubefan
  {{- if $.Values.certManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/kubefan-serving
  {{- end }}
spec:
  group: {{ . }}
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 10
  service:
    name: kubefan
    namespace: {{ $.Release.Namespace | quote }}
    port: 443
{{- end }}
