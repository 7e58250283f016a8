//! The pods that an object leads to: those that it owns, or those to which it sends traffic.
//!
//! At most one type lies between the two, such as ReplicaSets or Services. Labels only make the lists shorter. Owner
//! references and Services' selectors choose the objects.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::related;
use crate::api::names::CLUSTER_LABEL;
use crate::inspect::answers::coverage::Reading;
use crate::inspect::answers::state::State;
use crate::inspect::client::{Client, FLEET};
use crate::inspect::containers::{self, Container};
use crate::inspect::error::ReadError;
use crate::inspect::informer::{Informer, Summary, Wakeup};
use crate::inspect::list_watch::ListWatch;
use crate::inspect::resource_type::ResourceType;
use crate::workloads::fields::Fields;

type Labels = BTreeMap<String, String>;
/// Each as a kind and a real name.
pub type Objects = BTreeSet<(String, String)>;

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PodSummary {
    name: String,
    #[serde(flatten)]
    state: State,
    /// The first is the one whose log is most likely wanted.
    containers: Vec<Container>,
}

/// How objects of one type lead to pods.
enum Route {
    NoPods,
    Itself,
    Owns,
    /// It owns objects of this type, which own pods.
    OwnsThrough(ResourceType),
    Selects,
    /// It names Services.
    SelectsThrough(ResourceType),
}

struct Dependent {
    owners: Vec<(String, String)>,
    labels: Labels,
    /// Of a Service.
    selector: Labels,
    pod: Option<PodSummary>,
    valid_until: Option<Timestamp>,
}

/// An informer on the objects of one type that have some labels.
struct Listed {
    type_name: String,
    labels: Labels,
    informer: Informer<Dependent>,
}

pub struct Dependents {
    source: Source,
    resource: ResourceType,
    route: Route,
    between: Option<Listed>,
    pods: Option<Listed>,
}

struct Source {
    client: Client,
    namespace: String,
    pod_type: ResourceType,
}

#[derive(Default)]
pub struct Found {
    pub reading: Reading,
    pub clusters: BTreeMap<String, FoundInCluster>,
}

#[derive(Default)]
pub struct FoundInCluster {
    /// The copy, the pods and all between them.
    pub objects: Objects,
    pub pods: Vec<PodSummary>,
    /// Those of the Services among `objects`.
    selectors: Vec<Labels>,
}

impl Summary for Dependent {
    fn valid_until(&self) -> Option<Timestamp> {
        self.valid_until
    }
}

impl Route {
    fn of(resource: &ResourceType) -> Self {
        match (resource.group.as_str(), resource.kind.as_str()) {
            ("", "Pod") => Self::Itself,
            ("apps", "Deployment") => Self::OwnsThrough(ResourceType::built_in("apps", "replicasets", "ReplicaSet")),
            ("batch", "CronJob") => Self::OwnsThrough(ResourceType::built_in("batch", "jobs", "Job")),
            ("apps", "DaemonSet" | "ReplicaSet" | "StatefulSet") | ("batch", "Job") | ("", "ReplicationController") => {
                Self::Owns
            }
            ("", "Service") => Self::Selects,
            (group, kind) if kind == "Ingress" || (group == "gateway.networking.k8s.io" && kind.ends_with("Route")) => {
                Self::SelectsThrough(ResourceType::built_in("", "services", "Service"))
            }
            _ => Self::NoPods,
        }
    }
}

impl Dependents {
    pub async fn new(client: &Client, resource: &ResourceType, namespace: &str) -> Result<Self, ReadError> {
        let pod_type = ResourceType::built_in("", "pods", "Pod").with_health_rules(&client.health_rules().await?, true);
        let source =
            Source { client: client.clone(), namespace: namespace.to_owned(), pod_type: pod_type.at(client.moment()) };
        Ok(Self { source, resource: resource.clone(), route: Route::of(resource), between: None, pods: None })
    }

    pub fn may_have_pods(&self) -> bool {
        !matches!(self.route, Route::NoPods)
    }

    /// Starts the informers that these copies need. `copies` pairs each with its cluster.
    pub fn read(&mut self, copies: &[(&str, &Value)], wakeup: &Wakeup) -> Result<Found, ReadError> {
        let mut found = Found::default();
        for (cluster, copy) in copies {
            let in_cluster = found.clusters.entry(cluster.to_string()).or_default();
            in_cluster.objects.insert((self.resource.kind.clone(), copy.real_name().to_owned()));
            match self.route {
                Route::Itself => in_cluster.pods.extend(Dependent::of(&self.source.pod_type, copy).pod),
                Route::Selects => in_cluster.selectors.push(labels_at(copy, "/spec/selector")),
                Route::SelectsThrough(_) => {
                    let services = related::named_by(&self.resource, copy, "Service");
                    in_cluster.objects.extend(services.into_iter().map(|name| ("Service".to_owned(), name)));
                }
                Route::NoPods | Route::Owns | Route::OwnsThrough(_) => {}
            }
        }

        let of_copies = shared(copies.iter().map(|(_, copy)| labels_at(copy, "/spec/selector/matchLabels")));
        if let Route::OwnsThrough(between) | Route::SelectsThrough(between) = &self.route {
            self.source.ensure(&mut self.between, between, of_copies.clone(), wakeup)?;
            self.between.iter().for_each(|listed| found.add(listed, &between.kind));
        }

        let selectors = found.clusters.values().flat_map(|in_cluster| &in_cluster.selectors);
        let labels = match self.route {
            Route::NoPods | Route::Itself => None,
            Route::Owns | Route::OwnsThrough(_) => of_copies,
            Route::Selects | Route::SelectsThrough(_) => shared(selectors.filter(|it| !it.is_empty()).cloned()),
        };
        self.source.ensure(&mut self.pods, &self.source.pod_type, labels, wakeup)?;
        self.pods.iter().for_each(|listed| found.add(listed, "Pod"));
        Ok(found)
    }
}

impl Source {
    /// With no `labels`, nothing is looked for. An informer that has at least the wanted objects is kept.
    fn ensure(
        &self,
        listed: &mut Option<Listed>,
        resource: &ResourceType,
        labels: Option<Labels>,
        wakeup: &Wakeup,
    ) -> Result<(), ReadError> {
        let Some(labels) = labels.filter(|labels| listed.as_ref().is_none_or(|it| !selects(&it.labels, labels))) else {
            return Ok(());
        };
        let selector = Vec::from_iter(labels.iter().map(|(key, value)| format!("{key}={value}"))).join(",");
        let collection = ListWatch::new(resource.path(FLEET, &self.namespace, "")?).with("labelSelector", &selector);
        let type_name = resource.name();
        let resource = resource.clone();
        let informer = Informer::start(&self.client, collection, wakeup, move |item, _| {
            Some(Dependent::of(&resource, &item.object))
        });
        *listed = Some(Listed { type_name, labels, informer });
        Ok(())
    }
}

impl Found {
    /// Adds the objects of this kind that belong to those found so far.
    fn add(&mut self, listed: &Listed, kind: &str) {
        let mut store = listed.informer.store();
        store.take_changed();
        self.reading.add(&listed.type_name, &store);
        for (cluster, dependents) in store.known() {
            let Some(found) = self.clusters.get_mut(cluster) else { continue };
            for (key, dependent) in dependents {
                let object = (kind.to_owned(), key.name.clone());
                if found.objects.contains(&object) || found.leads_to(dependent) {
                    found.objects.insert(object);
                    found.pods.extend(dependent.pod.clone());
                    found.selectors.extend(Some(dependent.selector.clone()).filter(|it| !it.is_empty()));
                }
            }
        }
    }
}

impl FoundInCluster {
    fn leads_to(&self, dependent: &Dependent) -> bool {
        let is_selected = |selector: &Labels| !selector.is_empty() && selects(selector, &dependent.labels);
        dependent.owners.iter().any(|owner| self.objects.contains(owner))
            || (dependent.pod.is_some() && self.selectors.iter().any(is_selected))
    }
}

impl Dependent {
    fn of(resource: &ResourceType, object: &Value) -> Self {
        let mut dependent = Self {
            owners: related::owners(object),
            labels: labels_at(object, "/metadata/labels"),
            selector: if resource.kind == "Service" { labels_at(object, "/spec/selector") } else { Labels::new() },
            pod: None,
            valid_until: None,
        };
        if resource.kind == "Pod" {
            let (state, valid_until) = State::of(object, resource.assess(object));
            dependent.pod =
                Some(PodSummary { name: object.real_name().to_owned(), state, containers: containers::of(object) });
            dependent.valid_until = valid_until;
        }
        dependent
    }
}

/// Without the label that the fleet view adds.
fn labels_at(object: &Value, pointer: &str) -> Labels {
    let mut labels = object.pointer(pointer).and_then(|labels| Labels::deserialize(labels).ok()).unwrap_or_default();
    labels.remove(CLUSTER_LABEL);
    labels
}

/// The terms that all of the selectors have. `None` if there is no selector.
fn shared(selectors: impl Iterator<Item = Labels>) -> Option<Labels> {
    selectors.reduce(|mut shared, other| {
        shared.retain(|key, value| other.get(key) == Some(value));
        shared
    })
}

fn selects(selector: &Labels, labels: &Labels) -> bool {
    selector.iter().all(|(key, value)| labels.get(key) == Some(value))
}
