//! kubefan's account on a member, or an agent's on the hub: a ServiceAccount, its role and bindings, and its token Secrets.

use anyhow::anyhow;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::admin::client::{ApiClient, ApiError, BuiltIn, Changes, DryRun, list_labelled, reference};
use crate::admin::rbac::RBAC;
use crate::api::digest::sha256_hex;
use crate::workloads::fields::Fields;

pub const ACCOUNT_LABEL: &str = "kubefan.io/account";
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

/// Operators aggregate their types into this ClusterRole, so a viewer that is bound to it reads them with no new join.
const VIEW: &str = "view";

/// All the rules that the account has through its own bindings, as one role.
pub async fn granted_role(api: &ApiClient, member: &str, id: &str) -> Result<Value, ApiError> {
    let account = name(member, id);
    let is_bound_to_view = api.find::<ClusterRoleBinding>(&view_binding_name(&account)).await?.is_some();

    let mut rules = Vec::new();
    for name in [account.as_str()].into_iter().chain(is_bound_to_view.then_some(VIEW)) {
        let role = api.find::<ClusterRole>(name).await?;
        rules.extend(role.and_then(|role| role.rules).unwrap_or_default());
    }
    Ok(json!({"rules": rules}))
}

fn view_binding_name(account: &str) -> String {
    format!("{account}-{VIEW}")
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
        let binding = api.find::<ClusterRoleBinding>(&self.name).await?;
        let subject = binding.and_then(|binding| binding.subjects?.into_iter().next());
        if let Some(namespace) = subject.and_then(|subject| subject.namespace) {
            self.namespace = namespace;
        }
        Ok(())
    }

    pub fn labels(&self) -> Value {
        json!({"app.kubernetes.io/managed-by": "kubefan", ACCOUNT_LABEL: self.id})
    }

    /// Returns whether there was one.
    pub async fn delete_service_account(&self, api: &ApiClient) -> Result<bool, ApiError> {
        api.delete(&self.reference::<ServiceAccount>(&self.name), DryRun::No).await
    }

    pub async fn delete_secret(&self, api: &ApiClient, name: &str) -> Result<bool, ApiError> {
        api.delete(&self.reference::<Secret>(name), DryRun::No).await
    }

    /// To an object in the account's namespace.
    fn reference<K: BuiltIn>(&self, name: &str) -> Value {
        reference::<K>(Some(&self.namespace), name)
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
        self.binding(&view_binding_name(&self.name), VIEW)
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
            api.delete(&object, DryRun::No).await?;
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
        Ok(stored.last().map(|account| account.text("/metadata/uid")).unwrap_or_default().to_owned())
    }

    /// Makes the namespace if need be, and returns the objects as they are stored.
    pub async fn apply_all(
        &self,
        api: &ApiClient,
        changes: &mut Changes,
        objects: &[Value],
    ) -> anyhow::Result<Vec<Value>> {
        if let Some(namespace) = self.namespace_object()
            && api.find_stored(&namespace).await?.is_none()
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
        changes.apply(api, object).await.map(|applied| applied.stored).map_err(|error| {
            let is_refusal = error.downcast_ref::<ApiError>().is_some_and(ApiError::is_refusal);
            if object["metadata"]["namespace"] != DEFAULT_NAMESPACE || !is_refusal {
                return error;
            }
            anyhow!("{error:#}; if the cluster keeps {DEFAULT_NAMESPACE} to itself, add --member-namespace kubefan")
        })
    }

    pub async fn unbind_from_view(&self, api: &ApiClient) -> Result<bool, ApiError> {
        api.delete(&self.view_binding(), DryRun::No).await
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

    pub async fn token_secrets(&self, api: &ApiClient) -> Result<Vec<Secret>, ApiError> {
        let mut secrets = self.secrets(api).await?;
        secrets.retain(|secret| secret.type_.as_deref() == Some(TOKEN_TYPE));
        Ok(secrets)
    }

    async fn secrets(&self, api: &ApiClient) -> Result<Vec<Secret>, ApiError> {
        list_labelled(api.namespaced(&self.namespace), &format!("{ACCOUNT_LABEL}={}", self.id)).await
    }

    /// Removes the agent too, if there is one. Returns whether there was anything to remove.
    pub async fn remove(&self, api: &ApiClient) -> Result<bool, ApiError> {
        let secrets: Vec<String> = self.secrets(api).await?.iter().map(ResourceExt::name_any).collect();
        let has_agent = secrets.contains(&self.name);

        let mut objects = Vec::from_iter(has_agent.then(|| self.reference::<Deployment>(&self.name)));
        objects.extend(secrets.iter().map(|name| self.reference::<Secret>(name)));
        objects.push(self.reference::<ServiceAccount>(&self.name));
        objects.extend(self.self_revocation());
        objects.push(self.view_binding());
        objects.push(reference::<ClusterRoleBinding>(None, &self.name));
        objects.push(reference::<ClusterRole>(None, &self.name));

        let mut found = false;
        for object in objects {
            found |= api.delete(&object, DryRun::No).await?;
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
