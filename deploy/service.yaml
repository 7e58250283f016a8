# Made by `cargo xtask generate` from deploy/chart/templates/service.yaml.
apiVersion: v1
kind: Service
metadata:
  name: kubefan
  namespace: kubefan-system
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
