# No image is published: use this as the base of a kustomization whose `images` names yours (docs/install.md).
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Keeps the APIServices last.
sortOptions:
  order: fifo
resources:
  - namespace.yaml
  - rbac.yaml
  - reader.yaml
  - secret.yaml
  - service.yaml
  - deployment.yaml
  - ../apiservice
