//! `local.yaml`, which holds the user's names, labels, fleets and health rules.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use serde::{Deserialize, Deserializer};

use crate::api::names::{FLEET_OF_ALL, check_member_label, is_dns_label};
use crate::members::NamedFleet;
use crate::query::HealthRules;
use crate::sources::fleets::StoredFleet;

/// A misspelt key would leave a cluster out of a fleet, so none is ignored.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    /// The default of `--keep`.
    pub keep: Option<String>,
    /// The default of `--strict`.
    pub strict: Option<bool>,
    #[serde(rename = "healthRules", deserialize_with = "or_empty")]
    pub health_rules: HealthRules,
    /// The default of `--contexts`.
    #[serde(deserialize_with = "or_empty")]
    pub(super) contexts: Vec<String>,
    #[serde(deserialize_with = "or_empty")]
    pub(super) members: BTreeMap<String, MemberEntry>,
    #[serde(deserialize_with = "or_empty")]
    fleets: BTreeMap<String, StoredFleet>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct MemberEntry {
    /// With `None`, the entry is for the member that has its name already.
    pub context: Option<String>,
    #[serde(deserialize_with = "or_empty")]
    pub labels: BTreeMap<String, String>,
}

/// A key whose entries are all commented out has the value null.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl ConfigFile {
    pub fn default_path() -> Option<PathBuf> {
        let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        Some(named.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("kubefan/local.yaml"))
    }

    /// A file that does not exist is empty.
    pub fn load(path: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let loaded = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            file => file.map_err(Into::into).and_then(Self::parse),
        };
        loaded.with_context(|| format!("cannot use {}", path.display()))
    }

    fn parse(file: File) -> anyhow::Result<Self> {
        // Unquoted, `!legacy` is a YAML tag, and ignoring it would select more members.
        let options = serde_saphyr::options! { reject_unsupported_tags: true, with_snippet: false };
        let config: Self =
            serde_saphyr::from_reader_with_options::<_, Option<Self>>(file, options)?.unwrap_or_default();
        for (name, entry) in &config.members {
            ensure!(is_dns_label(name), "the member's name {name:?} must be a DNS label, such as prod-eu");
            for (key, value) in &entry.labels {
                check_member_label(key, value).map_err(|cause| anyhow!("the member {name}: {cause}"))?;
            }
        }

        for NamedFleet { name, definition, .. } in config.fleets() {
            ensure!(name != FLEET_OF_ALL, "the fleet {FLEET_OF_ALL} always has every member");
            definition.map_err(|cause| anyhow!("the fleet {name:?}: {cause}"))?;
        }
        Ok(config)
    }

    pub(super) fn fleets(&self) -> Vec<NamedFleet> {
        let named = |(name, stored): (&String, &StoredFleet)| NamedFleet {
            name: name.clone(),
            created: None,
            definition: stored.definition(name),
        };
        self.fleets.iter().map(named).collect()
    }
}
