{{- $clusterWide := dict "kubeadmiral" (dict "core.kubeadmiral.io" "federatedclusters") "karmada" (dict "cluster.karmada.io" "clusters") }}
{{- $namespaced := dict "cluster-api" (dict "cluster.x-k8s.io" "clusters") "clusterprofile" (dict "multicluster.x-k8s.io" "clusterprofiles") }}
{{- range $source, $namespaces := include "kubefan.imports" . | fromJson }}
  {{- $grant := dict "source" $source "home" $.Release.Namespace }}
  {{- with get $clusterWide $source }}
    {{- include "kubefan.grant" (merge (dict "kind" "ClusterRole" "types" .) $grant) }}
  {{- end }}
  {{- $types := merge (dict "" "secrets") (get $namespaced $source | default dict) }}
  {{- range $namespaces }}
    {{- include "kubefan.grant" (merge (dict "kind" "Role" "namespace" . "types" $types) $grant) }}
  {{- end }}
{{- end }}
