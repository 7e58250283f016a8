# deploy/ with a certificate from cert-manager. Use it as the base of a kustomization that names your image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../deploy
  - cert-manager.yaml
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-cert-file=/etc/kubefan/tls/tls.crt}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-private-key-file=/etc/kubefan/tls/tls.key}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-ca-file=/etc/kubefan/tls/ca.crt}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts
        value: [{name: tls, mountPath: /etc/kubefan/tls, readOnly: true}]
      - op: add
        path: /spec/template/spec/volumes
        value: [{name: tls, secret: {secretName: kubefan-serving}}]
  # The server then keeps no certificate, so it loses its Secret and the right to write it.
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: Secret
      metadata: {name: kubefan-tls, namespace: kubefan-system}
  - target: {kind: Role, name: kubefan}
    patch: |
      - {op: test, path: /rules/1/resourceNames/0, value: kubefan-tls}
      - {op: remove, path: /rules/1}
