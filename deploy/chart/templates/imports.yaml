{{- $clusterWide := dict "kubeadmiral" (dict "core.kubeadmiral.io" "federatedclusters") "karmada" (dict "cluster.karmada.io" "clusters") }}
{{- range $source, $namespaces := include "kubefan.imports" . | fromJson }}
  {{- $grant := dict "source" $source "home" $.Release.Namespace }}
  {{- with get $clusterWide $source }}
    {{- include "kubefan.grant" (merge (dict "kind" "ClusterRole" "types" .) $grant) }}
  {{- end }}
  {{- $types := dict "" "secrets" }}
  {{- if eq $source "clusterprofile" }}
    {{- $_ := set $types "multicluster.x-k8s.io" "clusterprofiles" }}
  {{- end }}
  {{- range $namespaces }}
    {{- include "kubefan.grant" (merge (dict "kind" "Role" "namespace" . "types" $types) $grant) }}
  {{- end }}
{{- end }}
