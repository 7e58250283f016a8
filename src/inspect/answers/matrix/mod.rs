//! The matrix of workloads by clusters.

mod rows;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use self::rows::{WorkloadCopy, WorkloadRow, summarizer};
use super::coverage::{Coverage, Reading};
use super::publisher::Publisher;
use crate::inspect::client::{Client, FLEET};
use crate::inspect::error::ReadError;
use crate::inspect::informer::{Informer, ObjectKey, Store, Wakeup};
use crate::inspect::list_watch::ListWatch;
use crate::inspect::per_type::FailedTypes;
use crate::inspect::resource_type::ResourceType;

const WORKLOADS: [(&str, &str, &str); 5] = [
    ("apps", "deployments", "Deployment"),
    ("apps", "statefulsets", "StatefulSet"),
    ("apps", "daemonsets", "DaemonSet"),
    ("batch", "cronjobs", "CronJob"),
    ("batch", "jobs", "Job"),
];

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct InNamespace {
    /// Empty for all.
    pub namespace: String,
}

#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MatrixSummary {
    /// The rows name clusters by their index in its `selected`.
    coverage: Coverage,
    /// The types that were read.
    types: BTreeMap<String, WorkloadType>,
}

#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct WorkloadType {
    kind: String,
    /// It has no `selected` of its own.
    coverage: Coverage,
}

struct Matrix {
    informers: Vec<(ResourceType, Informer<WorkloadCopy>)>,
    /// With which the rows were last made.
    summary: Option<MatrixSummary>,
}

pub async fn follow(
    client: &Client,
    InNamespace { namespace }: &InNamespace,
    publisher: &mut Publisher<MatrixSummary, WorkloadRow>,
) -> Result<(), ReadError> {
    let health_rules = client.health_rules().await?;
    let mut wakeup = Wakeup::default();
    let mut matrix = Matrix { informers: Vec::new(), summary: None };
    for (group, plural, kind) in WORKLOADS {
        let resource =
            ResourceType::built_in(group, plural, kind).with_health_rules(&health_rules, true).at(client.moment());
        let collection = ListWatch::new(resource.path(FLEET, namespace, "")?);
        let informer = Informer::start(client, collection, &wakeup, summarizer(resource.clone()));
        matrix.informers.push((resource, informer));
    }

    loop {
        wakeup.changed().await;
        let reading = matrix.set_changed_rows(publisher);
        reading.publish(publisher, matrix.summary.clone().filter(|_| reading.has_answer())).await;
    }
}

impl Matrix {
    fn set_changed_rows(&mut self, publisher: &mut Publisher<MatrixSummary, WorkloadRow>) -> Reading {
        let mut stores: Vec<_> =
            self.informers.iter().map(|(resource, informer)| (resource, informer.store())).collect();
        let mut reading = Reading::default();
        stores.iter().for_each(|(resource, store)| reading.add(&resource.name(), store));
        if !reading.has_answer() {
            return reading;
        }

        let types =
            stores.iter().filter_map(|(resource, store)| Some((resource.name(), WorkloadType::of(resource, store)?)));
        let summary = MatrixSummary { coverage: reading.coverage(), types: types.collect() };
        let clusters = Vec::from_iter(&summary.coverage.selected);
        // Which copy has drifted depends on how many clusters are missing, so every row may change with those.
        let has_new_summary = self.summary.as_ref() != Some(&summary);
        for (resource, store) in &mut stores {
            let mut keys: BTreeSet<ObjectKey> = store.take_changed().into_values().flatten().collect();
            if has_new_summary {
                let all: BTreeSet<_> = store.all().flat_map(|(_, copies)| copies.keys()).collect();
                keys.extend(all.into_iter().cloned());
            }
            for key in keys {
                let row = WorkloadRow::of(resource, &key, store, &clusters);
                publisher.set_row(format!("{}/{}/{}", resource.name(), key.namespace, key.name), row);
            }
        }
        self.summary = Some(summary);
        reading
    }
}

impl WorkloadType {
    fn of(resource: &ResourceType, store: &Store<WorkloadCopy>) -> Option<Self> {
        let mut coverage = Coverage::new(store.omissions.clone()?, &FailedTypes::new());
        coverage.selected.clear();
        Some(Self { kind: resource.kind.clone(), coverage })
    }
}
