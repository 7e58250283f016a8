//! The events of an object and of what it leads to, including pods that no longer exist.

use std::cmp::Reverse;

use serde::Serialize;
use serde_json::Value;

use super::dependents::Objects;
use super::object_name::ObjectName;
use super::related::real_name;
use crate::api::field_selector::escape;
use crate::inspect::answers::coverage::Reading;
use crate::inspect::client::{Client, FLEET};
use crate::inspect::error::ReadError;
use crate::inspect::informer::{Informer, Summary, Wakeup};
use crate::inspect::list_watch::ListWatch;
use crate::inspect::resource_type::ResourceType;
use crate::workloads::fields::Fields;

const MAX_EVENTS_OF_CLUSTER: usize = 100;
/// kube-apiserver cuts a `generateName` to this length, and adds five of these characters.
const MAX_PREFIX_LENGTH: usize = 58;
const SUFFIX_LENGTH: usize = 5;
const SUFFIX_CHARACTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct EventSummary {
    /// The event's own name.
    id: String,
    warning: bool,
    reason: String,
    /// These two are of the object that it is about.
    kind: String,
    name: String,
    message: String,
    count: u64,
    last: String,
}

impl Summary for EventSummary {}

pub struct Events(Informer<EventSummary>);

impl Events {
    pub fn start(
        client: &Client,
        resource: &ResourceType,
        object: &ObjectName,
        has_pods: bool,
        wakeup: &Wakeup,
    ) -> Result<Self, ReadError> {
        let events = ResourceType::built_in("", "events", "Event");
        let mut collection = ListWatch::new(events.path(FLEET, &object.namespace, "")?);
        if !has_pods || resource.kind == "Pod" {
            collection = collection.with_fields(&format!("involvedObject.kind={}", escape(&resource.kind)));
            // The fleet view would take the end of such a name for a cluster's.
            if !object.name.contains('@') {
                collection = collection.with_fields(&format!("involvedObject.name={}", escape(&object.name)));
            }
        }
        Ok(Self(Informer::start(client, collection, wakeup, |item, _| Some(EventSummary::of(&item.object)))))
    }

    pub fn reading(&self) -> Reading {
        let mut store = self.0.store();
        store.take_changed();
        Reading::of("events", &store)
    }

    /// The newest, with warnings before any other, and how many there are.
    pub fn about(&self, cluster: &str, objects: &Objects) -> (Vec<EventSummary>, usize) {
        let store = self.0.store();
        if store.omissions.as_ref().is_none_or(|omissions| omissions.is_left_out(cluster)) {
            return (Vec::new(), 0);
        }
        let controllers: Vec<_> = objects.iter().filter(|(kind, _)| kind != "Pod").collect();
        let is_wanted = |event: &&EventSummary| {
            objects.contains(&(event.kind.clone(), event.name.clone()))
                || controllers.iter().any(|(kind, name)| is_named_by(kind, name, event))
        };
        let mut events: Vec<_> = store.of_cluster(cluster).map(|(_, event)| event).filter(is_wanted).collect();
        events.sort_by_key(|event| (!event.warning, Reverse(&event.last)));
        (events.iter().take(MAX_EVENTS_OF_CLUSTER).copied().cloned().collect(), events.len())
    }
}

/// Whether the event's object has a name that this controller would give it. Nothing else tells whose a deleted one was.
fn is_named_by(controller_kind: &str, controller: &str, event: &EventSummary) -> bool {
    let prefix = format!("{controller}-");
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_numbered = |name: &str| name.strip_prefix(&prefix).is_some_and(is_number);
    let is_random = |text: &str| text.bytes().all(|byte| SUFFIX_CHARACTERS.contains(&byte));
    let parts = event.name.split_at_checked(event.name.len().saturating_sub(SUFFIX_LENGTH));
    let generated_from = parts.filter(|(_, suffix)| is_random(suffix)).map_or("", |(start, _)| start);
    let is_generated = generated_from == prefix.get(..MAX_PREFIX_LENGTH).unwrap_or(&prefix);
    let is_generated_with_number = generated_from.strip_suffix('-').is_some_and(is_numbered);

    match (controller_kind, event.kind.as_str()) {
        ("DaemonSet" | "ReplicaSet" | "ReplicationController", "Pod") => is_generated,
        ("Job", "Pod") => is_generated || is_generated_with_number,
        ("CronJob", "Pod") => is_generated_with_number,
        ("StatefulSet", "Pod") | ("CronJob", "Job") => is_numbered(&event.name),
        _ => false,
    }
}

impl EventSummary {
    fn of(event: &Value) -> Self {
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
        Self {
            id: event.real_name().to_owned(),
            warning: event["type"] == "Warning",
            reason: event.text("/reason").to_owned(),
            kind: event.text("/involvedObject/kind").to_owned(),
            name: real_name(event, event.text("/involvedObject/name")),
            message: event.text("/message").to_owned(),
            count: event["series"]["count"].as_u64().or(event["count"].as_u64()).unwrap_or(1),
            last: times.map(|it| event.text(it)).into_iter().find(|it| !it.is_empty()).unwrap_or_default().to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_deleted_object_belongs_to_the_controller_that_would_have_named_it_so() {
        let long = "a".repeat(60);
        let cut = format!("{}x7k2p", "a".repeat(58));
        for (controller_kind, controller, kind, name, belongs) in [
            ("Job", "backup", "Pod", "backup-x7k2p", true),
            ("Job", "backup", "Pod", "backup-3-x7k2p", true),
            ("Job", &long, "Pod", &cut, true),
            ("Job", "backup", "Pod", "backup-agent", false),
            ("Job", "backup", "Pod", "backup-db-x7k2p", false),
            ("CronJob", "backup", "Job", "backup-29000000", true),
            ("CronJob", "backup", "Pod", "backup-29000000-x7k2p", true),
            ("StatefulSet", "db", "Pod", "db-12", true),
            ("StatefulSet", "db", "Pod", "db-replica-1", false),
            ("Service", "db", "Pod", "db-x7k2p", false),
            ("Job", "backup", "Pod", "éé", false),
        ] {
            let event = EventSummary::of(&json!({"involvedObject": {"kind": kind, "name": name}}));
            assert_eq!(is_named_by(controller_kind, controller, &event), belongs, "{controller_kind} {name}");
        }
    }
}
