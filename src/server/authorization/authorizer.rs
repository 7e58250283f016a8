//! The three checks of every request: the endpoint, the members, and the objects.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;

use super::action::{Action, cluster_access, covered_cluster, members_access};
use super::grants::HubGrants;
use super::hub_rights::HubRights;
use super::viewer;
use crate::api::error::AuthorizationError;
use crate::api::path::type_name;
use crate::api::review::{AccessSpec, ResourceAttributes};
use crate::api::user::UserInfo;
use crate::fleet::FleetAuthorizer;
use crate::members::{Access, JOINED_SOURCE, Member, Registry};
use crate::server::hub_reviews::HubReviews;

const ON_THE_HUB: &str = " on the hub";
const BEYOND_GRANTS: &str = ": no grant gives that there, and `kubefan grant --list` shows yours";

pub struct Authorizer {
    /// `None` with no hub, where the one user may do all that their own credentials allow.
    pub reviews: Option<Arc<HubReviews>>,
    pub grants: Arc<HubGrants>,
    /// Says which clusters a grant on a fleet stands for.
    pub registry: Arc<Registry>,
    pub allow_writes: bool,
    /// For advice: the command that runs kubectl against such a server, with writes allowed.
    pub kubectl: String,
}

/// An authenticated user, authorized for the endpoint that they called.
#[derive(Clone)]
pub struct AuthorizedUser {
    pub info: Arc<UserInfo>,
    authorizer: Arc<Authorizer>,
    endpoint: Arc<AccessSpec>,
}

impl AuthorizedUser {
    /// Repeats the hub's check of the outer URL, so that calling kubefan directly gains nothing.
    pub async fn authorize(
        authorizer: Arc<Authorizer>,
        info: Arc<UserInfo>,
        endpoint: AccessSpec,
    ) -> Result<Self, AuthorizationError> {
        let user = Self { info, authorizer, endpoint: Arc::new(endpoint) };
        user.authorize_endpoint().await.map(|()| user)
    }

    pub async fn authorize_member(&self, name: &str) -> Result<(), AuthorizationError> {
        self.authorize_url(&cluster_access("get", "proxy", name)).await
    }

    /// Checks that the user may list the `Cluster`s of the fleet.
    pub async fn authorize_members_of(&self, fleet: &str) -> Result<(), AuthorizationError> {
        let Some(rights) = self.hub_rights() else { return Ok(()) };
        if rights.has_whole_fleet(fleet).await? { Ok(()) } else { Err(self.forbidden(&members_access(fleet))) }
    }

    /// Whether grants are all that the user has on this member.
    pub async fn is_limited_to_grants(&self, member: &Arc<Member>) -> Result<bool, AuthorizationError> {
        let Some(rights) = self.hub_rights() else { return Ok(false) };
        Ok(!rights.not_used_directly(vec![member.clone()]).await?.is_empty())
    }

    /// Checks that kubefan may pass the action on to the member, whose own RBAC may still refuse it.
    pub async fn authorize_action(&self, member: &Arc<Member>, action: &Action) -> Result<(), AuthorizationError> {
        if action.required_grants().is_empty() {
            return self.authorize_read(member, &action.access).await;
        }
        let lacking = self.lacking_for_write(member, action).await?;
        if lacking.is_empty() { Ok(()) } else { Err(AuthorizationError::Forbidden(lacking.join("; "))) }
    }

    async fn authorize_read(&self, member: &Arc<Member>, access: &AccessSpec) -> Result<(), AuthorizationError> {
        if let Some(read) = &access.resource_attributes {
            let refusal = self.refusals(read, vec![member.clone()]).await?.into_values().next();
            return refusal.map_or(Ok(()), |reason| Err(AuthorizationError::Forbidden(reason)));
        }

        let read = access.non_resource_attributes.clone().unwrap_or_default();
        match (viewer::authorize_path(&read), &member.record.access) {
            (Ok(()), _) => Ok(()),
            (Err(refusal), Access::Viewer { .. }) => Err(refusal),
            (Err(_), _) if self.is_limited_to_grants(member).await? => {
                Err(AuthorizationError::Forbidden(refusal_text(&self.info, access, BEYOND_GRANTS)))
            }
            (Err(_), _) => Ok(()),
        }
    }

    /// Everything that stands in the way of a write or a tunnel, so that one refusal can name it all.
    pub async fn lacking_for_write(&self, member: &Member, action: &Action) -> Result<Vec<String>, AuthorizationError> {
        let name = member.name();
        let mut lacking = Vec::new();
        lacking.extend(self.missing_flag().map(str::to_owned));
        if matches!(member.record.access, Access::Viewer { .. }) {
            let remedy = match member.record.source {
                JOINED_SOURCE => format!("`kubefan join {name} --access impersonate`"),
                _ => "the access mode impersonate".to_owned(),
            };
            lacking.push(format!("a viewer member is read-only: writes and tunnels need {remedy}"));
        }

        let grants = action.required_grants().into_iter().map(|grant| cluster_access("create", grant, name));
        for grant in grants.chain([cluster_access(action.proxy_verb(), "proxy", name)]) {
            if !self.hub_allows(&grant).await? {
                lacking.push(self.forbidden(&grant).to_string());
            }
        }

        // A grant lets her know the member, but is no part of the right to write.
        let use_of_member = cluster_access("get", "proxy", name);
        if lacking.is_empty() && !self.hub_allows(&use_of_member).await? {
            lacking.push(self.forbidden(&use_of_member).to_string());
        }
        Ok(lacking)
    }

    /// Why nobody may write, if that is so.
    pub fn missing_flag(&self) -> Option<&'static str> {
        (!self.authorizer.allow_writes).then_some(match self.authorizer.reviews {
            Some(_) => "kubefan is read-only: writes and tunnels need `kubefan serve --allow-writes`",
            None => "kubefan local is read-only: writes and tunnels need --allow-writes",
        })
    }

    pub fn kubectl(&self) -> &str {
        &self.authorizer.kubectl
    }

    /// Checks that the user may also send this action to the endpoint that they called.
    pub async fn authorize_endpoint_for(&self, action: &Action) -> Result<(), AuthorizationError> {
        let mut endpoint = AccessSpec::clone(&self.endpoint);
        endpoint.resource_attributes.iter_mut().for_each(|it| action.proxy_verb().clone_into(&mut it.verb));
        self.authorize_url(&endpoint).await
    }

    /// A grant on one of a member's fleets opens its URL too. Each read there is then checked by itself.
    async fn authorize_url(&self, access: &AccessSpec) -> Result<(), AuthorizationError> {
        if self.hub_allows(access).await? {
            return Ok(());
        }
        if let Some((rights, member)) = self.hub_rights().zip(self.covered_member(access))
            && rights.without_grant(vec![member]).await?.is_empty()
        {
            return Ok(());
        }
        Err(self.forbidden(access))
    }

    /// Grants play no part in this.
    async fn hub_allows(&self, access: &AccessSpec) -> Result<bool, AuthorizationError> {
        let Some(rights) = self.hub_rights() else { return Ok(true) };
        if rights.allows(access).await? {
            return Ok(true);
        }
        let Some(member) = self.covered_member(access) else { return Ok(false) };
        Ok(rights.without_fleets_members(vec![member]).await?.is_empty())
    }

    fn covered_member(&self, access: &AccessSpec) -> Option<Arc<Member>> {
        self.authorizer.registry.snapshot().member(covered_cluster(access)?).cloned()
    }

    fn hub_rights(&self) -> Option<HubRights<'_>> {
        Some(HubRights {
            user: &self.info,
            reviews: self.authorizer.reviews.as_deref()?,
            grants: self.authorizer.grants.current(),
            snapshot: self.authorizer.registry.snapshot(),
        })
    }

    fn forbidden(&self, access: &AccessSpec) -> AuthorizationError {
        AuthorizationError::Forbidden(refusal_text(&self.info, access, ON_THE_HUB))
    }
}

#[async_trait]
impl FleetAuthorizer for AuthorizedUser {
    fn user(&self) -> &Arc<UserInfo> {
        &self.info
    }

    async fn authorize_endpoint(&self) -> Result<(), AuthorizationError> {
        self.authorize_url(&self.endpoint).await
    }

    fn allows_writes(&self) -> bool {
        self.authorizer.allow_writes
    }

    async fn permitted_members(
        &self,
        fleet: &str,
        members: Vec<Arc<Member>>,
    ) -> Result<Vec<Arc<Member>>, AuthorizationError> {
        let Some(rights) = self.hub_rights() else { return Ok(members) };
        if rights.uses_every_member().await? || rights.has_whole_fleet(fleet).await? {
            return Ok(members);
        }
        let unusable = rights.unusable(members.clone()).await?;
        let unusable = names_of(&unusable);
        let permitted: Vec<_> = members.into_iter().filter(|member| !unusable.contains(member.name())).collect();
        if permitted.is_empty() { Err(self.forbidden(&cluster_access("get", "proxy", ""))) } else { Ok(permitted) }
    }

    async fn refusals(
        &self,
        read: &ResourceAttributes,
        mut members: Vec<Arc<Member>>,
    ) -> Result<HashMap<String, String>, AuthorizationError> {
        let mut refusals = HashMap::new();
        members.retain(|member| {
            let Access::Viewer { with_secrets } = member.record.access else { return true };
            let Err(refusal) = viewer::authorize_read(read, with_secrets) else { return true };
            refusals.insert(member.name().to_owned(), refusal.to_string());
            false
        });
        let Some(rights) = self.hub_rights().filter(|_| !members.is_empty()) else { return Ok(refusals) };

        let unreadable = rights.unreadable(read, members).await?;
        let without_grant = rights.without_grant(unreadable.clone()).await?;
        let without_grant = names_of(&without_grant);
        for member in unreadable {
            let cause = if without_grant.contains(member.name()) { ON_THE_HUB } else { BEYOND_GRANTS };
            refusals.insert(member.name().to_owned(), refusal_text(&self.info, &read.clone().into(), cause));
        }
        Ok(refusals)
    }
}

fn names_of(members: &[Arc<Member>]) -> HashSet<&str> {
    members.iter().map(|member| member.name()).collect()
}

/// In kube-apiserver's words, which people and programs search for.
fn refusal_text(user: &UserInfo, access: &AccessSpec, cause: &str) -> String {
    let user = &user.name;
    let Some(ResourceAttributes { namespace, verb, group, resource, subresource, name, .. }) =
        &access.resource_attributes
    else {
        let asked = access.non_resource_attributes.clone().unwrap_or_default();
        return format!("forbidden: User {user:?} cannot {} path {:?}{cause}", asked.verb, asked.path);
    };

    let object =
        if name.is_empty() { type_name(group, resource) } else { format!("{} {name:?}", type_name(group, resource)) };
    let resource = if subresource.is_empty() { resource.clone() } else { format!("{resource}/{subresource}") };
    let scope = if namespace.is_empty() {
        "at the cluster scope".to_owned()
    } else {
        format!("in the namespace {namespace:?}")
    };
    format!(
        "{object} is forbidden: User {user:?} cannot {verb} resource {resource:?} in API group {group:?} {scope}{cause}"
    )
}
