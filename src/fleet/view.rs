//! A fleet as one caller may see it.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;

use super::cursor::MAX_MEMBERS;
use super::gaps::Gaps;
use super::read::FRESH_DISCOVERY;
use super::route::{Route, Target};
use crate::api::discovery::catalog::{Catalog, Resource};
use crate::api::names::{FLEETS_CONFIG_MAP, PROXY_GROUP};
use crate::api::path::ResourcePath;
use crate::api::request_info::attributes;
use crate::api::status::Status;
use crate::members::{Link, Member, Registry, distinct_catalogs};
use crate::server::auth::Pass;

/// What all fleets are made from.
pub struct Fleets {
    pub registry: Arc<Registry>,
    /// Tells the types while no member does.
    pub hub: Option<Arc<Link>>,
    pub patience: Duration,
    /// As `RESOURCE.GROUP`, the types that the mirror offers besides the hub's.
    pub extra_mirrored: Vec<String>,
}

#[derive(Clone)]
pub struct View {
    pub fleets: Arc<Fleets>,
    pub pass: Pass,
    pub name: String,
    pub strict: bool,
    pub is_mirror: bool,
    /// The fleet's members that the caller may use, in order of name.
    pub members: Vec<Arc<Member>>,
}

impl View {
    pub async fn open(fleets: Arc<Fleets>, pass: Pass, name: &str) -> Result<Self, Status> {
        let snapshot = fleets.registry.snapshot();
        let fleet = snapshot.fleets.get(name).ok_or_else(|| Status::no_such_object(PROXY_GROUP, "fleets", name))?;
        let definition = fleet.definition.as_ref().map_err(|problem| {
            Status::unavailable(format!(
                "the fleet {name:?} in the ConfigMap {FLEETS_CONFIG_MAP} is malformed: {problem}"
            ))
        })?;
        let members =
            pass.permitted(snapshot.members.iter().filter(|member| fleet.includes(member)).cloned().collect()).await?;
        Ok(Self { fleets, pass, name: name.to_owned(), strict: definition.strict, is_mirror: false, members })
    }

    /// The same view as it is now, if the caller may still have it.
    pub async fn renew(&self) -> Result<Self, Status> {
        self.pass.check_door().await?;
        let renewed = Self::open(self.fleets.clone(), self.pass.clone(), &self.name).await?;
        Ok(Self { strict: self.strict || renewed.strict, is_mirror: self.is_mirror, ..renewed })
    }

    /// Each different catalog of the members once, or else the hub's.
    pub fn catalogs(&self) -> Vec<Arc<Catalog>> {
        let mut catalogs = distinct_catalogs(&self.members);
        if catalogs.is_empty() {
            catalogs.extend(self.fleets.hub_catalog());
        }
        catalogs
    }

    pub async fn resolve(&self, path: &ResourcePath) -> Result<Resource, Status> {
        let find = |catalog: Arc<Catalog>| catalog.resource(&path.group, &path.version, &path.resource).cloned();
        let of_members = || self.members.iter().find_map(|member| find(member.health().catalog.clone()?));
        let of_hub = || {
            (self.is_mirror || distinct_catalogs(&self.members).is_empty()).then(|| find(self.fleets.hub_catalog()?))?
        };
        if let Some(resource) = of_members().or_else(of_hub) {
            return Ok(resource);
        }
        join_all(self.members.iter().map(|member| member.link.refresh(FRESH_DISCOVERY))).await;
        of_members().ok_or_else(|| match self.members.iter().find(|member| member.health().catalog.is_none()) {
            Some(unheard) if distinct_catalogs(&self.members).is_empty() => {
                Status::unavailable(format!("cluster {}: {}", unheard.name(), unheard.health().message))
            }
            _ => Status::not_found(format!(
                "no cluster of this fleet is known to serve {} in {}",
                path.type_name(),
                path.api_version()
            )),
        })
    }

    /// The route's targets on which the caller may do this. The others are noted in `gaps`.
    pub async fn admit(&self, route: &Route, verb: &str, gaps: &mut Gaps) -> Result<Vec<Target>, Status> {
        if route.targets.len() > MAX_MEMBERS {
            return Err(Status::bad_request(format!(
                "a request may span {MAX_MEMBERS} clusters, and this one spans {}: use a named fleet or a selector",
                route.targets.len()
            )));
        }
        let inner = attributes(verb, &route.path, route.name.as_deref());
        let mut judge = self.pass.judge(&inner);
        let mut admitted = Vec::with_capacity(route.targets.len());
        for target in &route.targets {
            match judge.refusal(&target.member.record.access).await? {
                None => admitted.push(target.clone()),
                Some(refusal) => gaps.note_missing(target.member.name(), refusal),
            }
        }
        Ok(admitted)
    }
}

impl Fleets {
    pub fn hub_catalog(&self) -> Option<Arc<Catalog>> {
        self.hub.as_ref()?.health().catalog.clone()
    }
}
