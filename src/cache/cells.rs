//! A row's cells. One that tells elapsed time is kept as the moment that it counts from, since it changes with no event.
//!
//! The history store has cells in this form, so a change to it needs a migration.

use std::borrow::Cow;
use std::io::Write;

use jiff::Timestamp;

use super::last_restart::last_restart;
use super::packed::{self, Parts};
use crate::api::json_parts::{any_element, exact, exact_to_text, field, seek_field, to_text};
use crate::api::path::ResourcePath;
use crate::api::table::Columns;
use crate::api::time::Elapsed;
use crate::api::version::release;
use crate::query::json_path::{self, Step, any_selected};

/// No JSON begins with these bytes. The second is followed by microseconds, and by the count of restarts if there is one.
const NAME: u8 = 1;
const SINCE: u8 = 2;

#[derive(Debug, PartialEq)]
pub enum CellRule {
    Fixed,
    /// A built-in column that no rule covers. A later release may add one that tells elapsed time.
    Unknown,
    /// The time since the first of these that the object has.
    Since(Vec<Vec<Step>>),
    JobDuration,
    PodRestarts {
        /// Before Kubernetes 1.28, the time is of any container's last restart, even if the count leaves that one out.
        is_of_any_container: bool,
    },
}

impl CellRule {
    /// `None` for a type that kube-apiserver itself does not print.
    pub fn of_built_in(path: &ResourcePath, columns: &Columns, server_version: &str) -> Option<Vec<Self>> {
        if path.group.contains('.') && !path.group.ends_with(".k8s.io") {
            return None;
        }
        let [first, last] = match path.group.as_str() {
            "" => ["firstTimestamp", "lastTimestamp"],
            _ => ["deprecatedFirstTimestamp", "deprecatedLastTimestamp"],
        };

        let rule = |(name, is_date): (&str, bool)| match (path.resource.as_str(), name) {
            (_, "Name" | "Created At") | ("certificatesigningrequests", "RequestedDuration") => Some(Self::Fixed),
            _ if is_date => None,
            (_, "Age") => Self::since(&["metadata.creationTimestamp"]),
            ("pods", "Restarts") => {
                Some(Self::PodRestarts { is_of_any_container: release(server_version) < vec![1, 28] })
            }
            ("jobs", "Duration") => Some(Self::JobDuration),
            ("cronjobs", "Last Schedule") => Self::since(&["status.lastScheduleTime"]),
            ("devicetaintrules", "TimeAdded") => Self::since(&["spec.taint.timeAdded"]),
            ("events", "First Seen") => Self::since(&[first, "eventTime"]),
            ("events", "Last Seen") => Self::since(&["series.lastObservedTime", last, first, "eventTime"]),
            _ => Some(Self::Unknown),
        };
        columns.names().zip(columns.0.iter().map(|column| column.is_date())).map(rule).collect()
    }

    /// `paths` are those of the CRD's printer columns, which follow the name.
    pub fn of_custom_resource(paths: &[String], columns: &Columns) -> Option<Vec<Self>> {
        let rule = |(index, is_date): (usize, bool)| match (is_date, paths) {
            (false, _) => Some(Self::Fixed),
            (true, []) => Self::since(&["metadata.creationTimestamp"]),
            (true, _) => Self::since(&[paths.get(index.checked_sub(1)?)?]),
        };
        columns.0.iter().map(|column| column.is_date()).enumerate().map(rule).collect()
    }

    fn since(paths: &[&str]) -> Option<Self> {
        paths.iter().map(|path| json_path::parse(path).ok()).collect::<Option<_>>().map(Self::Since)
    }

    /// Whether the cell, as the member wrote it, counts from some moment.
    fn is_running(&self, cell: &str, object: &[u8]) -> bool {
        let is_age = cell.starts_with(|first: char| first.is_ascii_digit());
        match self {
            Self::Fixed => false,
            Self::Unknown => looks_elapsed(cell),
            Self::Since(_) => is_age || cell == "<invalid>" && self.moment(cell, object).is_some(),
            Self::JobDuration => !cell.is_empty() && status_time(object, "completionTime").is_none(),
            Self::PodRestarts { .. } => cell.ends_with(" ago)"),
        }
    }

    fn moment(&self, cell: &str, object: &[u8]) -> Option<Timestamp> {
        match self {
            Self::Fixed | Self::Unknown => None,
            Self::Since(paths) => {
                let mut moment = None;
                let mut read = |text: &str| {
                    moment = text.parse().ok();
                    true
                };
                paths.iter().find(|path| any_selected(path, object, &mut read));
                moment
            }
            Self::JobDuration => status_time(object, "startTime"),
            Self::PodRestarts { is_of_any_container } => {
                last_restart(object, restart_count(cell).parse().ok()?, *is_of_any_container)
            }
        }
    }
}

/// As in `5m`, `3d4h`, `2 (5m ago)`, or `<invalid>` for a moment that is still to come.
fn looks_elapsed(cell: &str) -> bool {
    let time = match cell.trim_end_matches(')').strip_suffix(" ago") {
        Some(before) => before.rsplit([' ', '(']).next().unwrap_or(before),
        None => cell,
    };
    let units = ['s', 'm', 'h', 'd', 'y'];
    let is_count = |part: &str| part.strip_suffix(units).is_some_and(|count| count.parse::<u16>().is_ok());
    time == "<invalid>" || !time.is_empty() && time.split_inclusive(units).all(is_count)
}

fn status_time(object: &[u8], key: &str) -> Option<Timestamp> {
    to_text(field(seek_field(object, "status")?, key)?)?.parse().ok()
}

fn restart_count(cell: &str) -> &str {
    cell.split_once(" (").map_or("", |(count, _)| count)
}

/// Returns false if a cell tells elapsed time, and the object does not show since when.
pub fn pack(cells: &[u8], rules: &[CellRule], object: &[u8], name: &str, out: &mut Vec<u8>) -> bool {
    let mut rules = rules.iter();
    !any_element(cells, |cell| {
        let rule = rules.next().unwrap_or(&CellRule::Fixed);
        let json = exact(cell.trim_ascii_start()).unwrap_or(b"null");
        match to_text(json).filter(|_| json.starts_with(b"\"")) {
            Some(text) if rule.is_running(&text, object) => {
                let Some(moment) = rule.moment(&text, object) else { return true };
                let count = if matches!(rule, CellRule::PodRestarts { .. }) { restart_count(&text) } else { "" };
                packed::push(out, &[&[SINCE], &moment.as_microsecond().to_le_bytes()[..], count.as_bytes()].concat());
            }
            Some(Cow::Borrowed(text)) if text == name => packed::push(out, &[NAME]),
            _ => packed::push(out, json),
        }
        false
    })
}

/// Writes the cells as a JSON array.
pub fn write(cells: &[u8], name: &str, now: Timestamp, out: &mut Vec<u8>) {
    out.push(b'[');
    for (index, cell) in Parts(cells).enumerate() {
        out.extend((index > 0).then_some(b','));
        match cell {
            [NAME] => [b"\"", name.as_bytes(), b"\""].iter().for_each(|part| out.extend_from_slice(part)),
            [SINCE, since @ ..] => _ = write!(out, "\"{}\"", elapsed_text(since, now)),
            json => out.extend_from_slice(json),
        }
    }
    out.push(b']');
}

pub fn is_name(cell: &[u8]) -> bool {
    cell == [NAME]
}

pub fn text<'a>(cells: &'a [u8], index: usize, name: &'a str, now: Timestamp) -> Option<Cow<'a, str>> {
    match Parts(cells).nth(index)? {
        [NAME] => Some(name.into()),
        [SINCE, since @ ..] => Some(elapsed_text(since, now).into()),
        json => exact_to_text(json),
    }
}

fn elapsed_text(since: &[u8], now: Timestamp) -> String {
    let (moment, count) = since.split_first_chunk().unwrap_or((&[0; 8], &[]));
    let elapsed = Elapsed::between(Timestamp::from_microsecond(i64::from_le_bytes(*moment)).unwrap_or_default(), now);
    if count.is_empty() { elapsed.to_string() } else { format!("{} ({elapsed} ago)", packed::text(count)) }
}
