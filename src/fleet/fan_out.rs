//! Sends one request to many members at once, and decides what each one's error means.

use std::time::Duration;

use futures::future::join_all;
use tracing::Instrument;

use super::member_request::MemberRequest;
use super::missing::MissingMembers;
use super::route::Target;
use crate::api::path::api_version;
use crate::members::{Access, JOINED_SOURCE, Member, MemberError, MemberErrorKind};

/// How old a member's discovery may be when it decides whether the member has a type.
pub const MAX_DISCOVERY_AGE: Duration = Duration::from_secs(1);

pub enum MemberFailure {
    NoSuchObject,
    /// The member does not have the type, which is no fault.
    NotServed,
    /// The answer lacks whatever this member has.
    Missing(MemberError),
}

/// Returns the successes in the order of `targets`, and records every member's outcome in `missing`.
pub async fn fan_out<T, F>(
    read: &MemberRequest,
    targets: &[Target],
    missing: &mut MissingMembers,
    send: impl Fn(usize, Target) -> F,
) -> Vec<T>
where
    F: Future<Output = Result<T, MemberError>>,
{
    let mut attempts = Vec::with_capacity(targets.len());
    for (index, target) in targets.iter().enumerate() {
        let response = Box::pin(send(index, target.clone()).instrument(target.member.span()));
        attempts.push(async move {
            match response.await {
                Ok(response) => Ok(response),
                Err(error) => Err(classify(read, &target.member, error).await),
            }
        });
    }

    let mut responses = Vec::new();
    for (target, outcome) in targets.iter().zip(join_all(attempts).await) {
        match outcome {
            Ok(response) => {
                missing.add_answered(target.member.name());
                responses.push(response);
            }
            Err(MemberFailure::NoSuchObject) => missing.add_answered(target.member.name()),
            Err(MemberFailure::NotServed) => missing.without_type.push(target.member.name().to_owned()),
            Err(MemberFailure::Missing(cause)) => missing.add(target.member.name(), cause),
        }
    }
    responses
}

/// RBAC runs before routing, so a member that lacks a type may answer Forbidden. Its discovery decides.
pub async fn classify(read: &MemberRequest, member: &Member, error: MemberError) -> MemberFailure {
    if matches!(error.kind, MemberErrorKind::NotFound | MemberErrorKind::Forbidden)
        && let Some(mismatch) = path_mismatch(read, member)
    {
        return MemberFailure::Missing(mismatch);
    }

    match (error.kind, read.is_served_by(member)) {
        (MemberErrorKind::NotFound, true) if read.path.name.is_some() => return MemberFailure::NoSuchObject,
        (MemberErrorKind::NotFound, true) | (MemberErrorKind::Forbidden, _) => {
            member.health_state.refresh_discovery(MAX_DISCOVERY_AGE).await;
        }
        (MemberErrorKind::NotFound, false) => {}
        _ => return MemberFailure::Missing(error),
    }

    let Some(catalog) = member.health().catalog.clone() else { return MemberFailure::Missing(error) };
    if read.is_served_by(member) {
        // Beyond `view`, `join` grants a viewer the types that exist at that moment.
        let is_joined_viewer =
            member.record.source == JOINED_SOURCE && matches!(member.record.access, Access::Viewer { .. });
        return MemberFailure::Missing(match is_joined_viewer && error.kind == MemberErrorKind::Forbidden {
            true => {
                error.context(format!("if the type is newer than the join, repeat `kubefan join {}`", member.name()))
            }
            false => error,
        });
    }

    if catalog.orphans.contains(&read.api_version) {
        let message = format!("it lists {} but does not serve it", read.api_version);
        return MemberFailure::Missing(MemberError::unavailable(message));
    }
    let Some((version, _)) = catalog.preferred(&read.path.group, &read.path.resource) else {
        return MemberFailure::NotServed;
    };
    let served = api_version(&read.path.group, version);
    let message = format!("it serves {} as {served}, not as {}", read.path.type_name(), read.api_version);
    MemberFailure::Missing(MemberError::new(MemberErrorKind::NotFound, message))
}

/// Why a member that serves the type has no such path. Its 404 then says nothing about its objects.
fn path_mismatch(read: &MemberRequest, member: &Member) -> Option<MemberError> {
    let health = member.health();
    let path = &read.path;
    let served = health.catalog.as_ref()?.resource(&path.group, &path.version, &path.resource)?;
    let type_name = path.type_name();
    let message = match &path.subresource {
        // The path is not adapted, since the caller was authorized for the scope that it has.
        _ if !served.has_scope_of(path) => {
            let [actual, asked] = if served.is_namespaced() {
                ["namespaced", "cluster-scoped"]
            } else {
                ["cluster-scoped", "namespaced"]
            };
            format!(
                "it serves {type_name} as {actual}, not as {asked}: list all namespaces, or use the context fleet@{}",
                member.name()
            )
        }
        Some(name) if !served.subresources.iter().any(|part| part.subresource == *name) => {
            format!("it serves {type_name} without the subresource {name}")
        }
        _ => return None,
    };
    Some(MemberError::new(MemberErrorKind::Incompatible, message))
}
