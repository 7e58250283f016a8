//! One workload with the pods that it owns and their events.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use super::listing::Listing;
use super::spread::{self, Question};
use super::types::ResourceType;
use super::{Client, FLEET, Failure, Gaps};
use crate::workloads::fields::Fields;
use crate::workloads::spread::{Replica, Spread};

const MOST_EVENTS: usize = 200;

/// `pods` and `events` are `None` if they cannot be read, and a warning then says why.
#[derive(Serialize)]
pub struct Application {
    spread: Option<Spread>,
    pods: Option<Vec<Replica>>,
    events: Option<Vec<Event>>,
    #[serde(flatten)]
    gaps: Gaps,
}

#[derive(Serialize)]
struct Event {
    cluster: String,
    warning: bool,
    reason: String,
    object: String,
    message: String,
    count: u64,
    last: String,
}

/// The workload and what it owns, each as its kind and its qualified name, which keeps clusters apart.
type Family = BTreeSet<(String, String)>;

struct Reader<'a> {
    client: &'a Client,
    namespace: &'a str,
    family: Family,
    gaps: Gaps,
}

pub async fn describe(client: &Client, resource: &str, namespace: &str, name: &str) -> Result<Application, Failure> {
    let mut answer = spread::ask(client, &Question { resource, namespace, name, selector: "" }).await?;
    let kind = answer.resource.kind;
    let family = answer.found.iter().map(|(_, it)| (kind.clone(), it.text("/metadata/name").to_owned())).collect();
    let mut reader = Reader { client, namespace, family, gaps: answer.gaps };
    let selector = shared_labels(answer.found.iter().map(|(_, object)| object));
    match kind.as_str() {
        "Deployment" => _ = reader.owned(&ResourceType::built_in("apps", "replicasets", "ReplicaSet"), &selector).await,
        "CronJob" => _ = reader.owned(&ResourceType::built_in("batch", "jobs", "Job"), "").await,
        _ => {}
    }
    let pod_type = ResourceType::built_in("", "pods", "Pod");
    let pods = reader.owned(&pod_type, &selector).await;
    let pods = pods.map(|it| it.iter().map(|pod| Replica::of(pod_type.as_kind(), pod.cluster(), pod, false)).collect());
    let events = reader.events().await;
    Ok(Application { spread: answer.objects.pop(), pods, events, gaps: reader.gaps })
}

/// The terms that every copy's selector has. They only shorten the lists: ownership decides.
fn shared_labels<'a>(copies: impl Iterator<Item = &'a Value>) -> String {
    let terms = |copy: &Value| -> BTreeSet<String> {
        let labels = copy["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
        labels.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect()
    };
    Vec::from_iter(copies.map(terms).reduce(|left, right| &left & &right).unwrap_or_default()).join(",")
}

impl Reader<'_> {
    /// The objects of this type that the family owns, which thereby join it.
    async fn owned(&mut self, resource: &ResourceType, selector: &str) -> Option<Vec<Value>> {
        let owned =
            self.list(resource, selector, |it| it.list("/metadata/ownerReferences").unwrap_or_default()).await?;
        self.family.extend(owned.iter().map(|it| (resource.kind.clone(), it.text("/metadata/name").to_owned())));
        Some(owned)
    }

    /// The newest first.
    async fn events(&mut self) -> Option<Vec<Event>> {
        let resource = ResourceType::built_in("", "events", "Event");
        let events = self.list(&resource, "", |event| std::slice::from_ref(&event["involvedObject"])).await?;
        let mut events: Vec<_> = events.iter().map(Event::of).collect();
        events.sort_by(|left, right| right.last.cmp(&left.last));
        if events.len() > MOST_EVENTS {
            self.gaps.warnings.insert(format!("only the newest {MOST_EVENTS} of {} events are shown", events.len()));
            events.truncate(MOST_EVENTS);
        }
        Some(events)
    }

    /// The objects that refer to one of the family.
    async fn list(
        &mut self,
        resource: &ResourceType,
        selector: &str,
        references: fn(&Value) -> &[Value],
    ) -> Option<Vec<Value>> {
        let is_ours = |it: &Value| self.family.contains(&(it.text("/kind").to_owned(), it.text("/name").to_owned()));
        let mut kept = Vec::new();
        let keep = |object: Value| kept.extend(references(&object).iter().any(is_ours).then_some(object));
        let listing = Listing::new(resource.path(FLEET, self.namespace, "").ok()?).with("labelSelector", selector);
        match listing.each(self.client, keep).await {
            Ok(listed) => self.gaps.add(listed.gaps),
            Err(failure) => {
                self.gaps.warnings.insert(format!("{}s are left out: {failure}", resource.kind));
                return None;
            }
        }
        Some(kept)
    }
}

impl Event {
    fn of(event: &Value) -> Self {
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
        let (cluster, name) = (event.cluster(), event.text("/involvedObject/name"));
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
