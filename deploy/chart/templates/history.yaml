{{- with (include "kubefan.history" . | fromJson).claim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: kubefan-history
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
  annotations:
    # Only `kubefan uninstall --purge` deletes the history.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $.Values.history.storageClassName }}
  storageClassName: {{ toJson . }}
  {{- end }}
  resources:
    requests:
      storage: {{ toJson . }}
{{- end }}
