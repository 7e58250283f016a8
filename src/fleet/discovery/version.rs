//! The version of Kubernetes that a fleet reports.

use std::sync::Arc;

use serde_json::Value;

use crate::fleet::view::FleetView;
use crate::members::Member;

/// The document at `/version`: the oldest member's, so that clients rely only on what all members can do.
pub fn version(view: &FleetView) -> Option<Arc<Value>> {
    let known = view.members.iter().filter(|member| member.health().version.is_some());
    let oldest = known.min_by_key(|member| release(member)).map(|member| &member.health_state);
    oldest.or(view.context.hub.as_ref())?.current().version.clone()
}

pub(super) fn release(member: &Member) -> Vec<u32> {
    crate::api::version::release(member.health().git_version())
}
