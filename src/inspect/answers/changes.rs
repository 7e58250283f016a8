//! What has changed, from the history. It is polled, which asks no member for its objects.

use std::time::Duration;

use http::StatusCode;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::coverage::Coverage;
use super::publisher::{Freshness, Poll, Publisher};
use crate::api::changes::{ChangeDetails, ChangeType, Period, RecordedType};
use crate::inspect::client::Client;
use crate::inspect::copies::Selection;
use crate::inspect::error::ReadError;
use crate::inspect::history::{self, ChangesRequest, TypedChange};
use crate::inspect::line_diff;
use crate::inspect::shared_gaps::{SharedGap, share};

const INTERVAL: Duration = Duration::from_secs(5);
const STATUS_INTERVAL: Duration = Duration::from_secs(30);
const MAX_CHANGES: usize = 3000;
/// Of one name. These come with their diffs.
const MAX_CHANGES_OF_OBJECT: usize = 50;
const MAX_DIFF_LINES: usize = 400;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChangesQuestion {
    /// Empty for all that are recorded.
    #[serde(rename = "type")]
    resource: String,
    namespace: String,
    /// Empty for every object.
    name: String,
    /// The length of the period, which ends now or at the moment that is being looked at.
    seconds: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChangesSummary {
    since: Timestamp,
    until: Timestamp,
    gaps: Vec<SharedGap>,
    /// Whether older changes of the period were left out, because there are too many.
    is_cut: bool,
    types: Vec<String>,
    coverage: Coverage,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChangeRow {
    #[serde(rename = "type")]
    resource: String,
    cluster: String,
    namespace: String,
    name: String,
    change: ChangeType,
    /// One that was found after a gap has the gap instead.
    time: Option<Timestamp>,
    gap: Option<Period>,
    #[serde(flatten)]
    details: ChangeDetails,
    /// Only if one name was asked for, and the object existed before and after.
    diff: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum HistoryState {
    On {
        types: Vec<RecordedType>,
        problem: Option<String>,
    },
    Off,
    /// The server may have one, but the page was started on one member's own API.
    NotInContext,
}

pub async fn follow_status(client: &Client, (): &(), publisher: &mut Publisher<HistoryState>) -> Result<(), ReadError> {
    let mut poll = Poll::every(STATUS_INTERVAL);
    loop {
        let state = match history::status(client).await {
            Ok(status) => HistoryState::On { types: status.types, problem: status.problem },
            Err(_) if !client.scope.has_queries() => HistoryState::NotInContext,
            Err(error) if error.status() == StatusCode::BAD_REQUEST => HistoryState::Off,
            Err(error) => return Err(error),
        };
        publisher.send(state, Freshness::default()).await;
        poll.wait().await;
    }
}

pub async fn follow(
    client: &Client,
    question: &ChangesQuestion,
    publisher: &mut Publisher<ChangesSummary, ChangeRow>,
) -> Result<(), ReadError> {
    let ChangesQuestion { resource, namespace, name, seconds } = question;
    let mut poll = Poll::every(INTERVAL);
    loop {
        let until = client.moment().unwrap_or_else(Timestamp::now);
        let since = until.checked_sub(SignedDuration::from_secs((*seconds).into())).unwrap_or(Timestamp::MIN);
        let request = ChangesRequest {
            types: if resource.is_empty() { &[] } else { std::slice::from_ref(resource) },
            selection: Selection { namespace, name, labels: "" },
            since: &since.to_string(),
            // The server's clock may be behind this machine's.
            until: &client.moment().map(|moment| moment.to_string()).unwrap_or_default(),
            with_status: false,
            with_objects: !name.is_empty(),
            limit: if name.is_empty() { MAX_CHANGES } else { MAX_CHANGES_OF_OBJECT },
        };
        let timeline = history::timeline(client, &request, &|_| {}).await?;

        publisher.set_rows(timeline.changes.into_iter().map(keyed_row));
        let gaps = share(&timeline.gaps);
        let coverage = Coverage::new(timeline.omissions, &timeline.failed);
        let summary = ChangesSummary { since, until, gaps, is_cut: timeline.is_cut, types: timeline.types, coverage };
        publisher.send(summary, Freshness::default()).await;
        if client.is_past() {
            return Ok(());
        }
        poll.wait().await;
    }
}

fn keyed_row(typed: TypedChange) -> (String, ChangeRow) {
    let diff = diff(&typed);
    let time = typed.earliest_time().map(Timestamp::as_microsecond).unwrap_or_default();
    let TypedChange { resource, change, .. } = typed;
    // Several changes of one object that were found after one gap have one time.
    let kind = change.change as u8;
    let key = format!("{time} {kind} {resource}/{}/{}@{}", change.namespace, change.name, change.cluster);
    let row = ChangeRow {
        resource,
        cluster: change.cluster,
        namespace: change.namespace,
        name: change.name,
        change: change.change,
        time: change.time,
        gap: change.gap,
        details: change.details,
        diff,
    };
    (key, row)
}

fn diff(typed: &TypedChange) -> Vec<String> {
    if typed.change.old_object.is_none() || typed.change.object.is_none() {
        return Vec::new();
    }
    let mut lines = match typed.texts(false) {
        Ok([old, new]) => line_diff::unified(&old, &new),
        Err(error) => vec![format!("\\ {error}")],
    };
    if lines.len() > MAX_DIFF_LINES {
        let more = lines.split_off(MAX_DIFF_LINES).len();
        lines.push(format!("\\ {more} more lines, which `kubefan changes --diff` prints"));
    }
    lines
}
