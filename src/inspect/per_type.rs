//! Asks about several types at once. One that fails costs only itself.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};

use super::access::check_access;
use super::client::Client;
use super::discovery::Discovery;
use super::error::ReadError;
use super::resource_type::ResourceType;
use crate::api::status::CauseType;

/// The usual types of a search all fit.
const MAX_TYPES_AT_ONCE: usize = 24;

/// The types that could not be listed, each with the cause.
pub type FailedTypes = BTreeMap<String, ReadError>;

pub struct Progress {
    pub total: usize,
    /// The types whose answers are still to come.
    pub waiting: Vec<String>,
}

pub(super) struct Answers<T> {
    /// In the order of the requests.
    pub answers: Vec<T>,
    pub failed: FailedTypes,
    /// The types that lack a key of the field selector, and so have no object that it could select.
    pub without_key: BTreeSet<String>,
}

pub(super) async fn discover(client: &Client) -> Result<Discovery, ReadError> {
    // The check's error is reported first, since it says what to do.
    let (access, discovery) = tokio::join!(check_access(client), Discovery::read(client));
    access.and(discovery)
}

/// Each type once, in the order given. `*` stands for all that can be in `namespace`.
pub(super) fn expand<'d, 'n>(
    discovery: &'d Discovery,
    names: impl Iterator<Item = &'n str>,
    namespace: &str,
) -> Result<Vec<&'d ResourceType>, ReadError> {
    let mut types = Vec::new();
    let mut seen = BTreeSet::new();
    for name in names {
        let named = if name == "*" { discovery.stored_types(namespace) } else { discovery.expand(name)? };
        types.extend(named.into_iter().filter(|resource| seen.insert(resource.name())));
    }
    Ok(types)
}

/// Fails if there is no answer, or if an error is not of one type alone.
pub(super) async fn read<T>(
    requests: Vec<(&ResourceType, impl Future<Output = Result<T, ReadError>>)>,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Answers<T>, ReadError> {
    let mut results = Vec::new();
    let mut numbered = Vec::new();
    for (index, (resource, request)) in requests.into_iter().enumerate() {
        results.push((resource.name(), None));
        numbered.push(async move { (index, request.await) });
    }

    let mut running = stream::iter(numbered).buffer_unordered(MAX_TYPES_AT_ONCE);
    loop {
        let waiting = results.iter().filter(|(_, result)| result.is_none()).map(|(name, _)| name.clone()).collect();
        on_progress(Progress { total: results.len(), waiting });
        let Some((index, result)) = running.next().await else { break };
        results[index].1 = Some(result);
    }

    let mut answers = Vec::new();
    let mut failed = Vec::new();
    for (name, result) in results {
        match result {
            Some(Err(error)) => failed.push((name, error)),
            answer => answers.extend(answer.and_then(Result::ok)),
        }
    }

    if let Some((_, error)) = failed.iter().find(|(_, error)| error.has_cause(CauseType::Strict)) {
        return Err(error.clone());
    }
    if answers.is_empty()
        && let Some(error) = error_of_all(&failed)
    {
        return Err(error);
    }

    let without_key = failed.extract_if(.., |(_, error)| lacks_key(error)).map(|(name, _)| name).collect();
    Ok(Answers { answers, failed: failed.into_iter().collect(), without_key })
}

fn lacks_key(error: &ReadError) -> bool {
    error.has_cause(CauseType::FieldValueNotSupported)
}

/// The error that says most about why no type could be listed.
fn error_of_all(failed: &[(String, ReadError)]) -> Option<ReadError> {
    let (_, error) = failed.iter().min_by_key(|(_, error)| (error.is_forbidden(), lacks_key(error)))?;
    if error.is_forbidden() && failed.len() > 1 {
        let types = failed.iter().map(|(name, _)| name.clone()).collect();
        return Some(ReadError::AllForbidden { types, cause: error.to_string() });
    }
    Some(error.clone())
}
