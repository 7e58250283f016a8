//! A placeholder by its name.

use super::{Placeholder, exists_for};
use crate::api::names::PLACEHOLDER_NAME;
use crate::api::table::Columns;
use crate::fleet::error::FleetError;
use crate::fleet::missing::MissingMembers;
use crate::fleet::request::{FleetRequest, FleetResponse};
use crate::members::MemberError;

/// Answers a viewer's get of a placeholder, which it sends to describe one. `None` for any other get.
pub async fn get_placeholder(
    request: &FleetRequest,
    missing: &mut MissingMembers,
) -> Result<Option<FleetResponse>, FleetError> {
    let FleetRequest { view, route, read, options, path, .. } = request;
    let is_for_placeholder = route.name_was_qualified && route.name.as_deref() == Some(PLACEHOLDER_NAME);
    let is_for_object = path.subresource.is_none() && !read.form.is_table();
    if !(is_for_placeholder && is_for_object && options.is_of_viewer() && exists_for(&path.group, &path.resource)) {
        return Ok(None);
    }

    let targets = view.authorized_targets(route, "get", &mut MissingMembers::default()).await?;
    let Some(member) = targets.first().map(|target| &target.member).filter(|member| !member.health().ready) else {
        return Ok(None);
    };
    let cause = MemberError::unavailable(&member.health().message);
    let placeholder = Placeholder::of_member(&cause.outcome_of(member.name()));
    missing.add(member.name(), cause);

    let object = placeholder.to_item(request, &Columns::default(), "");
    Ok(Some(FleetResponse::Object(format!("{object}\n").into_bytes())))
}
