apiVersion: v1
kind: Namespace
metadata:
  name: kubefan-system
  labels:
    app.kubernetes.io/name: kubefan
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
