# Made by `cargo xtask generate` from deploy/chart/templates/cert-manager.yaml.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: kubefan-ca
  namespace: kubefan-system
  labels:
    app.kubernetes.io/name: kubefan
spec:
  isCA: true
  commonName: kubefan-ca
  duration: 87600h
  secretName: kubefan-ca
  privateKey:
    algorithm: ECDSA
    # With the same key, a renewed CA still vouches for the certificate that is being served.
    rotationPolicy: Never
  issuerRef:
    name: kubefan-self-signed
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: kubefan-serving
  namespace: kubefan-system
  labels:
    app.kubernetes.io/name: kubefan
spec:
  dnsNames:
    - kubefan.kubefan-system.svc
    - kubefan.kubefan-system.svc.cluster.local
  usages: [digital signature, server auth]
  secretName: kubefan-serving
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    name: kubefan-ca
---
# A private CA, and a serving certificate under it. An issuer of your own will do, if it fills in ca.crt.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: kubefan-self-signed
  namespace: kubefan-system
  labels:
    app.kubernetes.io/name: kubefan
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: kubefan-ca
  namespace: kubefan-system
  labels:
    app.kubernetes.io/name: kubefan
spec:
  ca:
    secretName: kubefan-ca
