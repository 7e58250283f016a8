//! One object's copies, with the pods that they lead to and their events.

mod dependents;
mod events;
mod object_name;
mod related;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tokio::time::timeout;

use self::dependents::{Dependents, PodSummary};
use self::events::{EventSummary, Events};
pub use self::object_name::ObjectName;
use self::related::RelatedObject;
use super::coverage::{Coverage, Reading};
use super::publisher::Publisher;
use super::state::State;
use crate::inspect::client::{Client, FLEET};
use crate::inspect::error::ReadError;
use crate::inspect::informer::{Informer, Wakeup};
use crate::inspect::list_watch::ListWatch;
use crate::inspect::per_type;
use crate::inspect::resource_type::ResourceType;
use crate::workloads::distribution::Distribution;
use crate::workloads::drift::Difference;

/// Time alone may change a copy's health.
const MAX_QUIET: Duration = Duration::from_secs(10);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ApplicationSummary {
    #[serde(rename = "type")]
    resource: ResourceType,
    has_health: bool,
    differences: Vec<Difference>,
    /// The objects whose changes may explain a fault of this one.
    related: BTreeSet<RelatedObject>,
    /// Each part has its own, since a cluster may refuse one and not another.
    copies: Coverage,
    /// Null for a type that has no pods.
    pods: Option<Coverage>,
    events: Coverage,
}

/// What one cluster has.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct InCluster {
    #[serde(flatten)]
    state: State,
    drifted: bool,
    has_copy: bool,
    pods: Vec<PodSummary>,
    /// The newest first.
    events: Vec<EventSummary>,
    /// With those that were left out.
    event_count: usize,
}

struct Application<'a> {
    name: &'a ObjectName,
    resource: ResourceType,
    copies: Informer<Value>,
    dependents: Dependents,
    events: Events,
}

pub async fn follow(
    client: &Client,
    name: &ObjectName,
    publisher: &mut Publisher<ApplicationSummary, InCluster>,
) -> Result<(), ReadError> {
    let resource = per_type::discover(client).await?.resolve(&name.resource)?.clone();
    let collection = ListWatch::new(resource.path(FLEET, &name.namespace, "")?);
    let collection = match client.scope.has_queries() {
        true => collection.with_name_query(&name.name),
        false => collection.named(&name.name),
    };

    let mut wakeup = Wakeup::default();
    let dependents = Dependents::new(client, &resource, &name.namespace).await?;
    let mut application = Application {
        name,
        copies: Informer::start(client, collection, &wakeup, |item, _| Some(item.object.clone())),
        events: Events::start(client, &resource, name, dependents.may_have_pods(), &wakeup)?,
        dependents,
        resource,
    };
    loop {
        let _ = timeout(MAX_QUIET, wakeup.changed()).await;
        let (reading, summary) = application.set_rows(&wakeup, publisher)?;
        reading.publish(publisher, summary).await;
    }
}

impl Application<'_> {
    fn set_rows(
        &mut self,
        wakeup: &Wakeup,
        publisher: &mut Publisher<ApplicationSummary, InCluster>,
    ) -> Result<(Reading, Option<ApplicationSummary>), ReadError> {
        let mut store = self.copies.store();
        store.take_changed();
        let mut reading = Reading::of(&self.resource.name(), &store);
        if !reading.has_answer() {
            return Ok((reading, None));
        }

        let all = store.all().flat_map(|(cluster, copies)| copies.values().map(move |copy| (cluster.as_str(), copy)));
        let mut of_pods = self.dependents.read(&Vec::from_iter(all), wakeup)?;
        let of_events = self.events.reading();
        reading.add_timing_of(&of_pods.reading);
        reading.add_timing_of(&of_events);
        if !reading.has_answer() {
            return Ok((reading, None));
        }

        let known =
            store.known().flat_map(|(cluster, copies)| copies.values().map(move |copy| (cluster.as_str(), copy)));
        let known = Vec::from_iter(known);
        let ObjectName { namespace, name, .. } = self.name;
        let assess = |object: &Value| self.resource.assess(object);
        let queried = reading.omissions().queried();
        let distribution = Distribution::new(self.resource.group_kind(), &assess, &queried, namespace, name, &known);

        let mut rows = BTreeMap::new();
        for copy in distribution.copies {
            let mut found = of_pods.clusters.remove(&copy.cluster).unwrap_or_default();
            found.objects.insert((self.resource.kind.clone(), name.clone()));
            let (events, event_count) = self.events.about(&copy.cluster, &found.objects);
            let state = State::new(copy.status, copy.images);
            let has_copy = copy.name.is_some();
            let row = InCluster { state, drifted: copy.drifted, has_copy, pods: found.pods, events, event_count };
            rows.insert(copy.cluster, row);
        }
        publisher.set_rows(rows);

        let summary = ApplicationSummary {
            resource: self.resource.clone(),
            has_health: known.is_empty() || known.iter().any(|(_, copy)| self.resource.has_health(copy)),
            differences: distribution.differences,
            related: known.iter().flat_map(|(_, copy)| related::of(&self.resource, copy)).collect(),
            copies: reading.coverage(),
            pods: self.dependents.may_have_pods().then(|| of_pods.reading.coverage()),
            events: of_events.coverage(),
        };
        Ok((reading, Some(summary)))
    }
}
