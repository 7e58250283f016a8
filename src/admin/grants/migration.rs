//! Converts grants of format 1, which bind their role on the hub itself and so open the hub's own objects.
//!
//! The holders keep their access throughout. The new rule is added first, and the old rules and bindings go only once
//! every replica has seen it. A run that is interrupted between any two writes is finished by the next.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use http::StatusCode;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, RoleBinding};
use serde_json::{Value, json};

use super::objects::{SELECTOR, Subject, Target, rules_of, subject_id, subjects_of};
use crate::admin::client::{ApiClient, ApiError, DryRun, display_name, elements};
use crate::admin::install::delete_objects;
use crate::admin::rbac::list_kind;
use crate::api::grant::Grant;
use crate::api::names::{FLEET_OF_ALL, PROXY_GROUP, fleet_members_path};
use crate::api::verbs::READ_VERBS;
use crate::server::REVIEW_LIFETIME;
use crate::terminal::info;
use crate::workloads::fields::Fields;

/// For the hub's RBAC and the replicas' watches to see a new rule.
const PROPAGATION: Duration = Duration::from_secs(2);

pub struct OldGrant {
    pub target: Target,
    pub subjects: BTreeSet<Subject>,
    /// Its ClusterRole, if that still has rules of format 1.
    role: Option<Value>,
    /// Its bindings to the role that says which types.
    hub_bindings: Vec<Value>,
    /// Why it cannot be converted without changing who may read what.
    pub obstacle: Option<&'static str>,
}

/// The objects that have one grant's labels.
#[derive(Default)]
struct Labelled {
    role: Option<Value>,
    bindings: Vec<Value>,
}

/// `selector` is `SELECTOR`, or a subject's.
pub async fn find(hub: &ApiClient, selector: &str) -> Result<Vec<OldGrant>, ApiError> {
    let mut grants: BTreeMap<(String, Target), Labelled> = BTreeMap::new();
    let key = |object: &Value| (subject_id(object).to_owned(), Target::of(object));
    for role in list_kind::<ClusterRole>(hub, selector).await? {
        let labelled = grants.entry(key(&role)).or_default();
        labelled.role = Some(role);
    }

    let mut bindings = list_kind::<ClusterRoleBinding>(hub, selector).await?;
    bindings.extend(list_kind::<RoleBinding>(hub, selector).await?);
    for binding in bindings {
        grants.entry(key(&binding)).or_default().bindings.push(binding);
    }

    if grants.is_empty() {
        return Ok(Vec::new());
    }
    // Someone may have bound a grant's role to others, with no labels.
    let all_bindings = list_kind::<ClusterRoleBinding>(hub, "").await?;
    Ok(grants
        .into_iter()
        .filter_map(|((_, target), labelled)| OldGrant::new(target, labelled, &all_bindings))
        .collect())
}

/// Returns how many it converted. Fails, after converting the others, if one cannot be converted.
pub async fn convert_all(hub: &ApiClient) -> anyhow::Result<usize> {
    let found = find(hub, SELECTOR).await.context("cannot read the grants")?;
    let (convertible, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|old| old.obstacle.is_none());
    convert(hub, &convertible).await?;

    let left: Vec<_> = others.iter().filter_map(|old| Some(format!("{old}, since {}", old.obstacle?))).collect();
    ensure!(
        left.is_empty(),
        "these grants were edited, and are left as they are: {}. Replace each with `kubefan grant`, or take it back with --revoke",
        left.join("; ")
    );
    Ok(convertible.len())
}

pub async fn convert(hub: &ApiClient, grants: &[OldGrant]) -> anyhow::Result<()> {
    if grants.is_empty() {
        return Ok(());
    }
    check_server(hub).await?;

    let unfinished = "some grants are not converted yet, so run `kubefan grant --migrate`";
    let mut extended = Vec::new();
    for grant in grants {
        extended.push(grant.add_new_rule(hub).await.context(unfinished)?);
    }

    if extended.iter().any(Option::is_some) {
        let delay = PROPAGATION + REVIEW_LIFETIME.get();
        info(format!("Converting the grants: waiting {} s for every replica to use their new rules", delay.as_secs()));
        tokio::time::sleep(delay).await;
    }

    for (grant, role) in grants.iter().zip(extended) {
        delete_objects(hub, &grant.hub_bindings).await.context(unfinished)?;
        if let Some(role) = role {
            let kept = elements(&role, "/rules").iter().filter(|rule| !is_old_rule(rule, &grant.target));
            set_rules(hub, &role, kept.cloned().collect()).await.context(unfinished)?;
        }
        info(format!("Converted {grant}, which now gives nothing on the hub"));
    }
    Ok(())
}

/// Fails unless the server that the hub routes to knows the new rule.
pub async fn check_server(hub: &ApiClient) -> anyhow::Result<()> {
    let cause = match hub.get_path(&fleet_members_path(FLEET_OF_ALL)).await {
        Ok(_) => return Ok(()),
        // Only such a server has this path.
        Err(error) if error.is(StatusCode::NOT_FOUND) => "no upgraded server answers yet".to_owned(),
        Err(error) => error.to_string(),
    };
    bail!(
        "some grants are in the old format, which opens the hub's own objects, and cannot be converted now ({cause}). Once \
         the upgraded server runs, run `kubefan grant --migrate`"
    )
}

impl OldGrant {
    /// `None` if nothing of format 1 is among the objects.
    fn new(target: Target, labelled: Labelled, all_bindings: &[Value]) -> Option<Self> {
        let Labelled { role, mut bindings } = labelled;
        // A grant's own binding has the name of its role.
        bindings.retain(|binding| binding["roleRef"]["name"] != binding["metadata"]["name"]);
        let role = role.filter(|role| elements(role, "/rules").iter().any(|rule| is_old_rule(rule, &target)));
        let on_hub = |binding: &Value| subjects_of(binding.text("/roleRef/name"), std::slice::from_ref(binding));

        let Some(role) = role else {
            let subjects = bindings.iter().flat_map(on_hub).collect();
            let left_over = Self { target, subjects, role: None, hub_bindings: bindings, obstacle: None };
            return (!left_over.hub_bindings.is_empty()).then_some(left_over);
        };

        let subjects = subjects_of(role.text("/metadata/name"), all_bindings);
        let has_new_rule = Grant::in_rules(&rules_of(&role["rules"])).next().is_some();
        let is_as_labelled = |binding: &Value| {
            let namespace = binding["metadata"]["namespace"].as_str();
            namespace == target.namespace.as_deref() && binding["roleRef"]["kind"] == "ClusterRole"
        };

        let obstacle = if bindings.is_empty() && !has_new_rule {
            Some("the binding that named its role is gone")
        } else if bindings.iter().any(|binding| on_hub(binding) != subjects) {
            Some("its bindings name different subjects")
        } else if !bindings.iter().all(is_as_labelled) {
            Some("a binding differs from what its labels say")
        } else {
            None
        };
        Some(Self { target, subjects, role: Some(role), hub_bindings: bindings, obstacle })
    }

    /// The names of the hub's ClusterRoles that it binds there.
    pub fn bound_roles(&self) -> Vec<&str> {
        self.hub_bindings.iter().map(|binding| binding.text("/roleRef/name")).collect()
    }

    /// Returns the ClusterRole as it is then stored, if it has old rules.
    async fn add_new_rule(&self, hub: &ApiClient) -> anyhow::Result<Option<Value>> {
        let Some(role) = &self.role else { return Ok(None) };
        let present: Vec<_> = Grant::in_rules(&rules_of(&role["rules"])).collect();
        let wanted = self.bound_roles().into_iter().map(|name| self.target.with_role(name));
        let lacking: Vec<_> = wanted.filter(|grant| !present.contains(grant)).collect();
        if lacking.is_empty() {
            return Ok(Some(role.clone()));
        }
        let mut rules = elements(role, "/rules").to_vec();
        rules.push(json!(Grant::rule(&lacking)));
        set_rules(hub, role, rules).await.map(Some)
    }
}

impl fmt::Display for OldGrant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subjects: Vec<_> = self.subjects.iter().map(Subject::to_string).collect();
        let subjects = if subjects.is_empty() { "nobody".to_owned() } else { subjects.join(" and ") };
        write!(out, "the grant of {} to {subjects}", self.target)
    }
}

/// A rule that someone added to the role is none of these, and stays.
fn is_old_rule(rule: &Value, target: &Target) -> bool {
    let of_members = json!({"apiGroups": [PROXY_GROUP], "resources": ["fleets/members"], "resourceNames": [target.fleet], "verbs": ["get"]});
    let of_nodes = json!({"apiGroups": [""], "resources": ["nodes"], "verbs": READ_VERBS});
    *rule == of_members || (*rule == of_nodes && target.namespace.is_none())
}

/// Fails if the role has changed since it was read.
async fn set_rules(hub: &ApiClient, role: &Value, rules: Vec<Value>) -> anyhow::Result<Value> {
    let patch = json!({"metadata": {"resourceVersion": role["metadata"]["resourceVersion"]}, "rules": rules});
    hub.merge_patch(role, &patch, DryRun::No).await.with_context(|| format!("cannot change {}", display_name(role)))
}
