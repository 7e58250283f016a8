{{/* `imports` as JSON that maps each source to its namespaces, by the rules of the flag --import. */}}
{{- define "kubefan.imports" }}
{{- $sources := .Files.Get "files/imports.yaml" | fromYaml }}
{{- $united := dict }}
{{- range .Values.imports }}
  {{- $parts := splitn "=" 2 . }}
  {{- $source := $parts._0 }}
  {{- if not (hasKey $sources $source) }}
    {{- fail (printf "imports: the sources are %s" (keys $sources | sortAlpha | join ", ")) }}
  {{- end }}
  {{- $listed := contains "=" . | ternary $parts._1 (dig $source "namespace" "" $sources) }}
  {{- if not $listed }}
    {{- fail (printf "imports: name the namespaces, as in %s=team-a,team-b" $source) }}
  {{- end }}
  {{- range splitList "," $listed }}
    {{- if not (regexMatch "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$" .) }}
      {{- fail (printf "imports: %q is not the name of a namespace" .) }}
    {{- else if eq . $.Release.Namespace }}
      {{- fail (printf "imports: %s may not read kubefan's own namespace %s" $source .) }}
    {{- end }}
    {{- $_ := set $united $source (append (get $united $source | default list) . | uniq | sortAlpha) }}
  {{- end }}
{{- end }}
{{- toJson $united }}
{{- end }}

{{/* A role of `kind` that reads `types` (group to resource), and its binding to the server's account. */}}
{{- define "kubefan.grant" }}
{{- $labels := dict "app.kubernetes.io/name" "kubefan" "app.kubernetes.io/component" "import" }}
{{- $metadata := merge (dict "name" (print "kubefan-import-" .source) "labels" $labels) (pick . "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata: {{ toJson $metadata }}
rules:
  {{- range $group, $resource := .types }}
  - apiGroups: [{{ quote $group }}]
    resources: [{{ $resource }}]
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata: {{ toJson $metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ $metadata.name }}
subjects:
  - kind: ServiceAccount
    name: kubefan
    namespace: {{ quote .home }}
{{- end }}
