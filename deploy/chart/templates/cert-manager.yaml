{{- if .Values.certManager }}
# A private CA, and a serving certificate under it. An issuer of your own will do, if it fills in ca.crt.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: kubefan-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: kubefan-ca
  namespace: {{ .Release.Namespace | quote }}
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
kind: Issuer
metadata:
  name: kubefan-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
spec:
  ca:
    secretName: kubefan-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: kubefan-serving
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: kubefan
spec:
  dnsNames:
    - kubefan.{{ .Release.Namespace }}.svc
    - kubefan.{{ .Release.Namespace }}.svc.cluster.local
  usages: [digital signature, server auth]
  secretName: kubefan-serving
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    name: kubefan-ca
{{- end }}
