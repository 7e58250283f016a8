//! Reads of the past: which moments a fleet has on record, and the changes between two.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::error::FleetError;
use super::fan_out::fan_out;
use super::missing::MissingMembers;
use super::placeholder;
use super::request::{FleetRequest, FleetResponse};
use super::route::Target;
use super::view::FleetView;
use crate::api::changes::{CHANGES_SINCE, CHANGES_UNTIL, MAX_CHANGES_PER_PAGE, WITH_OBJECTS, WITH_STATUS};
use crate::api::error::RequestError;
use crate::api::path::ResourcePath;
use crate::api::query::Query;
use crate::api::time::{MOMENT_FORMS, parse_moment, rfc3339, rfc3339_rounded_up};
use crate::history::{ChangeCollector, ChangeQuery, History};
use crate::members::MemberError;
use crate::query::list_options::ListOptions;

const DEFAULT_CHANGES_PER_PAGE: usize = 500;
/// A page of changes with their objects, and its JSON.
const CHANGES_BYTES: usize = 12 << 20;
/// A client's clock may be this far ahead.
const MAX_SECONDS_AHEAD: u64 = 2;
pub const NO_HISTORY: &str = "this server records no history: start it with --history TYPES";

/// The times that a fleet has on record for one type.
struct RecordedRange {
    type_name: String,
    /// `None` if no member has a record yet.
    start: Option<Timestamp>,
    now: Timestamp,
}

/// The moment that `text` names, if the path can be read at it.
pub async fn past_moment(
    view: &FleetView,
    path: &ResourcePath,
    options: &ListOptions,
    text: &str,
) -> Result<Timestamp, FleetError> {
    // A viewer would show the error as an empty list. This way each member has a placeholder that gives the cause.
    if options.is_of_viewer() && path.name.is_none() && placeholder::exists_for(&path.group, &path.resource) {
        history(view)?;
        let now = Timestamp::now();
        if let Some(moment) = parse_moment(text, now).filter(|moment| *moment <= now) {
            return Ok(moment);
        }
    }
    Ok(RecordedRange::of(view, path).await?.moment(text).await?)
}

impl RecordedRange {
    /// Fails unless the type is recorded.
    async fn of(view: &FleetView, path: &ResourcePath) -> Result<Self, FleetError> {
        let history = history(view)?;
        let type_name = path.type_name();
        if !history.types(&view.members).contains(&type_name) {
            let recorded = history.recorded_types(&view.members).await;
            let since = recorded.iter().filter_map(|it| it.since).min();
            let since = since.map(|since| format!(", from {} to now", rfc3339_rounded_up(since))).unwrap_or_default();
            let names = Vec::from_iter(recorded.iter().map(|it| it.name.as_str())).join(", ");
            let names = if names.is_empty() { "no type of this fleet" } else { &names };
            return Err(RequestError::malformed(format!(
                "{type_name} are not recorded: the history has {names}{since}"
            ))
            .into());
        }
        if path.subresource.is_some() {
            return Err(
                RequestError::malformed("the history has whole objects, and no logs or other subresources").into()
            );
        }

        let now = Timestamp::now();
        let start = history.start(&view.members, path).await.map_err(FleetError::of_any_member)?;
        Ok(Self { type_name, start, now })
    }

    /// A moment that is on record for some member.
    async fn moment(&self, text: &str) -> Result<Timestamp, RequestError> {
        let moment = self.parse(text).await?;
        match self.start {
            Some(start) if moment < start => {
                Err(self.refuse(&format!("{} is before the record begins", rfc3339(moment))))
            }
            _ => Ok(moment),
        }
    }

    /// A moment that is not in the future.
    async fn parse(&self, text: &str) -> Result<Timestamp, RequestError> {
        let unreadable = || self.refuse(&format!("cannot read the time {:?}: {MOMENT_FORMS}", format!("{text:.80}")));
        let moment = parse_moment(text, self.now).ok_or_else(unreadable)?;
        if let Ok(ahead) = Duration::try_from(moment.duration_since(self.now)) {
            if ahead.as_secs() >= MAX_SECONDS_AHEAD {
                return Err(self.refuse(&format!("{} is in the future", rfc3339(moment))));
            }
            tokio::time::sleep(ahead).await;
        }
        Ok(moment)
    }

    fn refuse(&self, problem: &str) -> RequestError {
        let range = match self.start {
            Some(start) => format!("are on record from {} to now", rfc3339_rounded_up(start)),
            None => "have no record yet".to_owned(),
        };
        RequestError::malformed(format!("{problem}; {} {range}", self.type_name))
    }
}

fn history(view: &FleetView) -> Result<&Arc<History>, RequestError> {
    view.context.history.as_ref().ok_or_else(|| RequestError::malformed(NO_HISTORY))
}

/// The changes to the objects that `request` would list. `parameters` are the request's.
pub async fn changes(
    request: FleetRequest,
    parameters: &Query,
    missing: &mut MissingMembers,
) -> Result<FleetResponse, FleetError> {
    let FleetRequest { view, route, read, options, .. } = &request;
    let query = change_query(&request, parameters).await?;
    let is_identity = |field: &str| matches!(field, "metadata.name" | "metadata.namespace");
    let has_query =
        !options.query.filter.is_empty() || options.query.is_aggregate() || !options.query.select.is_empty();
    if has_query || !options.fields.0.iter().all(|term| is_identity(&term.field)) || options.at.is_some() {
        return Err(RequestError::malformed("changes are selected by name, namespace, labels and cluster only").into());
    }

    let history = history(view)?;
    let targets = view.authorized_targets(route, "list", missing).await?;
    let _reservation = request.reserve([CHANGES_BYTES.min(read.memory.share() / 2)].into_iter()).await?;
    let collector = ChangeCollector::new(read, &query);
    let add = async |Target { member, selectors }| history.add_changes(&collector, &member, &selectors).await;
    fan_out(read, &targets, missing, |_, target| add(target)).await;
    missing.check(request.strictness())?;
    route.check_unknown_suffix()?;

    let list = collector.finish().await.map_err(FleetError::of_any_member)?;
    let json = serde_json::to_vec(&list)
        .map_err(|error| FleetError::of_any_member(MemberError::bad_response(error.to_string())))?;
    Ok(FleetResponse::List(Box::pin(futures::stream::iter([Ok(json.into())]))))
}

async fn change_query(request: &FleetRequest, parameters: &Query) -> Result<ChangeQuery, FleetError> {
    let range = RecordedRange::of(&request.view, &request.route.path).await?;
    let since = range.parse(parameters.get(CHANGES_SINCE).unwrap_or_default()).await?;
    let until = match parameters.get(CHANGES_UNTIL) {
        Some(text) => Some(range.moment(text).await?),
        None => None,
    };
    if until.is_some_and(|until| until < since) {
        return Err(range.refuse("the period ends before it begins").into());
    }

    let token = request.options.continue_token.as_deref().map(str::parse).transpose();
    Ok(ChangeQuery {
        since,
        until,
        continues_at: token
            .map_err(|_| RequestError::malformed("the continue token is not one of a list of changes"))?,
        with_status: parameters.flag(WITH_STATUS) == Some(true),
        with_objects: parameters.flag(WITH_OBJECTS) == Some(true),
        limit: request.options.limit.unwrap_or(DEFAULT_CHANGES_PER_PAGE).min(MAX_CHANGES_PER_PAGE),
    })
}
