//! The accounts with which a member's agents dial the hub.
//!
//! Each token has a ServiceAccount of its own, since a replica learns from the hub who has dialed, and not with which
//! token. The accounts of one member share the first part of their names.

use k8s_openapi::api::rbac::v1::ClusterRole;
use kube::ResourceExt;

use super::account::{self, Account, random_suffix};
use crate::admin::client::{ApiClient, ApiError, list_labelled};
use crate::api::digest::sha256_hex;

pub struct HubAccounts {
    member: String,
    id_prefix: String,
    namespace: String,
}

impl HubAccounts {
    /// `namespace` is kubefan's. The ids differ from that on the member, since a hub may be its own member.
    pub fn new(member: &str, id_on_member: &str, namespace: &str) -> Self {
        let id_prefix = sha256_hex(format!("{id_on_member}/agent"), account::ID_BYTES);
        Self { member: format!("agent-{member}"), id_prefix, namespace: namespace.to_owned() }
    }

    /// The account of a record that names none, and whose tokens share it.
    pub fn shared(&self) -> Account {
        self.with_suffix("")
    }

    pub fn for_new_token(&self) -> anyhow::Result<Account> {
        Ok(self.with_suffix(&random_suffix()?))
    }

    /// `None` if that is no account of this member.
    pub fn named(&self, name: &str) -> Option<Account> {
        let suffix = name.strip_prefix(&self.shared().name)?;
        suffix.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| self.with_suffix(suffix))
    }

    pub fn among(&self, names: &[String]) -> Vec<Account> {
        names.iter().filter_map(|name| self.named(name)).collect()
    }

    fn with_suffix(&self, suffix: &str) -> Account {
        Account::new(&self.member, format!("{}{suffix}", self.id_prefix), &self.namespace)
    }
}

/// All of kubefan's accounts on the hub, by their roles, which are made first and deleted last.
pub async fn account_names(hub: &ApiClient) -> Result<Vec<String>, ApiError> {
    let roles = list_labelled(hub.all::<ClusterRole>(), account::ACCOUNT_LABEL).await?;
    Ok(roles.iter().map(ResourceExt::name_any).collect())
}
