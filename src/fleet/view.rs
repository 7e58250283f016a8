//! A fleet as one user may see it.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::authorizer::FleetAuthorizer;
use super::cursor::MAX_MEMBERS;
use super::error::{FleetError, NoSuchObject};
use super::fan_out::MAX_DISCOVERY_AGE;
use super::member_query::SchemaCache;
use super::missing::MissingMembers;
use super::next_pages::NextPages;
use super::route::{Route, Target};
use super::strictness::{FleetSettings, Place};
use super::version_log::VersionLogs;
use super::watch::Viewers;
use crate::api::discovery::catalog::{Catalog, Resource};
use crate::api::discovery::self_reviews::SELF_REVIEWS;
use crate::api::discovery::unite::unite_descriptions;
use crate::api::names::PROXY_GROUP;
use crate::api::path::ResourcePath;
use crate::api::request_info::attributes;
use crate::history::History;
use crate::members::{
    Access, FleetDefinition, HealthState, Member, MemberError, NamedFleet, Registry, Snapshot, distinct_catalogs,
};
use crate::query::HealthRules;
use crate::query::list_options::ListOptions;

const NO_READY_MEMBER: &str = "no cluster of this fleet is ready";

/// What all fleet views share.
pub struct FleetContext {
    pub registry: Arc<Registry>,
    /// The hub's discovery gives the mirror its types, and a fleet its types until a member's are known.
    pub hub: Option<Arc<HealthState>>,
    pub member_timeout: Duration,
    /// As `RESOURCE.GROUP`, the types that the mirror offers besides the hub's.
    pub extra_mirrored: Vec<String>,
    pub health_rules: HealthRules,
    pub history: Option<Arc<History>>,
    pub schemas: SchemaCache,
    pub viewers: Viewers,
    pub version_logs: VersionLogs,
    pub next_pages: NextPages,
    /// Ends the watches.
    pub stopping: CancellationToken,
}

#[derive(Clone)]
pub struct FleetView {
    pub(super) context: Arc<FleetContext>,
    pub(super) authorizer: Arc<dyn FleetAuthorizer>,
    pub name: String,
    /// These two are the fleet's own settings.
    strict: Option<bool>,
    last_known: Option<Duration>,
    pub is_mirror: bool,
    /// The past moment that it shows.
    pub at: Option<Timestamp>,
    /// On the mirror, the type as the hub's discovery describes it.
    pub(super) mirrored_type: Option<Arc<Resource>>,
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
        let (fleet, definition) = find_fleet(&snapshot, name)?;
        let members = snapshot.members.iter().filter(|member| fleet.includes(member)).cloned().collect();
        let members = authorizer.permitted_members(name, members).await?;
        let name = name.to_owned();
        let strict = definition.strict;
        let last_known = definition.last_known;
        Ok(Self {
            context,
            authorizer,
            name,
            strict,
            last_known,
            is_mirror: false,
            at: None,
            mirrored_type: None,
            members,
        })
    }

    pub(super) fn settings(&self) -> FleetSettings {
        let place = match &self.context.hub {
            None => Place::LocalMode,
            Some(_) if self.is_mirror => Place::Mirror,
            Some(_) => Place::FleetView,
        };
        FleetSettings { strict: self.strict, last_known: self.last_known, place }
    }

    /// Says so if the fleet has no member. Its answers would otherwise pass for those of clusters with no objects.
    pub fn why_empty(&self) -> Option<String> {
        if !self.members.is_empty() {
            return None;
        }
        let snapshot = self.context.registry.snapshot();
        let (_, definition) = find_fleet(&snapshot, &self.name).ok()?;
        let cause = match definition.selector.to_string().as_str() {
            "" => "it has no clusters".to_owned(),
            selector => format!("no cluster matches its selector {selector}"),
        };
        Some(format!("the fleet {:?} is empty: {cause}", self.name))
    }

    /// Whether any member can be written to through this view.
    pub fn is_writable(&self) -> bool {
        let takes_writes = |member: &Arc<Member>| !matches!(member.record.access, Access::Viewer { .. });
        self.authorizer.allows_writes() && !self.is_mirror && self.members.iter().any(takes_writes)
    }

    /// The same view with the present members and rights.
    pub(super) async fn reopen(&self) -> Result<Self, FleetError> {
        self.authorizer.authorize_endpoint().await?;
        let reopened = Self::open(self.context.clone(), self.authorizer.clone(), &self.name).await?;
        Ok(Self { strict: reopened.strict, members: reopened.members, ..self.clone() })
    }

    /// Unites what the members' discovery says of the path's type. Where their scopes differ, it has the path's.
    pub async fn resolve(&self, path: &ResourcePath) -> Result<Resource, FleetError> {
        if let Some(resource) = self.describe(path) {
            return Ok(resource);
        }
        join_all(self.members.iter().map(|member| member.health_state.refresh_discovery(MAX_DISCOVERY_AGE))).await;
        if let Some(resource) = self.describe(path) {
            return Ok(resource);
        }

        self.check_type_is_absent(path)?;
        if let Some(emptiness) = self.why_empty() {
            return Err(FleetError::NoSuchType(emptiness));
        }
        let name = path.type_name();
        let version = path.api_version();
        Err(FleetError::NoSuchType(format!("no cluster of this fleet is known to serve {name} in {version}")))
    }

    fn describe(&self, path: &ResourcePath) -> Option<Resource> {
        let catalogs = self.catalogs();
        let listed = catalogs
            .iter()
            .chain([&*SELF_REVIEWS])
            .filter_map(|it| it.resource(&path.group, &path.version, &path.resource));
        let descriptions: Vec<&Resource> = self.mirrored_type.as_deref().into_iter().chain(listed).collect();
        let mut united = unite_descriptions(&descriptions)?;
        if let Some(in_scope) = descriptions.iter().find(|it| it.has_scope_of(path)) {
            united.scope.clone_from(&in_scope.scope);
        }
        Some(united)
    }

    /// To be called when no catalog has the path's type. Fails if the path is for a member whose types are unknown.
    pub(super) fn check_type_is_absent(&self, path: &ResourcePath) -> Result<(), FleetError> {
        let targets = Route::new(&self.members, path, &ListOptions::default())?.targets;
        let mut unknown =
            missing_where(targets.iter().map(|target| &target.member), |it| it.health().catalog.is_none());
        if unknown.missing.is_empty() {
            return Ok(());
        }
        Err(unknown.incomplete(&format!("{} might be served by a cluster that has not answered", path.type_name())))
    }

    /// The members whose types are unknown. Fails if that leaves no type to offer.
    pub fn undiscovered_members(&self) -> Result<MissingMembers, FleetError> {
        let clusters = self.members.iter().filter(|member| member.record.alias_of.is_none());
        let mut unknown = missing_where(clusters, |member| member.health().catalog.is_none());
        if !unknown.missing.is_empty() && self.catalogs().is_empty() {
            return Err(unknown.incomplete(NO_READY_MEMBER));
        }
        if let Some(message) = self.why_empty().filter(|_| self.catalogs().is_empty()) {
            return Err(FleetError::Incomplete { message, causes: Vec::new() });
        }
        unknown.warnings.extend(self.why_empty());
        Ok(unknown)
    }

    /// Fails, with the causes, if there are members and none is ready.
    pub(super) fn check_any_is_ready(&self) -> Result<(), FleetError> {
        let mut unready = missing_where(self.members.iter(), |member| !member.health().ready);
        if !self.members.is_empty() && unready.missing.len() == self.members.len() {
            return Err(unready.incomplete(NO_READY_MEMBER));
        }
        Ok(())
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
        let members = route.targets.iter().map(|target| target.member.clone()).collect();
        let refusals = self.authorizer.refusals(&read, members).await?;

        let mut authorized = Vec::with_capacity(route.targets.len());
        for target in &route.targets {
            match refusals.get(target.member.name()) {
                None => authorized.push(target.clone()),
                Some(reason) => missing.add(target.member.name(), MemberError::forbidden(reason)),
            }
        }
        Ok(authorized)
    }

    /// Each different catalog of the members once, or else the hub's.
    pub fn catalogs(&self) -> Vec<Arc<Catalog>> {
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

/// Fails unless the fleet exists and can be read.
pub fn find_fleet<'a>(
    snapshot: &'a Snapshot,
    name: &str,
) -> Result<(&'a Arc<NamedFleet>, &'a FleetDefinition), FleetError> {
    let fleet = snapshot.fleets.get(name).ok_or_else(|| NoSuchObject::new(PROXY_GROUP, "fleets", name))?;
    let malformed = |problem: &String| FleetError::MalformedFleet { name: name.to_owned(), problem: problem.clone() };
    Ok((fleet, fleet.definition.as_ref().map_err(malformed)?))
}

/// Each has its health as the cause.
fn missing_where<'a>(
    members: impl Iterator<Item = &'a Arc<Member>>,
    is_missing: impl Fn(&Member) -> bool,
) -> MissingMembers {
    let mut missing = MissingMembers::default();
    for member in members.filter(|member| is_missing(member)) {
        missing.add(member.name(), MemberError::unavailable(&member.health().message));
    }
    missing
}
