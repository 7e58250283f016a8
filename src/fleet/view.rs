//! A fleet as one user may see it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;

use super::authorizer::FleetAuthorizer;
use super::cursor::MAX_MEMBERS;
use super::error::{FleetError, NoSuchObject};
use super::fan_out::MAX_DISCOVERY_AGE;
use super::missing::MissingMembers;
use super::route::{Route, Target};
use crate::api::discovery::catalog::{Catalog, Resource};
use crate::api::error::AuthorizationError;
use crate::api::names::PROXY_GROUP;
use crate::api::path::ResourcePath;
use crate::api::request_info::attributes;
use crate::members::{HealthState, Member, MemberError, Registry, distinct_catalogs};

/// What all fleet views share.
pub struct FleetContext {
    pub registry: Arc<Registry>,
    /// The hub's discovery gives the mirror its types, and a fleet its types until a member's are known.
    pub hub: Option<Arc<HealthState>>,
    pub member_timeout: Duration,
    /// As `RESOURCE.GROUP`, the types that the mirror offers besides the hub's.
    pub extra_mirrored: Vec<String>,
}

#[derive(Clone)]
pub struct FleetView {
    pub(super) context: Arc<FleetContext>,
    pub(super) authorizer: Arc<dyn FleetAuthorizer>,
    name: String,
    pub strict: bool,
    pub(super) is_mirror: bool,
    /// The fleet's members that the user may use, in order of name.
    pub members: Vec<Arc<Member>>,
}

impl FleetView {
    pub async fn open(
        context: Arc<FleetContext>,
        authorizer: Arc<dyn FleetAuthorizer>,
        name: &str,
    ) -> Result<Self, FleetError> {
        let snapshot = context.registry.snapshot();
        let fleet = snapshot.fleets.get(name).ok_or_else(|| NoSuchObject::new(PROXY_GROUP, "fleets", name))?;
        let malformed =
            |problem: &String| FleetError::MalformedFleet { name: name.to_owned(), problem: problem.clone() };
        let definition = fleet.definition.as_ref().map_err(malformed)?;
        let members = snapshot.members.iter().filter(|member| fleet.includes(member)).cloned().collect();
        let members = authorizer.permitted_members(members).await?;
        Ok(Self { context, authorizer, name: name.to_owned(), strict: definition.strict, is_mirror: false, members })
    }

    /// The same view with the present members and rights.
    pub(super) async fn reopen(&self) -> Result<Self, FleetError> {
        self.authorizer.authorize_endpoint().await?;
        let reopened = Self::open(self.context.clone(), self.authorizer.clone(), &self.name).await?;
        Ok(Self { strict: self.strict || reopened.strict, is_mirror: self.is_mirror, ..reopened })
    }

    /// Finds the path's type in the members' discovery.
    pub async fn resolve(&self, path: &ResourcePath) -> Result<Resource, FleetError> {
        let find = |catalog: Arc<Catalog>| catalog.resource(&path.group, &path.version, &path.resource).cloned();
        let of_members = || self.members.iter().find_map(|member| find(member.health().catalog.clone()?));
        let has_no_catalog = || self.members.iter().all(|member| member.health().catalog.is_none());
        let of_hub = || (self.is_mirror || has_no_catalog()).then(|| find(self.context.hub_catalog()?))?;
        if let Some(resource) = of_members().or_else(of_hub) {
            return Ok(resource);
        }
        join_all(self.members.iter().map(|member| member.health_state.refresh_discovery(MAX_DISCOVERY_AGE))).await;
        of_members().ok_or_else(|| match self.members.first().filter(|_| has_no_catalog()) {
            Some(member) => FleetError::of_member(member.name(), MemberError::unavailable(&member.health().message)),
            None => FleetError::NoSuchType(format!(
                "no cluster of this fleet is known to serve {} in {}",
                path.type_name(),
                path.api_version()
            )),
        })
    }

    /// The route's targets on which the user may do `verb`. The others are added to `missing`.
    pub(super) async fn authorized_targets(
        &self,
        route: &Route,
        verb: &str,
        missing: &mut MissingMembers,
    ) -> Result<Vec<Target>, FleetError> {
        if route.targets.len() > MAX_MEMBERS {
            return Err(FleetError::TooManyMembers(route.targets.len()));
        }
        let read = attributes(verb, &route.path, route.name.as_deref());
        let mut decisions = HashMap::new();
        let mut authorized = Vec::with_capacity(route.targets.len());
        for target in &route.targets {
            let access = &target.member.record.access;
            if !decisions.contains_key(access) {
                decisions.insert(access, self.authorizer.authorize_read(&read, access).await);
            }
            match &decisions[access] {
                Ok(()) => authorized.push(target.clone()),
                Err(AuthorizationError::Forbidden(reason)) => {
                    missing.add(target.member.name(), MemberError::forbidden(reason));
                }
                Err(error) => return Err(error.clone().into()),
            }
        }
        Ok(authorized)
    }

    /// Each different catalog of the members once, or else the hub's.
    pub(super) fn catalogs(&self) -> Vec<Arc<Catalog>> {
        let mut catalogs = distinct_catalogs(&self.members);
        if catalogs.is_empty() {
            catalogs.extend(self.context.hub_catalog());
        }
        catalogs
    }
}

impl FleetContext {
    pub(super) fn hub_catalog(&self) -> Option<Arc<Catalog>> {
        self.hub.as_ref()?.current().catalog.clone()
    }
}
