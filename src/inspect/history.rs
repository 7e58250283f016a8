//! What changed, for several types at once.

use std::cmp::Reverse;

use http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::access::check_access;
use super::client::{Client, FLEET};
use super::copies::Selection;
use super::discovery::Discovery;
use super::error::ReadError;
use super::omissions::Omissions;
use super::per_type::{self, Answers, FailedTypes, Progress};
use super::resource_type::ResourceType;
use super::yaml;
use crate::api::accept::JSON;
use crate::api::changes::{
    CHANGES_SINCE, CHANGES_UNTIL, Change, ChangeList, Gap, HistoryStatus, WITH_OBJECTS, WITH_STATUS,
};
use crate::api::field_selector::escape;
use crate::api::names::HISTORY;
use crate::api::outcome::{OUTCOME, Outcome};
use crate::api::query::Query;

/// They change all the time, and so are listed only when named.
const NOISY_TYPES: [&str; 3] = ["events", "events.events.k8s.io", "leases.coordination.k8s.io"];
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub struct ChangesRequest<'a> {
    /// With none, the recorded ones.
    pub types: &'a [String],
    pub selection: Selection<'a>,
    /// Times or ages. An empty `until` is now.
    pub since: &'a str,
    pub until: &'a str,
    pub with_status: bool,
    pub with_objects: bool,
    /// The newest so many.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct Timeline {
    /// The oldest first.
    pub changes: Vec<TypedChange>,
    pub gaps: Vec<TypedGap>,
    /// Whether older changes were left out, because of the limit.
    #[serde(rename = "isCut")]
    pub is_cut: bool,
    pub types: Vec<String>,
    pub failed: FailedTypes,
    #[serde(flatten)]
    pub omissions: Omissions,
}

#[derive(Serialize)]
pub struct TypedChange {
    #[serde(rename = "type")]
    pub resource: String,
    #[serde(flatten)]
    pub change: Change,
    /// As in `deployment.apps/web`.
    #[serde(skip)]
    pub object_name: String,
}

#[derive(Serialize)]
pub struct TypedGap {
    #[serde(rename = "type")]
    pub resource: String,
    #[serde(flatten)]
    pub gap: Gap,
}

#[derive(Default)]
struct OfType {
    name: String,
    /// The newest first.
    changes: Vec<TypedChange>,
    gaps: Vec<TypedGap>,
    is_cut: bool,
    omissions: Omissions,
}

#[derive(Deserialize)]
struct WithOutcome {
    outcome: Option<Outcome>,
}

impl TypedChange {
    /// A change that was found after a gap comes where the gap begins.
    pub fn earliest_time(&self) -> Option<Timestamp> {
        self.change.time.or(self.change.gap.and_then(|gap| gap.from))
    }

    /// The object before and after as YAML, without what changes at every write. One that did not exist is empty.
    pub fn texts(&self, with_status: bool) -> Result<[String; 2], ReadError> {
        let text = |object: &Option<Box<RawValue>>| {
            let Some(object) = object else { return Ok(String::new()) };
            let mut object: Value = serde_json::from_str(object.get()).map_err(|it| ReadError::Yaml(it.to_string()))?;
            let mut remove = |pointer: &str, key: &str| {
                object.pointer_mut(pointer).and_then(Value::as_object_mut).and_then(|fields| fields.remove(key));
            };
            ["managedFields", "resourceVersion", "generation"].iter().for_each(|key| remove("/metadata", key));
            remove("/metadata/annotations", LAST_APPLIED);
            if !with_status {
                remove("", "status");
            }
            yaml::of(&object)
        };
        Ok([text(&self.change.old_object)?, text(&self.change.object)?])
    }
}

/// Fails if the server has no history.
pub async fn status(client: &Client) -> Result<HistoryStatus, ReadError> {
    if !client.scope.has_queries() {
        return Err(ReadError::InvalidRequest("a member's context has no past: use a fleet's".to_owned()));
    }
    match client.get(&format!("{FLEET}/{HISTORY}"), JSON).await {
        Err(error) if error.code() == Some(StatusCode::NOT_FOUND) => {
            check_access(client).await?;
            Err(ReadError::InvalidRequest("this server is older than the history: upgrade it".to_owned()))
        }
        answer => Ok(answer?.0),
    }
}

pub async fn timeline(
    client: &Client,
    request: &ChangesRequest<'_>,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Timeline, ReadError> {
    let client = &client.clone().at(None);
    let discovery = per_type::discover(client).await?;
    let types = types_of(request, &discovery, &status(client).await?)?;

    let mut requests = Vec::new();
    for resource in types {
        requests.push((resource, read_type(client, resource, request)));
    }
    let Answers { answers, failed, .. } = per_type::read(requests, on_progress).await?;
    let omissions = Omissions::of_types(answers.iter().map(|it| (it.name.clone(), &it.omissions)));
    let types = answers.iter().map(|answer| answer.name.clone()).collect();
    let mut timeline = Timeline { changes: Vec::new(), gaps: Vec::new(), is_cut: false, types, failed, omissions };

    for answer in answers {
        timeline.changes.extend(answer.changes);
        timeline.gaps.extend(answer.gaps);
        timeline.is_cut |= answer.is_cut;
    }
    timeline.changes.sort_by_key(|change| Reverse(change.earliest_time()));
    timeline.is_cut |= timeline.changes.len() > request.limit;
    timeline.changes.truncate(request.limit);
    timeline.changes.reverse();
    timeline.gaps.sort_by_key(|it| it.gap.period.from);
    Ok(timeline)
}

fn types_of<'d>(
    request: &ChangesRequest<'_>,
    discovery: &'d Discovery,
    status: &HistoryStatus,
) -> Result<Vec<&'d ResourceType>, ReadError> {
    let namespace = request.selection.namespace;
    if !request.types.is_empty() {
        return per_type::expand(discovery, request.types.iter().map(String::as_str), namespace);
    }
    let recorded = status.types.iter().map(|it| it.name.as_str()).filter(|name| !NOISY_TYPES.contains(name));
    let mut types = per_type::expand(discovery, recorded, namespace)?;
    types.retain(|resource| resource.namespaced || namespace.is_empty());
    if types.is_empty() {
        let recorded = Vec::from_iter(status.types.iter().map(|it| it.name.as_str())).join(", ");
        return Err(ReadError::InvalidRequest(format!("name a type, or add -A: the history has [{recorded}]")));
    }
    Ok(types)
}

async fn read_type(
    client: &Client,
    resource: &ResourceType,
    request: &ChangesRequest<'_>,
) -> Result<OfType, ReadError> {
    let Selection { namespace, name, labels } = request.selection;
    let path = resource.path(FLEET, namespace, "")?;
    let by_name = if name.is_empty() { String::new() } else { format!("metadata.name={}", escape(name)) };
    let mut query = Query::default()
        .with(CHANGES_SINCE, request.since)
        .with(CHANGES_UNTIL, request.until)
        .with(WITH_STATUS, request.with_status)
        .with(WITH_OBJECTS, request.with_objects)
        .with(OUTCOME, true)
        .with("labelSelector", labels)
        .with("fieldSelector", by_name);

    let mut answer = OfType { name: resource.name(), ..OfType::default() };
    loop {
        let path = client.narrow_list(format!("{path}{query}"));
        let (json, headers): (Box<RawValue>, _) = client.get(&path, JSON).await?;
        let unexpected = |_| ReadError::UnexpectedBody { path: path.clone() };
        let page: ChangeList = serde_json::from_str(json.get()).map_err(unexpected)?;
        let WithOutcome { outcome } = serde_json::from_str(json.get()).map_err(unexpected)?;
        answer.omissions.add(Omissions::of(outcome.ok_or(ReadError::NoOutcome)?));
        answer.omissions.add_warnings(&headers);

        answer.gaps.extend(page.gaps.into_iter().map(|gap| TypedGap { resource: resource.name(), gap }));
        for change in page.changes {
            let object_name = resource.object_name(&change.name);
            answer.changes.push(TypedChange { resource: resource.name(), change, object_name });
        }
        answer.is_cut = page.continue_token.is_some();
        let Some(token) = page.continue_token.filter(|_| answer.changes.len() <= request.limit) else {
            return Ok(answer);
        };
        // An age would mean a later moment at each page.
        query = query.with(CHANGES_SINCE, page.since).with("continue", token);
    }
}
