# Made by `cargo xtask generate` from deploy/chart/templates/secret.yaml.
# The server fills this with its CA and certificate. It has no `data`, so that applying it again keeps them.
apiVersion: v1
kind: Secret
metadata:
  name: kubefan-tls
  namespace: kubefan-system
  labels:
    app.kubernetes.io/name: kubefan
type: Opaque
