//! Kubeconfigs, read as kubectl reads them.

mod locate;
mod merge;
mod model;
mod resolve;
mod syntax;
#[cfg(test)]
mod tests;
mod views;

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_saphyr::Spanned;

pub use self::locate::search_path;
pub use self::merge::{merge_views, replace_file};
use self::model::{Cluster, Context, File, List, Named, User, given};
pub use self::resolve::{EXEC_EXTENSION, decode_base64, server_endpoint};
pub use self::views::{HubEntries, View};
use crate::client::Endpoint;

/// Its text names the file, the line and the cause, and never quotes a credential.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum KubeconfigError {
    #[error("no kubeconfig with a context was found in {0}; name one with --kubeconfig or KUBECONFIG")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
}

impl KubeconfigError {
    fn at(origin: &str, line: u64, cause: impl std::fmt::Display) -> Self {
        Self::Invalid(format!("{origin}, line {line}: {cause}"))
    }

    fn unreadable(path: &Path, error: &std::io::Error) -> Self {
        Self::Invalid(format!("cannot read {}: {error}", path.display()))
    }
}

/// One or more files, merged. The first file to use a name, or to set the current context, wins.
#[derive(Default)]
pub struct Kubeconfig {
    /// The files that were looked for, for messages.
    searched: String,
    current_context: Option<String>,
    clusters: BTreeMap<String, Entry<Cluster>>,
    users: BTreeMap<String, Entry<User>>,
    contexts: BTreeMap<String, Entry<Context>>,
}

struct Entry<T> {
    value: T,
    noun: &'static str,
    name: String,
    origin: Arc<str>,
    line: u64,
}

impl<T> Entry<T> {
    fn error(&self, cause: impl std::fmt::Display) -> KubeconfigError {
        KubeconfigError::at(&self.origin, self.line, format!("{} {:?}: {cause}", self.noun, self.name))
    }
}

/// A context with the entries that it names.
struct Selection<'a> {
    context: &'a Entry<Context>,
    cluster: &'a Entry<Cluster>,
    user: Option<&'a Entry<User>>,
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

    fn add(&mut self, bytes: &[u8], origin: &str, directory: Option<&Path>) -> Result<(), KubeconfigError> {
        let file: File = syntax::parse(bytes, origin)?.unwrap_or_default();
        if let Some(kind) = file.kind.filter(|kind| !["", "Config"].contains(&kind.value.as_str())) {
            return Err(KubeconfigError::at(origin, kind.referenced.line(), "a kubeconfig's kind is Config"));
        }
        self.current_context = self.current_context.take().or(given(&file.current_context).map(str::to_owned));
        let origin = Arc::from(origin);
        merge(&mut self.contexts, file.contexts, "context", &origin, |named| named.context.unwrap_or_default())?;
        merge(&mut self.clusters, file.clusters, "cluster", &origin, |named| {
            let mut cluster = named.cluster.unwrap_or_default();
            directory.inspect(|directory| cluster.anchor_paths(directory));
            cluster
        })?;
        merge(&mut self.users, file.users, "user", &origin, |named| {
            let mut user = named.user.unwrap_or_default();
            directory.inspect(|directory| user.anchor_paths(directory));
            user
        })
    }

    /// In order of name.
    pub fn context_names(&self) -> Vec<String> {
        self.contexts.keys().cloned().collect()
    }

    /// Whether `kubefan kubeconfig` or `kubefan local` wrote this context.
    pub fn is_view(&self, context: &str) -> bool {
        self.contexts.get(context).is_some_and(|context| views::is_marked(&context.value.extensions))
    }

    /// Whether all of it could be a file that kubefan wrote.
    pub fn has_only_views(&self) -> bool {
        let contexts_are_ours = !self.contexts.is_empty() && self.contexts.keys().all(|name| self.is_view(name));
        contexts_are_ours && self.users.keys().all(|name| name == views::USER)
    }

    /// The default namespace of the named context, or of the current one.
    pub fn namespace(&self, context: Option<&str>) -> Option<&str> {
        given(&self.contexts.get(context.or(self.current_context.as_deref())?)?.value.namespace)
    }

    /// The endpoint of the named context, or of the current one. Reads the certificates and keys that it names.
    pub fn endpoint(&self, context: Option<&str>) -> Result<Endpoint, KubeconfigError> {
        self.select(context)?.endpoint()
    }

    fn select(&self, name: Option<&str>) -> Result<Selection<'_>, KubeconfigError> {
        let name = name.filter(|name| !name.is_empty()).or(self.current_context.as_deref());
        let context = name.and_then(|name| self.contexts.get(name)).ok_or_else(|| self.no_such_context(name))?;
        let cluster = given(&context.value.cluster).ok_or_else(|| context.error("it names no cluster"))?;
        let missing = |noun, name| context.error(format!("its {noun} {name:?} is not defined"));
        let cluster = self.clusters.get(cluster).ok_or_else(|| missing("cluster", cluster))?;
        let plain_http = given(&cluster.value.server).is_some_and(|server| server.starts_with("http://"));
        let user = match given(&context.value.user).map(|name| (name, self.users.get(name))) {
            Some((name, None)) if !plain_http => return Err(missing("user", name)),
            named => named.and_then(|(_, user)| user),
        };
        Ok(Selection { context, cluster, user })
    }

    fn no_such_context(&self, name: Option<&str>) -> KubeconfigError {
        const LISTED: usize = 10;
        let names: Vec<_> = self.contexts.keys().take(LISTED).map(|name| format!("{name:?}")).collect();
        let known = format!("{}{}", names.join(", "), if self.contexts.len() > LISTED { ", …" } else { "" });
        let files = &self.searched;
        KubeconfigError::Invalid(match name {
            None if names.is_empty() => return KubeconfigError::NotFound(files.clone()),
            None => format!("{files} sets no current-context; choose one of {known}"),
            Some(name) if names.is_empty() => format!("{files} has no context {name:?}, nor any other"),
            Some(name) => format!("{files} has no context {name:?}; it has {known}"),
        })
    }
}

impl Selection<'_> {
    fn endpoint(&self) -> Result<Endpoint, KubeconfigError> {
        self.endpoint_at(&self.cluster.value)
    }

    fn endpoint_at(&self, cluster: &Cluster) -> Result<Endpoint, KubeconfigError> {
        let anonymous = User::default();
        let mut endpoint = resolve::cluster_endpoint(cluster, self.user.map_or(&anonymous, |user| &user.value))
            .map_err(|cause| self.cluster.error(cause))?;
        if let Some(user) = self.user {
            resolve::add_user(&mut endpoint, &user.value, cluster).map_err(|cause| user.error(cause))?;
        }
        Ok(endpoint)
    }
}

fn merge<T>(
    entries: &mut BTreeMap<String, Entry<T>>,
    list: List<Spanned<Named>>,
    noun: &'static str,
    origin: &Arc<str>,
    take: impl Fn(Named) -> T,
) -> Result<(), KubeconfigError> {
    let mut in_this_file = BTreeSet::new();
    for mut item in list.into_iter().flatten().flatten() {
        let name = item.value.name.take().unwrap_or_default();
        let line = item.referenced.line();
        let entry = Entry { value: take(item.value), noun, name: name.clone(), origin: origin.clone(), line };
        if !in_this_file.insert(name.clone()) {
            return Err(entry.error("the name is used twice in this file"));
        }
        entries.entry(name).or_insert(entry);
    }
    Ok(())
}

/// For a kubeconfig out of a Secret, whose author must not be able to make us read a file or run a program.
pub fn inline_endpoint(bytes: &[u8]) -> Result<Endpoint, KubeconfigError> {
    inline_context_endpoint(bytes, None)
}

/// The same for one of its contexts. With none named and no current one, a sole context is used.
pub fn inline_context_endpoint(bytes: &[u8], context: Option<&str>) -> Result<Endpoint, KubeconfigError> {
    const ORIGIN: &str = "the kubeconfig";
    let mut config = Kubeconfig { searched: ORIGIN.to_owned(), ..Kubeconfig::default() };
    config.add(bytes, ORIGIN, None)?;
    match config.context_names().as_slice() {
        [] => return Err(KubeconfigError::Invalid(format!("{ORIGIN} has no context"))),
        [sole] if config.current_context.is_none() => config.current_context = Some(sole.clone()),
        _ => {}
    }
    let selection = config.select(context)?;
    let anonymous = User::default();
    match resolve::outside_reference(&selection.cluster.value, selection.user.map_or(&anonymous, |user| &user.value)) {
        Some(field) => Err(selection.context.error(format!("{field} is not allowed in a Secret; use inline data"))),
        None => selection.endpoint(),
    }
}

/// Finds the hub as [`HubEntries::load`] does.
pub fn hub_endpoint(explicit: Option<&Path>, context: Option<&str>) -> Result<Endpoint, KubeconfigError> {
    HubEntries::load(explicit, context).map(|(_, endpoint)| endpoint)
}
