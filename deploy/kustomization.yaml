# No image is published: use this as the base of a kustomization whose `images` names yours (docs/guides/install.md).
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# The APIServices are not here: the server registers them once the hub reaches it.
resources:
  - namespace.yaml
  - rbac.yaml
  - reader.yaml
  - secret.yaml
  - service.yaml
  - deployment.yaml
