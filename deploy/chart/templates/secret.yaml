{{- if not .Values.certManager }}
apiVersion: v1
kind: Secret
metadata:
  name: kubefan-tls
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
type: Opaque
{{- end }}
