//! The unhealthy objects that the matrix of workloads does not have.

use jiff::Timestamp;

use super::coverage::Reading;
use super::found::FoundObjects;
use super::matrix::InNamespace;
use super::publisher::Publisher;
use crate::inspect::client::{Client, FLEET};
use crate::inspect::error::ReadError;
use crate::inspect::filter::Filter;
use crate::inspect::informer::{Informer, Summary, Wakeup};
use crate::inspect::list_watch::ListWatch;
use crate::inspect::per_type;
use crate::inspect::resource_type::ResourceType;
use crate::inspect::search::FoundObject;
use crate::inspect::searched_types::has_health;
use crate::workloads::fields::Fields;
use crate::workloads::health::Health;

const USUAL_TYPES: [&str; 3] = ["nodes", "pods", "persistentvolumeclaims"];
/// The worst first.
const PROBLEMS: [Health; 3] = [Health::Degraded, Health::Unknown, Health::Progressing];

impl Summary for FoundObject {
    fn valid_until(&self) -> Option<Timestamp> {
        self.status.valid_until
    }
}

pub async fn follow(
    client: &Client,
    InNamespace { namespace }: &InNamespace,
    publisher: &mut Publisher<FoundObjects>,
) -> Result<(), ReadError> {
    let discovery = per_type::discover(client).await?;
    let mut wakeup = Wakeup::default();
    let mut informers = Vec::new();
    for resource in
        discovery.preferred().into_iter().filter(|it| is_judged(it) && (it.namespaced || namespace.is_empty()))
    {
        informers.push((resource.name(), start(client, resource.clone(), namespace, &wakeup)?));
    }
    if informers.is_empty() {
        return Err(ReadError::UnknownType { name: "pods".to_owned(), nearest: Vec::new() });
    }

    loop {
        wakeup.changed().await;
        let (reading, found) = read(&informers);
        reading.publish(publisher, found).await;
    }
}

/// The matrix has the workloads. CRDs come to megabytes in each cluster.
fn is_judged(resource: &ResourceType) -> bool {
    let is_left_out = matches!(resource.group.as_str(), "apps" | "batch" | "apiextensions.k8s.io");
    USUAL_TYPES.contains(&resource.name().as_str()) || (has_health(resource) && !is_left_out)
}

fn start(
    client: &Client,
    resource: ResourceType,
    namespace: &str,
    wakeup: &Wakeup,
) -> Result<Informer<FoundObject>, ReadError> {
    let mut collection = ListWatch::new(resource.path(FLEET, namespace, "")?);
    if client.scope.has_queries() {
        collection = collection.with_fields(&Filter::new(None, None, true)?.terms(&resource).join(","));
    }
    Ok(Informer::start(client, collection, wakeup, move |item, _| {
        let found = FoundObject::of(&resource, item.object.cluster().to_owned(), &item.object);
        (found.status.health != Health::Healthy || found.status.valid_until.is_some()).then_some(found)
    }))
}

fn read(informers: &[(String, Informer<FoundObject>)]) -> (Reading, Option<FoundObjects>) {
    let mut reading = Reading::default();
    let mut stores = Vec::new();
    for (name, informer) in informers {
        let mut store = informer.store();
        store.take_changed();
        reading.add(name, &store);
        stores.push(store);
    }

    let known = || stores.iter().flat_map(|store| store.known()).flat_map(|(_, objects)| objects.values());
    let with_health = |health: Health| known().filter(move |object| object.status.health == health);
    let objects: Vec<_> = PROBLEMS.into_iter().flat_map(with_health).collect();
    let found = reading.has_answer().then(|| FoundObjects::new(&objects, reading.types(), reading.coverage()));
    (reading, found)
}
