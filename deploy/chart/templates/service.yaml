apiVersion: v1
kind: Service
metadata:
  name: kubefan
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: kubefan
  ports:
    - name: https
      port: 443
      protocol: TCP
      targetPort: https
