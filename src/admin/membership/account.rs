//! kubefan's account on a member, or an agent's on the hub: a ServiceAccount, its role and bindings, and its token Secrets.

use anyhow::anyhow;
use serde_json::{Value, json};

use crate::admin::client::{ApiClient, ApiError, Changes, elements, path_of, text};
use crate::api::digest::sha256_hex;

pub const ACCOUNT_LABEL: &str = "kubefan.io/account";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
pub const CLUSTER_ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
pub const ID_BYTES: usize = 5;

/// It exists on every cluster and only administrators can write to it, so `join` need not create a namespace.
pub const DEFAULT_NAMESPACE: &str = "kube-system";
/// Managed clusters allow no pods of their users in `kube-system`.
pub const AGENT_NAMESPACE: &str = "kubefan-agent";
pub const TOKEN_TYPE: &str = "kubernetes.io/service-account-token";

/// Distinguishes the accounts that several hubs, or several names on one hub, have on the same member. It is derived
/// rather than random, so that a later run finds the account of one that was killed before storing its record.
pub fn derive_id(hub_uid: &str, hub_namespace: &str, member: &str) -> String {
    sha256_hex(format!("{hub_uid}/{hub_namespace}/{member}"), ID_BYTES)
}

pub fn is_id(text: &str) -> bool {
    text.len() == 2 * ID_BYTES && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Eight hex digits.
pub fn random_suffix() -> anyhow::Result<String> {
    let mut random = [0; 4];
    aws_lc_rs::rand::fill(&mut random).map_err(|_| anyhow!("the system gives no random numbers"))?;
    Ok(format!("{:08x}", u32::from_be_bytes(random)))
}

fn name(member: &str, id: &str) -> String {
    format!("kubefan-{member}-{id}")
}

pub fn role_path(member: &str, id: &str) -> String {
    format!("{CLUSTER_ROLES}/{}", name(member, id))
}

/// Operators aggregate their types into this ClusterRole, so a viewer that is bound to it reads them with no new join.
const VIEW: &str = "view";

/// All the rules that the account has through its own bindings, as one role.
pub async fn granted_role(api: &ApiClient, member: &str, id: &str) -> Result<Value, ApiError> {
    let mut paths = vec![role_path(member, id)];
    if api.find(&view_binding_path(&name(member, id))).await?.is_some() {
        paths.push(format!("/apis/{RBAC}/clusterroles/{VIEW}"));
    }
    let mut rules = Vec::new();
    for path in paths {
        rules.extend_from_slice(elements(&api.find(&path).await?.unwrap_or_default(), "/rules"));
    }
    Ok(json!({"rules": rules}))
}

fn view_binding_path(account: &str) -> String {
    format!("/apis/{RBAC}/clusterrolebindings/{account}-{VIEW}")
}

#[derive(PartialEq)]
pub struct Account {
    pub id: String,
    pub name: String,
    pub namespace: String,
}

impl Account {
    pub fn new(member: &str, id: String, namespace: &str) -> Self {
        Self { name: name(member, &id), id, namespace: namespace.to_owned() }
    }

    /// If the account exists, takes its namespace from its binding, which is created before the namespaced objects and
    /// deleted after them.
    pub async fn locate(&mut self, api: &ApiClient) -> Result<(), ApiError> {
        let binding = api.find(&format!("/apis/{RBAC}/clusterrolebindings/{}", self.name)).await?;
        if let Some(bound) = binding.as_ref().and_then(|binding| binding["subjects"][0]["namespace"].as_str()) {
            bound.clone_into(&mut self.namespace);
        }
        Ok(())
    }

    pub fn labels(&self) -> Value {
        json!({"app.kubernetes.io/managed-by": "kubefan", ACCOUNT_LABEL: self.id})
    }

    pub fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/serviceaccounts/{}", self.namespace, self.name)
    }

    pub fn secret_path(&self, secret: &str) -> String {
        format!("/api/v1/namespaces/{}/secrets/{secret}", self.namespace)
    }

    /// The role, its binding and the ServiceAccount.
    pub fn objects(&self, rules: &[Value]) -> Vec<Value> {
        let Self { name, namespace, .. } = self;
        let metadata = json!({"name": name, "labels": self.labels()});
        let role = json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": metadata, "rules": rules});
        let service_account = json!({
            "apiVersion": "v1",
            "kind": "ServiceAccount",
            "metadata": {"name": name, "namespace": namespace, "labels": self.labels()},
            "automountServiceAccountToken": false,
        });
        vec![role, self.binding(name, name), service_account]
    }

    pub fn view_binding(&self) -> Value {
        self.binding(&format!("{}-{VIEW}", self.name), VIEW)
    }

    /// A Role and its binding that let the account delete its own ServiceAccount, and so revoke its tokens.
    pub fn self_revocation(&self) -> [Value; 2] {
        let Self { name, namespace, .. } = self;
        let metadata = json!({"name": name, "namespace": namespace, "labels": self.labels()});
        let rule =
            json!({"apiGroups": [""], "resources": ["serviceaccounts"], "resourceNames": [name], "verbs": ["delete"]});
        let role = json!({"apiVersion": RBAC, "kind": "Role", "metadata": metadata, "rules": [rule]});

        let mut binding = self.binding(name, name);
        binding["kind"] = json!("RoleBinding");
        binding["metadata"] = metadata;
        binding["roleRef"]["kind"] = json!("Role");
        [role, binding]
    }

    pub async fn remove_self_revocation(&self, api: &ApiClient) -> Result<(), ApiError> {
        for object in self.self_revocation() {
            api.delete(&path_of(&object)).await?;
        }
        Ok(())
    }

    /// `None` for one that every cluster has. It has no labels, since it may hold other things too.
    pub fn namespace_object(&self) -> Option<Value> {
        let is_built_in = self.namespace == "default" || self.namespace == DEFAULT_NAMESPACE;
        (!is_built_in).then(|| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}}))
    }

    /// Returns the ServiceAccount's uid.
    pub async fn apply(&self, api: &ApiClient, changes: &mut Changes, rules: &[Value]) -> anyhow::Result<String> {
        let stored = self.apply_all(api, changes, &self.objects(rules)).await?;
        Ok(stored.last().map(|account| text(account, "/metadata/uid")).unwrap_or_default().to_owned())
    }

    /// Makes the namespace if need be, and returns the objects as they are stored.
    pub async fn apply_all(
        &self,
        api: &ApiClient,
        changes: &mut Changes,
        objects: &[Value],
    ) -> anyhow::Result<Vec<Value>> {
        if let Some(namespace) = self.namespace_object()
            && api.find(&path_of(&namespace)).await?.is_none()
        {
            changes.apply(api, &namespace).await?;
        }
        let mut stored = Vec::new();
        for object in objects {
            stored.push(self.apply_one(api, changes, object).await?);
        }
        Ok(stored)
    }

    /// GKE Autopilot and managed OpenShift refuse objects in `kube-system`, each with a code of its own.
    pub async fn apply_one(&self, api: &ApiClient, changes: &mut Changes, object: &Value) -> anyhow::Result<Value> {
        changes.apply(api, object).await.map(|(stored, _)| stored).map_err(|error| {
            let code = error.downcast_ref::<ApiError>().and_then(|error| error.code);
            if object["metadata"]["namespace"] != DEFAULT_NAMESPACE || !code.is_some_and(|code| code.is_client_error())
            {
                return error;
            }
            anyhow!("{error:#}; if the cluster keeps {DEFAULT_NAMESPACE} to itself, add --member-namespace kubefan")
        })
    }

    pub async fn unbind_from_view(&self, api: &ApiClient) -> Result<bool, ApiError> {
        api.delete(&view_binding_path(&self.name)).await
    }

    fn binding(&self, name: &str, role: &str) -> Value {
        json!({
            "apiVersion": RBAC,
            "kind": "ClusterRoleBinding",
            "metadata": {"name": name, "labels": self.labels()},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": self.name, "namespace": self.namespace}],
        })
    }

    pub async fn token_secrets(&self, api: &ApiClient) -> Result<Vec<Value>, ApiError> {
        Ok(self.secrets(api).await?.into_iter().filter(|secret| secret["type"] == TOKEN_TYPE).collect())
    }

    async fn secrets(&self, api: &ApiClient) -> Result<Vec<Value>, ApiError> {
        let collection = format!("/api/v1/namespaces/{}/secrets", self.namespace);
        api.list(&collection, &format!("{ACCOUNT_LABEL}={}", self.id)).await
    }

    /// Removes the agent too, if there is one. Returns whether there was anything to remove.
    pub async fn remove(&self, api: &ApiClient) -> Result<bool, ApiError> {
        let secrets = self.secrets(api).await?;
        let has_agent = secrets.iter().any(|secret| secret["metadata"]["name"] == self.name);
        let deployment = format!("/apis/apps/v1/namespaces/{}/deployments/{}", self.namespace, self.name);
        let mut paths = Vec::from_iter(has_agent.then_some(deployment));
        paths.extend(secrets.iter().map(|secret| self.secret_path(text(secret, "/metadata/name"))));
        paths.push(self.path());
        paths.extend(self.self_revocation().iter().map(path_of));
        paths.push(view_binding_path(&self.name));
        paths.extend(["clusterrolebindings", "clusterroles"].map(|kind| format!("/apis/{RBAC}/{kind}/{}", self.name)));
        let mut found = false;
        for path in paths {
            found |= api.delete(&path).await?;
        }
        Ok(found)
    }

    /// Does what `remove` does, for an administrator of the member. It needs no hub, and is safe once the name is reused.
    pub fn removal_command(&self) -> String {
        let kinds = "deployments,secrets,serviceaccounts,rolebindings,roles,clusterrolebindings,clusterroles";
        format!("kubectl delete {kinds} -A -l {ACCOUNT_LABEL}={}", self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `unjoin` finds an account by this value after its record is gone, so it may never change.
    #[test]
    fn the_id_is_stable() {
        assert_eq!(derive_id("hub", "kubefan-system", "east"), "c6ce48438e");
    }
}
