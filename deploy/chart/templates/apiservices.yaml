{{- /*
The server registers the APIServices once the hub reaches it. Those that an earlier version of this release made stay in
the release, since Helm would otherwise delete them during the upgrade.
*/}}
{{- range list "proxy.kubefan.io" "fleet.kubefan.io" }}
{{- $existing := lookup "apiregistration.k8s.io/v1" "APIService" "" (print "v1alpha1." .) }}
{{- if eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $existing) $.Release.Name }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.{{ . }}
  labels:
    app.kubernetes.io/name: kubefan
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
{{- end }}
