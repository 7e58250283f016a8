//! The source of members when there is no hub: the contexts of the user's kubeconfig.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::ensure;
use wildmatch::WildMatch;

use super::import::{derive_name, hashed_name};
use crate::client::kubeconfig::{Kubeconfig, KubeconfigError, search_path};
use crate::members::{Access, Record};

pub const SOURCE: &str = "kubeconfig";

#[derive(Clone)]
pub struct Contexts {
    /// With `None`, the files are found as kubectl finds them.
    pub file: Option<PathBuf>,
    /// Empty for every context.
    pub globs: Vec<String>,
}

#[derive(Default, PartialEq)]
pub struct LoadedContexts {
    pub records: Vec<Record>,
    /// The current context's default namespace.
    pub namespace: Option<String>,
    /// Each member's default namespace.
    pub namespaces: BTreeMap<String, Option<String>>,
    pub warnings: Vec<String>,
}

impl Contexts {
    pub fn read(&self) -> anyhow::Result<LoadedContexts> {
        let config = Kubeconfig::load(self.file.as_deref())?;
        let mut contexts = config.context_names();
        contexts.retain(|context| !config.is_view(context));
        if contexts.is_empty() {
            let searched: Vec<String> =
                search_path(self.file.as_deref()).iter().map(|path| path.display().to_string()).collect();
            return Err(KubeconfigError::NotFound(searched.join(", ")).into());
        }
        contexts.retain(|context| {
            self.globs.is_empty() || self.globs.iter().any(|glob| WildMatch::new(glob).matches(context))
        });
        ensure!(!contexts.is_empty(), "no context matches {:?}", self.globs.join(","));

        let derived: Vec<String> = contexts.iter().map(|context| derive_name(context)).collect();
        let mut loaded =
            LoadedContexts { namespace: config.namespace(None).map(str::to_owned), ..LoadedContexts::default() };
        for (context, plain) in contexts.iter().zip(&derived) {
            let clashes = plain != context && derived.iter().filter(|other| *other == plain).count() > 1;
            let name = if clashes { hashed_name(context) } else { plain.clone() };
            if clashes {
                loaded.warnings.push(format!(
                    "the context {context:?} is called {name}, since another would be called {plain} too"
                ));
            }
            loaded.namespaces.insert(name.clone(), config.namespace(Some(context)).map(str::to_owned));
            loaded.records.push(Record {
                name,
                source: SOURCE,
                origin: format!("the context {context:?}"),
                labels: BTreeMap::new(),
                created: None,
                access: Access::Owner,
                endpoint: config.endpoint(Some(context)).map_err(|error| error.to_string()),
            });
        }
        Ok(loaded)
    }
}
