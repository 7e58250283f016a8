{{- with .Values.healthRules }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubefan-health-rules
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
data:
  rules.yaml: {{ dict "healthRules" . | toYaml | toJson }}
{{- end }}
