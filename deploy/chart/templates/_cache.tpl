{{/* A quantity in bytes. Takes the value's name and the value. */}}
{{- define "kubefan.bytes" }}
{{- $text := index . 1 | toString | trimSuffix "B" }}
{{- $number := regexFind "^[0-9]+(\\.[0-9]+)?([eE]\\+?[0-9]+)?" $text }}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := trimPrefix $number $text }}
{{- if not (and $number (hasKey $units $unit)) }}
  {{- fail (printf "%s: write a quantity, as in 512Mi or 2Gi" (first .)) }}
{{- end }}
{{- mulf $number (get $units $unit) | ceil | int64 }}
{{- end }}

{{/* Bytes, written as `kubefan install` writes them. */}}
{{- define "kubefan.quantity" }}
{{- if mod . 1048576 }}{{ . }}{{ else }}{{ div . 1048576 }}Mi{{ end }}
{{- end }}

{{/*
The server's flags for `cache`, and the container's resources, as JSON. The rules are those of `kubefan install`, except
that a memory request or limit other than the default is kept. Sizes are in MiB unless their names say bytes.
*/}}
{{- define "kubefan.cache" }}
{{- $usual := .Files.Get "files/memory.yaml" | fromYaml }}
{{- $flags := list }}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- $values := .Values.cache | default dict }}
{{- $hasMemory := ne (toString (dig "memory" "" $values)) "" }}
{{- if or $values.types (.Values.history | default dict).types }}
  {{- range $values.types }}
    {{- if regexMatch "^secrets?(\\.v1)?$" (lower .) }}
      {{- fail "cache.types: Secrets are never cached" }}
    {{- end }}
  {{- end }}
  {{- with $values.types }}
    {{- $flags = append $flags (print "--cache=" (join "," . | lower)) }}
  {{- end }}

  {{- $limit := dig "limits" "memory" "" $resources }}
  {{- $limitBytes := 0 }}
  {{- if $limit }}
    {{- $limitBytes = include "kubefan.bytes" (list "resources.limits.memory" $limit) | int64 }}
  {{- end }}
  {{- $hasOwnLimit := ne $limitBytes (mul $usual.limit 1048576) }}
  {{- $given := join " " .Values.serveFlags | regexFind "--memory-budget[= ][^ ]+" | trimPrefix "--memory-budget" | trimAll "= " }}
  {{- $budgetBytes := div $limitBytes 2 }}
  {{- if $given }}
    {{- $budgetBytes = include "kubefan.bytes" (list "--memory-budget" $given) | int64 }}
  {{- end }}
  {{- $cacheBytes := div $budgetBytes 2 }}
  {{- if $hasMemory }}
    {{- $cacheBytes = include "kubefan.bytes" (list "cache.memory" $values.memory) | int64 }}
    {{- if lt $cacheBytes 65536 }}
      {{- fail "cache.memory: it must be at least 64Ki" }}
    {{- end }}
    {{- $flags = append $flags (print "--cache-memory=" (include "kubefan.quantity" $cacheBytes)) }}
  {{- end }}
  {{- $cache := div (add $cacheBytes 1048575) 1048576 }}
  {{- $budget := div (add $budgetBytes 1048575) 1048576 }}

  {{- if not (or $given $hasOwnLimit) }}
    {{- $budget = max $usual.budget (add $cache $usual.forRequests) (div (add (mul $cache 4) 2) 3) }}
    {{- if gt $budget (int64 $usual.budget) }}
      {{- $flags = append $flags (printf "--memory-budget=%dMi" $budget) }}
    {{- end }}
  {{- else if and $budgetBytes (gt (mul $cacheBytes 4) (mul $budgetBytes 3)) }}
    {{- $source := empty $given | ternary "half of resources.limits.memory" "--memory-budget" }}
    {{- fail (printf "cache.memory may be at most three quarters of the memory budget, which is %dMi (%s): raise that, or leave it out and the chart sizes the pod" $budget $source) }}
  {{- end }}
  {{- if and (not $hasOwnLimit) (gt $budget (int64 $usual.budget)) }}
    {{- $_ := set $resources.limits "memory" (printf "%dMi" (sub (add $usual.limit $budget) $usual.budget)) }}
  {{- end }}
  {{- if eq (toString (dig "requests" "memory" "" $resources)) (printf "%dMi" (int64 $usual.request)) }}
    {{- $request := add $cache $usual.request }}
    {{- if and $hasOwnLimit $limitBytes }}
      {{- $request = min $request (div $limitBytes 1048576) }}
    {{- end }}
    {{- $_ := set $resources.requests "memory" (printf "%dMi" $request) }}
  {{- end }}
{{- else if $hasMemory }}
  {{- fail "cache.memory needs cache.types" }}
{{- end }}
{{- toJson (dict "flags" $flags "resources" $resources) }}
{{- end }}
