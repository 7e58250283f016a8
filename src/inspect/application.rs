//! One object's copies, with the pods that they own and their events.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use super::client::{Client, FLEET};
use super::containers::{self, Container};
use super::copies::Selection;
use super::distribution;
use super::error::ReadError;
use super::list_watch::ListWatch;
use super::omissions::Omissions;
use super::resource_type::ResourceType;
use crate::workloads::distribution::{Distribution, ObjectCopy};
use crate::workloads::fields::Fields;

const MAX_EVENTS: usize = 200;
const KINDS_WITH_PODS: [&str; 7] =
    ["CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"];

/// `pods` and `events` are `None` if they cannot be read, and a warning then says why.
#[derive(Serialize)]
pub struct Application {
    distribution: Option<Distribution>,
    pods: Option<Vec<PodSummary>>,
    events: Option<Vec<EventSummary>>,
    /// The clusters that were asked.
    selected: BTreeSet<String>,
    #[serde(flatten)]
    omissions: Omissions,
}

#[derive(Serialize)]
struct PodSummary {
    #[serde(flatten)]
    copy: ObjectCopy,
    containers: Vec<Container>,
}

#[derive(Serialize)]
struct EventSummary {
    cluster: String,
    warning: bool,
    reason: String,
    object: String,
    message: String,
    count: u64,
    last: String,
}

/// The workload and its dependents, each as a kind and a `NAME@CLUSTER`.
type Owners = BTreeSet<(String, String)>;

struct DependentsReader<'a> {
    client: &'a Client,
    namespace: &'a str,
    owners: Owners,
    omissions: Omissions,
}

pub async fn describe(client: &Client, resource: &str, namespace: &str, name: &str) -> Result<Application, ReadError> {
    let selection = Selection { namespace, name, ..Selection::default() };
    let mut located = distribution::locate(client, resource, &selection).await?;
    let kind = located.resource.kind;
    let owners = located.items.iter().map(|(_, it)| (kind.clone(), it.text("/metadata/name").to_owned())).collect();
    let mut reader = DependentsReader { client, namespace, owners, omissions: located.omissions };
    let selector = shared_labels(located.items.iter().map(|(_, object)| object));
    let pod_type = ResourceType::built_in("", "pods", "Pod").with_health_rules(&client.health_rules().await?, true);

    // If a type between the workload and its pods cannot be read, the pods are unknown and not none.
    let has_owners = match kind.as_str() {
        "Deployment" => {
            reader.owned(&ResourceType::built_in("apps", "replicasets", "ReplicaSet"), &selector).await.is_some()
        }
        "CronJob" => reader.owned(&ResourceType::built_in("batch", "jobs", "Job"), "").await.is_some(),
        _ => true,
    };

    let (pods, event_fields) = match kind.as_str() {
        "Pod" => (Some(located.items.into_iter().map(|(_, pod)| pod).collect()), format!("involvedObject.kind={kind}")),
        _ if !KINDS_WITH_PODS.contains(&kind.as_str()) => (Some(Vec::new()), format!("involvedObject.kind={kind}")),
        _ if has_owners => (reader.owned(&pod_type, &selector).await, String::new()),
        _ => (None, String::new()),
    };

    let summary = |pod: &Value| PodSummary {
        copy: ObjectCopy::of(pod.cluster(), pod, pod_type.assess(pod), false),
        containers: containers::of(pod),
    };
    let events = reader.events(&event_fields).await.filter(|events| pods.is_some() || !events.is_empty());
    let pods = pods.map(|pods| pods.iter().map(summary).collect());
    let selected = reader.omissions.selected.clone();
    Ok(Application { distribution: located.objects.pop(), pods, events, selected, omissions: reader.omissions })
}

/// The `matchLabels` that all copies share. They only make the lists shorter; owner references select the objects.
fn shared_labels<'a>(copies: impl Iterator<Item = &'a Value>) -> String {
    let terms = |copy: &Value| -> BTreeSet<String> {
        let labels = copy["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
        labels.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect()
    };
    Vec::from_iter(copies.map(terms).reduce(|left, right| &left & &right).unwrap_or_default()).join(",")
}

impl DependentsReader<'_> {
    /// Lists the dependents of this type, and adds them to `owners`.
    async fn owned(&mut self, resource: &ResourceType, selector: &str) -> Option<Vec<Value>> {
        let owned =
            self.list(resource, [selector, ""], |it| it.list("/metadata/ownerReferences").unwrap_or_default()).await?;
        self.owners.extend(owned.iter().map(|it| (resource.kind.clone(), it.text("/metadata/name").to_owned())));
        Some(owned)
    }

    /// The newest first.
    async fn events(&mut self, fields: &str) -> Option<Vec<EventSummary>> {
        let resource = ResourceType::built_in("", "events", "Event");
        let events = self.list(&resource, ["", fields], |event| std::slice::from_ref(&event["involvedObject"])).await?;
        let mut events: Vec<_> = events.iter().map(EventSummary::of).collect();
        events.sort_by(|left, right| right.last.cmp(&left.last));
        if events.len() > MAX_EVENTS {
            self.omissions
                .warnings
                .insert(format!("only the newest {MAX_EVENTS} of {} events are shown", events.len()));
            events.truncate(MAX_EVENTS);
        }
        Some(events)
    }

    /// Lists the objects that have a reference to one of `owners`.
    async fn list(
        &mut self,
        resource: &ResourceType,
        [labels, fields]: [&str; 2],
        references: fn(&Value) -> &[Value],
    ) -> Option<Vec<Value>> {
        let is_owner = |it: &Value| self.owners.contains(&(it.text("/kind").to_owned(), it.text("/name").to_owned()));
        let mut kept = Vec::new();
        let keep = |object: Value| kept.extend(references(&object).iter().any(is_owner).then_some(object));
        let list_watch = ListWatch::new(resource.path(FLEET, self.namespace, "").ok()?).with("labelSelector", labels);
        match list_watch.with_fields(fields).for_each(self.client, keep).await {
            Ok(list_meta) => self.omissions.add(list_meta.omissions),
            Err(error) => {
                self.omissions.warnings.insert(format!("{}s are left out: {error}", resource.kind));
                return None;
            }
        }
        Some(kept)
    }
}

impl EventSummary {
    fn of(event: &Value) -> Self {
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
        let cluster = event.cluster();
        let name = event.text("/involvedObject/name");
        let name = name.strip_suffix(&format!("@{cluster}")).unwrap_or(name);
        Self {
            cluster: cluster.to_owned(),
            warning: event["type"] == "Warning",
            reason: event.text("/reason").to_owned(),
            object: format!("{} {name}", event.text("/involvedObject/kind")),
            message: event.text("/message").to_owned(),
            count: event["series"]["count"].as_u64().or(event["count"].as_u64()).unwrap_or(1),
            last: times.map(|it| event.text(it)).into_iter().find(|it| !it.is_empty()).unwrap_or_default().to_owned(),
        }
    }
}
