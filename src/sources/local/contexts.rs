//! Makes member records of contexts.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use super::config_file::ConfigFile;
use super::duplicates::mark_aliases;
use super::selection::{NamedContext, name_contexts, select};
use crate::client::kubeconfig::{Kubeconfig, KubeconfigError, search_path};
use crate::members::health::Health;
use crate::members::{Access, NamedFleet, Record};
use crate::sources::import::derive_name;

pub const SOURCE: &str = "kubeconfig";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Contexts {
    /// With `None`, the files are found as kubectl finds them.
    pub file: Option<PathBuf>,
    pub config_file: Option<PathBuf>,
    /// Empty for those of the config file, or else every context.
    pub globs: Vec<String>,
    /// Each is a name and a context.
    pub aliases: Vec<(String, String)>,
}

#[derive(Default, PartialEq)]
pub struct LoadedContexts {
    /// Those that the user named or labelled come first, so that they are preferred to their duplicates.
    records: Vec<Record>,
    pub fleets: Vec<NamedFleet>,
    /// The key of `local.yaml`.
    pub strict: Option<bool>,
    /// The current context's default namespace.
    pub namespace: Option<String>,
    /// Each member's default namespace.
    pub namespaces: BTreeMap<String, Option<String>>,
    pub warnings: Vec<String>,
}

impl Contexts {
    pub fn read(&self) -> anyhow::Result<LoadedContexts> {
        let kubeconfig = Kubeconfig::load(self.file.as_deref())?;
        let config = ConfigFile::load(self.config_file.as_deref())?;
        let contexts = kubeconfig.context_names();
        let contexts: Vec<&str> = contexts.iter().map(String::as_str).filter(|it| !kubeconfig.is_view(it)).collect();
        if contexts.is_empty() {
            let searched: Vec<String> =
                search_path(self.file.as_deref()).iter().map(|path| path.display().to_string()).collect();
            return Err(KubeconfigError::NotFound(searched.join(", ")).into());
        }

        let namespace = kubeconfig.namespace(None).map(str::to_owned);
        let mut loaded =
            LoadedContexts { namespace, fleets: config.fleets(), strict: config.strict, ..LoadedContexts::default() };

        let by_default = name_contexts(&contexts, &BTreeMap::new());
        let from_flags = self.flag_aliases(&by_default)?;
        let mut aliases = BTreeMap::new();
        let mut labels = BTreeMap::new();
        let mut unknown = Vec::new();

        for (name, entry) in &config.members {
            let aliased = from_flags.iter().find(|(_, alias)| *alias == name).map(|(context, _)| *context);
            let context = entry.context.as_deref().or(aliased).unwrap_or(name);
            match find(&by_default, context) {
                Some(context) => {
                    add_alias(&mut aliases, context, name).context("cannot use local.yaml")?;
                    labels.insert(context, entry.labels.clone());
                }
                None => unknown.push(format!("{context:?}")),
            }
        }

        aliases.extend(from_flags);
        if !unknown.is_empty() {
            loaded
                .warnings
                .push(format!("local.yaml names contexts that your kubeconfig lacks: {}", unknown.join(", ")));
        }

        let all = name_contexts(&contexts, &aliases);
        let globs = if self.globs.is_empty() { &config.contexts } else { &self.globs };
        let mut selected = select(&all, globs, &aliases)?;
        let unmatched = globs.iter().filter(|glob| !all.iter().any(|it| it.matches(glob)));
        loaded.warnings.extend(unmatched.map(|glob| format!("no context matches {glob:?}")));
        selected.sort_by_cached_key(|it| (!aliases.contains_key(it.context), it.name.clone()));

        for NamedContext { context, name, .. } in selected {
            let plain = derive_name(context);
            if name != plain && !aliases.contains_key(context) {
                loaded.warnings.push(format!(
                    "the context {context:?} is called {name}, since another would be called {plain} too"
                ));
            }

            loaded.namespaces.insert(name.clone(), kubeconfig.namespace(Some(context)).map(str::to_owned));
            loaded.records.push(Record {
                name,
                source: SOURCE,
                origin: format!("the context {context:?}"),
                labels: labels.remove(context).unwrap_or_default(),
                created: None,
                access: Access::Owner,
                connection: kubeconfig.endpoint(Some(context)).map(Into::into).map_err(|error| error.to_string()),
                alias_of: None,
            });
        }
        Ok(loaded)
    }

    fn flag_aliases<'a>(&'a self, all: &[NamedContext<'a>]) -> anyhow::Result<BTreeMap<&'a str, &'a str>> {
        let mut aliases = BTreeMap::new();
        for (name, context) in &self.aliases {
            let found =
                find(all, context).with_context(|| format!("--alias {name}: there is no context {context:?}"))?;
            add_alias(&mut aliases, found, name)?;
        }
        Ok(aliases)
    }
}

/// The context that has this name, or else this default name as a member.
fn find<'a>(all: &[NamedContext<'a>], text: &str) -> Option<&'a str> {
    let found = all.iter().find(|it| it.context == text).or_else(|| all.iter().find(|it| it.default_name == text));
    found.map(|it| it.context)
}

fn add_alias<'a>(aliases: &mut BTreeMap<&'a str, &'a str>, context: &'a str, name: &'a str) -> anyhow::Result<()> {
    match aliases.insert(context, name) {
        Some(other) if other != name => bail!("the context {context:?} has two names, {other} and {name}"),
        _ => Ok(()),
    }
}

impl LoadedContexts {
    pub fn records(&self, health_of: impl Fn(&str) -> Option<Arc<Health>>) -> Vec<Record> {
        let mut records = self.records.clone();
        mark_aliases(&mut records, health_of);
        records
    }
}
