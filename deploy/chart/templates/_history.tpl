{{/* The server's flags for `history`, and the size of its volume claim, as JSON. The rules are those of `kubefan install`. */}}
{{- define "kubefan.history" }}
{{- $values := .Values.history | default dict }}
{{- $flags := list }}
{{- $claim := "" }}
{{- if $values.types }}
  {{- range $values.types }}
    {{- if regexMatch "^secrets?(\\.v1)?$" (lower .) }}
      {{- fail "history.types: Secrets are never recorded" }}
    {{- end }}
  {{- end }}
  {{- $flags = append $flags (print "--history=" (join "," $values.types | lower)) }}
  {{- with $values.retention }}
    {{- $flags = append $flags (print "--history-retention=" .) }}
  {{- end }}
  {{- $bytes := include "kubefan.bytes" (list "history.size" ($values.size | default "2Gi")) | int64 }}
  {{- if lt $bytes 1048576 }}
    {{- fail "history.size: it must be at least 1Mi" }}
  {{- end }}
  {{- if $values.size }}
    {{- $flags = append $flags (print "--history-size=" (include "kubefan.quantity" $bytes)) }}
  {{- end }}
  {{- if not $values.secretName }}
    {{- if gt (int .Values.replicas) 1 }}
      {{- fail "a history in a file needs one replica: set replicas=1, or name a PostgreSQL with history.secretName" }}
    {{- end }}
    {{- $flags = append $flags "--history-store=/var/lib/kubefan/history.db" }}
    {{- $claim = include "kubefan.quantity" (mul $bytes 2) }}
  {{- end }}
{{- else if or $values.retention $values.size $values.secretName }}
  {{- fail "the settings of history need history.types" }}
{{- end }}
{{- toJson (dict "flags" $flags "claim" $claim "secretName" ($values.secretName | default "")) }}
{{- end }}
