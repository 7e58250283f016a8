{{- $sources := .Files.Get "files/imports.yaml" | fromYaml }}
{{- range $source, $namespaces := include "kubefan.imports" . | fromJson }}
  {{- $grant := dict "source" $source "home" $.Release.Namespace }}
  {{- with dig $source "clusterScoped" dict $sources }}
    {{- include "kubefan.grant" (merge (dict "kind" "ClusterRole" "types" .) $grant) }}
  {{- end }}
  {{- $types := merge (dict "" "secrets") (dig $source "namespaced" dict $sources) }}
  {{- range $namespaces }}
    {{- include "kubefan.grant" (merge (dict "kind" "Role" "namespace" . "types" $types) $grant) }}
  {{- end }}
{{- end }}
