//! What a replica does about records that it has never been able to list.
//!
//! It knows neither their names nor their labels. So one member that is never ready stands for them in every fleet, and
//! no other imported record is served under a name that may be theirs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::config::ImportSource;
use super::name::derive_name;
use crate::members::{Record, Registry, UNLISTED_SOURCE};
use crate::sources::access;

/// The key of all imported records in the registry.
const IMPORTS: &str = "imports";

pub(super) struct Unlisted {
    pub source: ImportSource,
    /// `None` for a cluster-scoped kind.
    pub namespace: Option<String>,
    pub cause: String,
}

/// Publishes the records of all sources together, since what one lacks affects the others.
pub(super) struct Publisher {
    registry: Arc<Registry>,
    sources: Mutex<BTreeMap<ImportSource, Imported>>,
}

pub(super) struct Imported {
    pub records: Vec<Record>,
    pub unlisted: Vec<Unlisted>,
}

impl Publisher {
    pub fn new(registry: Arc<Registry>) -> Self {
        Self { registry, sources: Mutex::default() }
    }

    pub fn publish(&self, source: ImportSource, imported: Imported) {
        let mut sources = self.sources.lock().unwrap_or_else(PoisonError::into_inner);
        sources.insert(source, imported);
        let unlisted: Vec<_> = sources.values().flat_map(|imported| &imported.unlisted).collect();

        let mut records: Vec<_> = sources.values().flat_map(|imported| imported.records.clone()).collect();
        for record in records.iter_mut().filter(|record| record.connection.is_ok()) {
            if let Some(rival) = unlisted.iter().find(|unlisted| unlisted.may_have(&record.name)) {
                record.connection =
                    Err(format!("{} may have an older record of this name: {}", rival.origin(), rival.cause));
            }
        }

        // A source may lack two kinds in one namespace.
        let stand_ins: BTreeMap<_, _> =
            unlisted.iter().map(|unlisted| (unlisted.origin(), unlisted.record())).collect();
        records.extend(stand_ins.into_values());
        self.registry.publish(IMPORTS, records);
    }
}

impl Unlisted {
    fn origin(&self) -> String {
        let scope = self.namespace.as_ref().map(|namespace| format!("={namespace}")).unwrap_or_default();
        format!("--import {}{scope}", self.source.name())
    }

    fn may_have(&self, name: &str) -> bool {
        match (self.source, &self.namespace) {
            (ImportSource::ClusterApi | ImportSource::ClusterProfile, Some(namespace)) => {
                name.strip_prefix(namespace).is_some_and(|rest| rest.starts_with('-'))
            }
            _ => true,
        }
    }

    fn record(&self) -> Record {
        let scope = self.namespace.as_ref().map(|namespace| format!("-{namespace}")).unwrap_or_default();
        Record {
            name: derive_name(&format!("unlisted-{}{scope}", self.source.name())),
            source: UNLISTED_SOURCE,
            origin: self.origin(),
            labels: BTreeMap::new(),
            created: None,
            access: access::NARROWEST,
            connection: Err(self.cause.clone()),
            alias_of: None,
        }
    }
}
