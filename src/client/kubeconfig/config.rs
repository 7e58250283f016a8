//! Loads and merges kubeconfig files, and selects a context.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_saphyr::Spanned;

use super::error::KubeconfigError;
use super::locate::search_path;
use super::model::{Cluster, Context, File, List, NamedEntry, User, non_empty};
use super::{resolve, syntax};
use crate::client::endpoint::Endpoint;

/// One or more files, merged. The first file to use a name, or to set the current context, wins.
#[derive(Default)]
pub struct Kubeconfig {
    /// The files that were looked for, for messages.
    searched: String,
    pub(super) current_context: Option<String>,
    pub(super) clusters: BTreeMap<String, Entry<Cluster>>,
    pub(super) users: BTreeMap<String, Entry<User>>,
    pub(super) contexts: BTreeMap<String, Entry<Context>>,
}

/// A named cluster, user or context, and where it is defined.
pub(super) struct Entry<T> {
    pub value: T,
    kind: &'static str,
    pub name: String,
    pub origin: Arc<str>,
    line: u64,
}

impl<T> Entry<T> {
    pub fn error(&self, cause: impl std::fmt::Display) -> KubeconfigError {
        KubeconfigError::at(&self.origin, self.line, format!("{} {:?}: {cause}", self.kind, self.name))
    }
}

/// A context with the entries that it names.
pub(super) struct SelectedContext<'a> {
    pub context: &'a Entry<Context>,
    pub cluster: &'a Entry<Cluster>,
    pub user: Option<&'a Entry<User>>,
}

impl Kubeconfig {
    /// Reads the named file, else those in `KUBECONFIG`, else `~/.kube/config`. Only a named file must exist.
    pub fn load(explicit: Option<&Path>) -> Result<Self, KubeconfigError> {
        Self::load_files(&search_path(explicit), explicit.is_some_and(|path| !path.as_os_str().is_empty()))
    }

    fn load_files(paths: &[PathBuf], must_exist: bool) -> Result<Self, KubeconfigError> {
        let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        let mut merged = Self { searched: names.join(", "), ..Self::default() };
        for (path, name) in paths.iter().zip(&names) {
            match std::fs::read(path).and_then(|bytes| Ok((bytes, std::path::absolute(path)?))) {
                Ok((bytes, absolute)) => merged.add(&bytes, name, absolute.parent())?,
                Err(error) if error.kind() == ErrorKind::NotFound && !must_exist => {}
                Err(error) => return Err(KubeconfigError::unreadable(path, &error)),
            }
        }
        Ok(merged)
    }

    /// Relative paths in `bytes` are left as they are.
    pub(super) fn from_bytes(bytes: &[u8], origin: &str) -> Result<Self, KubeconfigError> {
        let mut config = Self { searched: origin.to_owned(), ..Self::default() };
        config.add(bytes, origin, None)?;
        Ok(config)
    }

    fn add(&mut self, bytes: &[u8], origin: &str, directory: Option<&Path>) -> Result<(), KubeconfigError> {
        let file: File = syntax::parse(bytes, origin)?.unwrap_or_default();
        if let Some(kind) = file.kind.filter(|kind| !["", "Config"].contains(&kind.value.as_str())) {
            return Err(KubeconfigError::at(origin, kind.referenced.line(), "a kubeconfig's kind is Config"));
        }

        self.current_context = self.current_context.take().or(non_empty(&file.current_context).map(str::to_owned));
        let origin = Arc::from(origin);
        merge_entries(&mut self.contexts, file.contexts, "context", &origin, |named| {
            named.context.unwrap_or_default()
        })?;

        merge_entries(&mut self.clusters, file.clusters, "cluster", &origin, |named| {
            let mut cluster = named.cluster.unwrap_or_default();
            directory.inspect(|directory| cluster.resolve_paths(directory));
            cluster
        })?;
        merge_entries(&mut self.users, file.users, "user", &origin, |named| {
            let mut user = named.user.unwrap_or_default();
            directory.inspect(|directory| user.resolve_paths(directory));
            user
        })
    }

    /// In order of name.
    pub fn context_names(&self) -> Vec<String> {
        self.contexts.keys().cloned().collect()
    }

    /// The default namespace of the named context, or of the current one.
    pub fn namespace(&self, context: Option<&str>) -> Option<&str> {
        non_empty(&self.contexts.get(context.or(self.current_context.as_deref())?)?.value.namespace)
    }

    /// The endpoint of the named context, or of the current one. Reads the certificates and keys that it names.
    pub fn endpoint(&self, context: Option<&str>) -> Result<Endpoint, KubeconfigError> {
        self.select(context)?.endpoint()
    }

    pub(super) fn select(&self, name: Option<&str>) -> Result<SelectedContext<'_>, KubeconfigError> {
        let name = name.filter(|name| !name.is_empty()).or(self.current_context.as_deref());
        let context = name.and_then(|name| self.contexts.get(name)).ok_or_else(|| self.no_such_context(name))?;
        let cluster = non_empty(&context.value.cluster).ok_or_else(|| context.error("it names no cluster"))?;
        let missing = |kind, name| context.error(format!("its {kind} {name:?} is not defined"));
        let cluster = self.clusters.get(cluster).ok_or_else(|| missing("cluster", cluster))?;
        let plain_http = non_empty(&cluster.value.server).is_some_and(|server| server.starts_with("http://"));
        let user = match non_empty(&context.value.user).map(|name| (name, self.users.get(name))) {
            Some((name, None)) if !plain_http => return Err(missing("user", name)),
            named => named.and_then(|(_, user)| user),
        };
        Ok(SelectedContext { context, cluster, user })
    }

    fn no_such_context(&self, name: Option<&str>) -> KubeconfigError {
        const MAX_LISTED: usize = 10;
        let names: Vec<_> = self.contexts.keys().take(MAX_LISTED).map(|name| format!("{name:?}")).collect();
        let known = format!("{}{}", names.join(", "), if self.contexts.len() > MAX_LISTED { ", …" } else { "" });
        let files = &self.searched;
        KubeconfigError::Invalid(match name {
            None if names.is_empty() => return KubeconfigError::NotFound(files.clone()),
            None => format!("{files} sets no current-context; choose one of {known}"),
            Some(name) if names.is_empty() => format!("{files} has no context {name:?}, nor any other"),
            Some(name) => format!("{files} has no context {name:?}; it has {known}"),
        })
    }
}

impl SelectedContext<'_> {
    pub fn endpoint(&self) -> Result<Endpoint, KubeconfigError> {
        self.endpoint_for(&self.cluster.value)
    }

    pub fn endpoint_for(&self, cluster: &Cluster) -> Result<Endpoint, KubeconfigError> {
        let anonymous = User::default();
        let mut endpoint = resolve::cluster_endpoint(cluster, self.user.map_or(&anonymous, |user| &user.value))
            .map_err(|cause| self.cluster.error(cause))?;
        if let Some(user) = self.user {
            resolve::add_user(&mut endpoint, &user.value, cluster).map_err(|cause| user.error(cause))?;
        }
        Ok(endpoint)
    }
}

fn merge_entries<T>(
    entries: &mut BTreeMap<String, Entry<T>>,
    list: List<Spanned<NamedEntry>>,
    kind: &'static str,
    origin: &Arc<str>,
    extract: impl Fn(NamedEntry) -> T,
) -> Result<(), KubeconfigError> {
    let mut in_this_file = BTreeSet::new();
    for mut item in list.into_iter().flatten().flatten() {
        let name = item.value.name.take().unwrap_or_default();
        let line = item.referenced.line();
        let entry = Entry { value: extract(item.value), kind, name: name.clone(), origin: origin.clone(), line };
        if !in_this_file.insert(name.clone()) {
            return Err(entry.error("the name is used twice in this file"));
        }
        entries.entry(name).or_insert(entry);
    }
    Ok(())
}
