//! Other systems' member records, in the shapes that those systems write.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use xtask::Client;

/// A member, and the token that a record holds for it.
pub struct Login<'a> {
    pub member: &'a Client,
    pub token: &'a str,
}

/// Each function's first object is the one whose deletion removes the member. All label it `env=prod`.
pub type Shape = fn(&str, &Login) -> Vec<Value>;

pub fn definitions() -> Vec<Value> {
    let types = [
        ("core.kubeadmiral.io", "v1alpha1", "FederatedCluster", "Cluster"),
        ("cluster.karmada.io", "v1alpha1", "Cluster", "Cluster"),
        ("cluster.x-k8s.io", "v1beta1", "Cluster", "Namespaced"),
        ("multicluster.x-k8s.io", "v1alpha1", "ClusterProfile", "Namespaced"),
    ];
    let definitions = types.map(|(group, version, kind, scope)| {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let versions = json!([{"name": version, "served": true, "storage": true, "schema": schema}]);
        json!({
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions},
        })
    });
    definitions.into()
}

pub fn secret(namespace: &str, name: &str, labels: Value, data: &[(&str, &str)]) -> Value {
    let data: Value = data.iter().map(|(key, value)| (*key, STANDARD.encode(value))).collect();
    let metadata = json!({"namespace": namespace, "name": name, "labels": labels});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})
}

fn object(api_version: &str, kind: &str, namespace: Option<&str>, name: &str, spec: Value) -> Value {
    let metadata = json!({"namespace": namespace, "name": name, "labels": {"env": "prod"}});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

impl Login<'_> {
    pub fn kubeconfig(&self) -> Value {
        self.member.with_token(self.token).kubeconfig_json("admin@shop")
    }
}

pub fn kubeadmiral(name: &str, login: &Login) -> Vec<Value> {
    let address = format!("127.0.0.1:{}", login.member.port());
    let spec = json!({"apiEndpoint": address, "useServiceAccount": true, "secretRef": {"name": name}});
    let data = [
        ("certificate-authority-data", login.member.authority_pem()),
        ("service-account-token-data", login.token),
        ("bootstrap-token-data", "spent"),
    ];
    let cluster = object("core.kubeadmiral.io/v1alpha1", "FederatedCluster", None, name, spec);
    vec![cluster, secret("kube-admiral-system", name, json!({}), &data)]
}

pub fn karmada(name: &str, login: &Login) -> Vec<Value> {
    let spec = json!({
        "syncMode": "Push",
        "apiEndpoint": login.member.url(),
        "secretRef": {"namespace": "karmada-cluster", "name": name},
        "impersonatorSecretRef": {"namespace": "karmada-cluster", "name": format!("{name}-impersonator")},
    });
    let data = [("caBundle", login.member.authority_pem()), ("token", login.token)];
    let cluster = object("cluster.karmada.io/v1alpha1", "Cluster", None, name, spec);
    vec![cluster, secret("karmada-cluster", name, json!({}), &data)]
}

pub fn argocd(name: &str, login: &Login) -> Vec<Value> {
    let tls = json!({"insecure": false, "caData": STANDARD.encode(login.member.authority_pem())});
    vec![argocd_with(name, login, &json!({"bearerToken": login.token, "tlsClientConfig": tls}).to_string())]
}

pub fn argocd_with(name: &str, login: &Login, config: &str) -> Value {
    let labels = json!({"argocd.argoproj.io/secret-type": "cluster", "env": "prod"});
    let data = [("name", name), ("server", &login.member.url()), ("config", config)];
    secret("argocd", &format!("cluster-{}", name.to_lowercase().replace('_', ".")), labels, &data)
}

pub fn cluster_api(name: &str, login: &Login) -> Vec<Value> {
    let labels = json!({"cluster.x-k8s.io/cluster-name": name});
    let mut objects = vec![
        secret("capi", &format!("{name}-kubeconfig"), labels.clone(), &[("value", &login.kubeconfig().to_string())]),
        secret("capi", &format!("{name}-user-kubeconfig"), labels, &[("value", "not a member")]),
    ];
    objects.iter_mut().for_each(|secret| secret["type"] = json!("cluster.x-k8s.io/secret"));
    objects.push(object("cluster.x-k8s.io/v1beta1", "Cluster", Some("capi"), name, json!({})));
    objects
}

pub fn cluster_profile(name: &str, login: &Login) -> Vec<Value> {
    let profile = profile_with(name, login, "secretreader", json!({"clusterName": name}));
    vec![profile, secret("profiles", name, json!({}), &[("token", login.token)])]
}

pub fn profile_with(name: &str, login: &Login, provider: &str, settings: Value) -> Value {
    let spec = json!({"clusterManager": {"name": "lab"}});
    let mut profile = object("multicluster.x-k8s.io/v1alpha1", "ClusterProfile", Some("profiles"), name, spec);
    let cluster = json!({
        "server": login.member.url(),
        "certificate-authority-data": STANDARD.encode(login.member.authority_pem()),
        "extensions": [{"name": "client.authentication.k8s.io/exec", "extension": settings}],
    });
    profile["status"] = json!({"accessProviders": [{"name": "google"}, {"name": provider, "cluster": cluster}]});
    profile
}
