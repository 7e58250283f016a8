# What each source of imports reads on the hub, besides the Secrets in its namespaces. The chart and `kubefan install`
# both make their roles from this file. `namespace` is where the system keeps its credentials by default.
kubeadmiral:
  namespace: kube-admiral-system
  clusterScoped: {core.kubeadmiral.io: federatedclusters}
karmada:
  namespace: karmada-cluster
  clusterScoped: {cluster.karmada.io: clusters}
argocd:
  namespace: argocd
cluster-api:
  namespaced: {cluster.x-k8s.io: clusters}
clusterprofile:
  namespaced: {multicluster.x-k8s.io: clusterprofiles}
