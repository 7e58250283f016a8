//! The three checks that every door makes: the door itself, which members, and which objects.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::Reviews;
use super::viewer;
use crate::api::names::{PROXY_GROUP, VERSION};
use crate::api::path::type_name;
use crate::api::request_info::is_tunnel;
use crate::api::review::{AccessSpec, ResourceAttributes};
use crate::api::status::Status;
use crate::api::verbs::READ_VERBS;
use crate::members::{Access, Caller, Member};

pub(super) const REVIEWS_AT_ONCE: usize = 16;

pub struct Gate {
    /// `None` with no hub, where the one user may do all that their own credentials allow.
    pub reviews: Option<Arc<Reviews>>,
    pub allow_writes: bool,
}

/// A caller at a door.
#[derive(Clone)]
pub struct Pass {
    pub caller: Arc<Caller>,
    gate: Arc<Gate>,
    door: Arc<AccessSpec>,
}

/// What a caller wants of one member.
#[derive(Clone)]
pub struct Action {
    pub access: AccessSpec,
    pub is_upgrade: bool,
}

/// Judges one read for many members, and asks the hub once.
pub struct Judge<'a> {
    pass: &'a Pass,
    read: &'a ResourceAttributes,
    hub_refusal: Option<Option<Status>>,
}

impl Pass {
    /// Repeats the hub's check of the outer URL, so that calling kubefan directly gains nothing.
    pub async fn enter(gate: Arc<Gate>, caller: Arc<Caller>, door: AccessSpec) -> Result<Self, Status> {
        let pass = Self { caller, gate, door: Arc::new(door) };
        pass.check_door().await.map(|()| pass)
    }

    pub async fn check_door(&self) -> Result<(), Status> {
        self.hub_refusal(&self.door).await?.map_or(Ok(()), Err)
    }

    /// The members that the caller may use.
    pub async fn permitted(&self, members: Vec<Arc<Member>>) -> Result<Vec<Arc<Member>>, Status> {
        let Some(refusal) = self.hub_refusal(&on_cluster("get", "proxy", "")).await? else { return Ok(members) };
        let check = |member: Arc<Member>| async move {
            Ok::<_, Status>(self.allows(&on_cluster("get", "proxy", member.name())).await?.then_some(member))
        };
        let checked: Vec<_> = stream::iter(members).map(check).buffered(REVIEWS_AT_ONCE).try_collect().await?;
        let permitted: Vec<_> = checked.into_iter().flatten().collect();
        if permitted.is_empty() { Err(refusal) } else { Ok(permitted) }
    }

    pub async fn check_member(&self, name: &str) -> Result<(), Status> {
        self.hub_refusal(&on_cluster("get", "proxy", name)).await?.map_or(Ok(()), Err)
    }

    pub fn judge<'a>(&'a self, read: &'a ResourceAttributes) -> Judge<'a> {
        Judge { pass: self, read, hub_refusal: None }
    }

    /// Why kubefan does not pass the action on to the member, whose own RBAC may still refuse it.
    pub async fn refusal(&self, member: &Member, action: &Action) -> Result<Option<Status>, Status> {
        let access = &member.record.access;
        let grants = action.grants();
        if grants.is_empty() {
            return match (&action.access.resource_attributes, &action.access.non_resource_attributes, access) {
                (Some(read), ..) => self.judge(read).refusal(access).await,
                (None, Some(read), Access::Viewer { .. }) => Ok(viewer::path_objection(read).map(Status::forbidden)),
                _ => Ok(None),
            };
        }
        let objection = match access {
            Access::Owner => "kubefan local is read-only",
            Access::Viewer { .. } => "a viewer member is read-only: writes and tunnels need --access impersonate",
            Access::Impersonate { .. } if !self.gate.allow_writes => {
                "kubefan is read-only: writes and tunnels need `kubefan serve --allow-writes`"
            }
            Access::Impersonate { .. } => {
                for grant in grants {
                    if let Some(refusal) = self.hub_refusal(&on_cluster("create", grant, member.name())).await? {
                        return Ok(Some(refusal));
                    }
                }
                return Ok(None);
            }
        };
        Ok(Some(Status::forbidden(objection)))
    }

    pub(super) async fn allows(&self, access: &AccessSpec) -> Result<bool, Status> {
        match &self.gate.reviews {
            Some(reviews) => reviews.allows(&self.caller, access).await,
            None => Ok(true),
        }
    }

    pub(super) async fn hub_refusal(&self, access: &AccessSpec) -> Result<Option<Status>, Status> {
        Ok((!self.allows(access).await?).then(|| forbidden(&self.caller, access)))
    }
}

impl Judge<'_> {
    pub async fn refusal(&mut self, access: &Access) -> Result<Option<Status>, Status> {
        let Access::Viewer { with_secrets } = access else { return Ok(None) };
        if let Some(objection) = viewer::objection(self.read, *with_secrets) {
            return Ok(Some(Status::forbidden(objection)));
        }
        if self.hub_refusal.is_none() {
            self.hub_refusal = Some(self.pass.hub_refusal(&self.read.clone().into()).await?);
        }
        Ok(self.hub_refusal.clone().flatten())
    }
}

impl Action {
    pub fn verb(&self) -> &str {
        let on_objects = self.access.resource_attributes.as_ref().map(|it| it.verb.as_str());
        on_objects.or(self.access.non_resource_attributes.as_ref().map(|it| it.verb.as_str())).unwrap_or_default()
    }

    /// The subresources of `clusters` on which the caller needs `create`. A read needs none.
    pub(super) fn grants(&self) -> Vec<&'static str> {
        // `/api/v1/proxy/…` is the old spelling of the subresource.
        let tunnels = self
            .access
            .resource_attributes
            .as_ref()
            .is_some_and(|it| is_tunnel(&it.subresource) || it.resource == "proxy");
        // An Upgrade header must not turn a write into a mere tunnel.
        let writes = !tunnels && !READ_VERBS.contains(&self.verb());
        [(tunnels || self.is_upgrade, "connect"), (writes, "write")]
            .into_iter()
            .filter(|(is_needed, _)| *is_needed)
            .map(|(_, grant)| grant)
            .collect()
    }
}

pub(super) fn on_cluster(verb: &str, subresource: &str, name: &str) -> AccessSpec {
    ResourceAttributes {
        namespace: String::new(),
        verb: verb.to_owned(),
        group: PROXY_GROUP.to_owned(),
        version: VERSION.to_owned(),
        resource: "clusters".to_owned(),
        subresource: subresource.to_owned(),
        name: name.to_owned(),
    }
    .into()
}

/// In kube-apiserver's words, which people and programs search for.
fn forbidden(caller: &Caller, access: &AccessSpec) -> Status {
    let user = &caller.name;
    let Some(ResourceAttributes { namespace, verb, group, resource, subresource, name, .. }) =
        &access.resource_attributes
    else {
        let asked = access.non_resource_attributes.clone().unwrap_or_default();
        return Status::forbidden(format!("forbidden: User {user:?} cannot {} path {:?}", asked.verb, asked.path));
    };
    let object =
        if name.is_empty() { type_name(group, resource) } else { format!("{} {name:?}", type_name(group, resource)) };
    let resource = if subresource.is_empty() { resource.clone() } else { format!("{resource}/{subresource}") };
    let scope = if namespace.is_empty() {
        "at the cluster scope".to_owned()
    } else {
        format!("in the namespace {namespace:?}")
    };
    Status::forbidden(format!(
        "{object} is forbidden: User {user:?} cannot {verb} resource {resource:?} in API group {group:?} {scope} on the hub"
    ))
}
