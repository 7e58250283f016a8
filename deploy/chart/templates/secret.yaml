{{- if not .Values.certManager }}
# The server fills this with its CA and certificate. It has no `data`, so that applying it again keeps them.
apiVersion: v1
kind: Secret
metadata:
  name: kubefan-tls
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
type: Opaque
{{- end }}
