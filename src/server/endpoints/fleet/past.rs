//! What may be asked of the past, and how its answers are marked.

use axum::body::Body;
use http::{HeaderValue, Response};
use jiff::Timestamp;
use serde_json::json;

use crate::api::changes::HistoryStatus;
use crate::api::client_kind::ClientKind;
use crate::api::error::RequestError;
use crate::api::names::{AT_HEADER, HISTORY, PAST_WARNING};
use crate::api::path::ResourcePath;
use crate::api::request_info::RequestInfo;
use crate::api::time::rfc3339;
use crate::fleet::{FleetContext, FleetError, FleetView, NO_HISTORY, past_moment};
use crate::query::AT;
use crate::query::list_options::ListOptions;
use crate::server::error::ServerError;
use crate::server::response::{self, ServerResult};

const READ_ONLY: &str = "the past is read-only";

/// The moment that the request asks for. `None` is the present.
pub async fn moment(
    view: &FleetView,
    path: &ResourcePath,
    options: &ListOptions,
) -> Result<Option<Timestamp>, FleetError> {
    let Some(text) = &options.at else { return Ok(None) };
    // `kubectl delete` would list the objects of then, and delete those of now.
    if matches!(options.client, ClientKind::KubectlActor { .. }) {
        return Err(RequestError::malformed(format!("{READ_ONLY}, and not for a command that asserts or acts")).into());
    }
    if options.is_live || options.last_known == Some(true) {
        return Err(RequestError::malformed("at cannot be combined with live=true or lastKnown=true").into());
    }
    Ok(Some(past_moment(view, path, options, text).await?))
}

/// For a request that is no plain read.
pub fn refuse_action(info: &RequestInfo) -> Result<(), ServerError> {
    match info.query.get(AT) {
        Some(_) => Err(RequestError::MethodNotAllowed(READ_ONLY.to_owned()).into()),
        None => Ok(()),
    }
}

pub fn mark(response: &mut Response<Body>, moment: Timestamp) {
    response::warn(response, &format!("{PAST_WARNING}: the fleet as it was at {}", rfc3339(moment)));
    if let Ok(value) = HeaderValue::try_from(moment.to_string()) {
        response.headers_mut().insert(AT_HEADER, value);
    }
}

pub fn asks_for_status(info: &RequestInfo) -> bool {
    info.is_read() && info.path.segments() == [HISTORY]
}

pub async fn status(context: &FleetContext, view: &FleetView) -> ServerResult {
    let history = context.history.as_ref().ok_or_else(|| RequestError::malformed(NO_HISTORY))?;
    let types = history.recorded_types(&view.members).await;
    Ok(response::json(&json!(HistoryStatus { types, ..history.status(&view.members) })))
}
