//! The operator's health rules, with which the commands and the page judge an object as a query does.

use axum::response::Response;
use serde_json::json;

use crate::api::names::HEALTH_RULES;
use crate::api::request_info::RequestInfo;
use crate::fleet::FleetContext;
use crate::server::response;

/// `info` is for the part of the path below a fleet's or a member's URL.
pub fn asks_for_health_rules(info: &RequestInfo) -> bool {
    info.is_read() && info.resource.is_none() && info.path.segments() == [HEALTH_RULES]
}

pub fn health_rules(context: &FleetContext) -> Response {
    response::json(&json!(context.health_rules))
}
