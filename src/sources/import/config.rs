//! Which systems' members are imported, and from which namespaces.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;

use crate::api::names;

const NEEDS: &str = include_str!("../../../deploy/chart/files/imports.yaml");

/// What a source reads on the hub, besides Secrets. Each map has a resource for an API group.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SourceNeeds {
    /// Where the system keeps its members' credentials unless it is told otherwise.
    namespace: Option<String>,
    pub cluster_scoped: BTreeMap<String, String>,
    pub namespaced: BTreeMap<String, String>,
}

/// A system whose inventory of clusters kubefan can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ImportSource {
    KubeAdmiral,
    Karmada,
    ArgoCd,
    ClusterApi,
    ClusterProfile,
}

impl ImportSource {
    const ALL: [Self; 5] = [Self::KubeAdmiral, Self::Karmada, Self::ArgoCd, Self::ClusterApi, Self::ClusterProfile];

    pub fn name(self) -> &'static str {
        match self {
            Self::KubeAdmiral => "kubeadmiral",
            Self::Karmada => "karmada",
            Self::ArgoCd => "argocd",
            Self::ClusterApi => "cluster-api",
            Self::ClusterProfile => "clusterprofile",
        }
    }

    pub fn needs(self) -> anyhow::Result<SourceNeeds> {
        let mut all: BTreeMap<String, SourceNeeds> = serde_saphyr::from_str(NEEDS)?;
        all.remove(self.name()).with_context(|| format!("the built-in table of imports lacks {}", self.name()))
    }
}

/// A source, and the only namespaces in which its records and Secrets are read. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    pub source: ImportSource,
    pub namespaces: BTreeSet<String>,
}

impl FromStr for Import {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (name, listed) = text.split_once('=').map_or((text, None), |(name, listed)| (name, Some(listed)));
        let Some(source) = ImportSource::ALL.into_iter().find(|source| source.name() == name) else {
            bail!("the sources are {}", ImportSource::ALL.map(ImportSource::name).join(", "));
        };

        let needs = source.needs()?;
        let listed = listed
            .or(needs.namespace.as_deref())
            .with_context(|| format!("{name} has no default namespace: name them, as in {name}=team-a,team-b"))?;
        for namespace in listed.split(',') {
            ensure!(names::is_dns_label(namespace), "{namespace:?} is not the name of a namespace");
        }
        Ok(Self { source, namespaces: listed.split(',').map(str::to_owned).collect() })
    }
}

impl fmt::Display for Import {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let namespaces: Vec<&str> = self.namespaces.iter().map(String::as_str).collect();
        write!(formatter, "{}={}", self.source.name(), namespaces.join(","))
    }
}
