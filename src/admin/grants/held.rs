//! Who holds which grant.

use std::collections::BTreeSet;

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding};

use super::migration;
use super::objects::{SELECTOR, Subject, rules_of, subjects_of};
use crate::admin::client::{ApiClient, ApiError};
use crate::admin::rbac::list_kind;
use crate::api::digest::sha256_hex;
use crate::api::grant::Grant;
use crate::api::shell::command_line;
use crate::members::name_on_member;
use crate::workloads::fields::Fields;

const NAME_HASH_BYTES: usize = 5;
/// Stands for the role of an old grant whose binding to it is gone.
const UNKNOWN_ROLE: &str = "ROLE";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct HeldGrant {
    pub subject: Subject,
    pub grant: Grant,
    /// It is of format 1, and so binds its role on the hub too.
    pub is_old: bool,
}

impl HeldGrant {
    /// Finds them by their rules and not by their labels, as the server does.
    pub async fn list(hub: &ApiClient) -> Result<BTreeSet<Self>, ApiError> {
        let bindings = list_kind::<ClusterRoleBinding>(hub, "").await?;
        let mut held = BTreeSet::new();
        for role in list_kind::<ClusterRole>(hub, "").await? {
            for grant in Grant::in_rules(&rules_of(&role["rules"])) {
                let subjects = subjects_of(role.text("/metadata/name"), &bindings);
                held.extend(subjects.into_iter().map(|subject| Self { subject, grant: grant.clone(), is_old: false }));
            }
        }

        for old in migration::find(hub, SELECTOR).await? {
            let roles = Some(old.bound_roles()).filter(|roles| !roles.is_empty()).unwrap_or(vec![UNKNOWN_ROLE]);
            for grant in roles.into_iter().map(|role| old.target.with_role(role)) {
                let subjects = old.subjects.iter().cloned();
                held.extend(subjects.map(|subject| Self { subject, grant: grant.clone(), is_old: true }));
            }
        }
        Ok(held)
    }

    /// The subject's name on an `impersonate` member with this identity prefix.
    pub fn name_on_member(&self, prefix: Option<&str>) -> String {
        let on_hub = match self.subject.kind.as_str() {
            "ServiceAccount" => format!("system:serviceaccount:{}", self.subject.name.replace('/', ":")),
            _ => self.subject.name.clone(),
        };
        name_on_member(&on_hub, prefix)
    }

    /// The command that gives the subject the same role on such a member.
    pub fn binding_command(&self, prefix: Option<&str>) -> String {
        let flag = if self.subject.kind == "Group" { "--group" } else { "--user" };
        let subject = format!("{flag}={}", self.name_on_member(prefix));
        let role = format!("--clusterrole={}", self.grant.role);
        let name = format!("kubefan-grant-{}", sha256_hex(format!("{subject} {role}"), NAME_HASH_BYTES));
        match &self.grant.namespace {
            Some(namespace) => {
                command_line(["kubectl", "create", "rolebinding", &name, "-n", namespace, &role, &subject])
            }
            None => command_line(["kubectl", "create", "clusterrolebinding", &name, &role, &subject]),
        }
    }
}
