//! The resources `clusters` and `fleets`, and `fleets/members`, which lists one fleet's `Cluster`s.

mod objects;
mod selection;
mod version;
mod watch;

use std::sync::Arc;

use self::objects::Type;
use self::selection::Selection;
use crate::api::accept::Form;
use crate::api::error::RequestError;
use crate::api::names::{PROXY_GROUP, VERSION};
use crate::api::path::ResourcePath;
use crate::api::request_info::RequestInfo;
use crate::fleet::{FleetError, NoSuchObject, find_fleet};
use crate::members::Registry;
use crate::query::list_options::ListOptions;
use crate::server::authorization::AuthorizedUser;
use crate::server::response::{self, ServerResult};

/// Answers as `fleets/members` does, for a request below the fleet's URL.
pub async fn serve_members(
    registry: Arc<Registry>,
    user: AuthorizedUser,
    fleet: String,
    info: &RequestInfo,
) -> ServerResult {
    user.authorize_members_of(&fleet).await?;
    let path = ResourcePath {
        group: PROXY_GROUP.to_owned(),
        version: VERSION.to_owned(),
        resource: "fleets".to_owned(),
        name: Some(fleet),
        subresource: Some("members".to_owned()),
        ..ResourcePath::default()
    };
    serve(registry, user, &path, info)
}

/// A list is always whole: it is small, and comes from memory.
pub fn serve(registry: Arc<Registry>, user: AuthorizedUser, path: &ResourcePath, info: &RequestInfo) -> ServerResult {
    info.require_read(&path.type_name())?;
    let mut path = path.clone();
    let mut verb = info.verb();
    let mut fleet = None;
    if let Some(name) = path.name.take_if(|_| path.subresource.is_some()) {
        if info.query.flag("watch") == Some(true) {
            return Err(RequestError::MethodNotAllowed("a fleet's members cannot be watched".to_owned()).into());
        }
        path.resource = "clusters".to_owned();
        path.subresource = None;
        verb = "list";
        fleet = Some(find_fleet(&registry.snapshot(), &name)?.0.clone());
    }

    let path = &path;
    let selection = Selection {
        registry,
        fleet,
        kind: if path.resource == "clusters" { Type::Cluster } else { Type::Fleet },
        options: ListOptions::parse(path, &info.query, verb == "watch")?,
        form: Form::accepted(&info.headers, verb == "list")?[0],
        include_object: info.include_object()?,
    };

    if let Some(term) = selection.options.fields.0.iter().find(|term| term.field != "metadata.name") {
        return Err(RequestError::malformed(format!(
            "{} are selected by metadata.name only, not by {:?}",
            path.resource, term.field
        ))
        .into());
    }

    if selection.options.continue_token.is_some() {
        return Err(RequestError::malformed(format!(
            "{} come in one page, so there is no continue token",
            path.resource
        ))
        .into());
    }

    if verb == "watch" {
        return watch::watch(selection, user);
    }
    let entries = selection.entries();
    let document = match (&path.name, entries.first()) {
        (Some(name), None) => return Err(FleetError::from(NoSuchObject::new(PROXY_GROUP, &path.resource, name)).into()),
        (Some(_), Some(entry)) => selection.single(entry, &entry.revision),
        (None, _) => selection.list(&entries)?,
    };
    Ok(response::json(&document))
}
