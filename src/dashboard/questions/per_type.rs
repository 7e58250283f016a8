//! Asks about several types at once. One that fails costs only itself.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::client::Client;
use super::cluster_list::ClusterList;
use super::discovery::Discovery;
use super::error::ReadError;
use super::refusal;
use super::resource_type::ResourceType;

/// The types that could not be listed, each with the cause.
pub type FailedTypes = BTreeMap<String, ReadError>;

pub struct Progress {
    pub total: usize,
    /// The types whose answers are still to come.
    pub waiting: Vec<String>,
}

pub(super) async fn clusters_and_types(client: &Client) -> Result<(ClusterList, Discovery), ReadError> {
    // The cluster list's error is reported first, since it says what to do if kubefan is not installed.
    let (cluster_list, discovery) = tokio::join!(ClusterList::read(client), Discovery::read(client));
    Ok((cluster_list?, discovery?))
}

/// Each type once, in the order given.
pub(super) fn expand<'d, 'n>(
    discovery: &'d Discovery,
    names: impl Iterator<Item = &'n str>,
) -> Result<Vec<&'d ResourceType>, ReadError> {
    let (mut types, mut seen) = (Vec::new(), BTreeSet::new());
    for name in names {
        types.extend(discovery.expand(name)?.into_iter().filter(|resource| seen.insert(resource.name())));
    }
    Ok(types)
}

/// Returns the answers in the order given. Fails if there is none, or if an error is not of one type alone.
pub(super) async fn read<T>(
    requests: Vec<(&ResourceType, impl Future<Output = Result<T, ReadError>>)>,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<(Vec<T>, FailedTypes), ReadError> {
    let (mut results, mut running) = (Vec::new(), FuturesUnordered::new());
    for (index, (resource, request)) in requests.into_iter().enumerate() {
        results.push((resource.name(), None));
        running.push(async move { (index, request.await) });
    }
    loop {
        let waiting = results.iter().filter(|(_, result)| result.is_none()).map(|(name, _)| name.clone()).collect();
        on_progress(Progress { total: results.len(), waiting });
        let Some((index, result)) = running.next().await else { break };
        results[index].1 = Some(result);
    }
    let (mut answers, mut failed) = (Vec::new(), Vec::new());
    for (name, result) in results {
        match result {
            Some(Err(error)) => failed.push((name, error)),
            answer => answers.extend(answer.and_then(Result::ok)),
        }
    }
    let first = |is_wanted: fn(&ReadError) -> bool| failed.iter().map(|(_, error)| error).find(|it| is_wanted(it));
    if let Some(error) = first(refusal::is_of_whole_request) {
        return Err(error.clone());
    }
    if answers.is_empty() {
        match (first(|error| !error.is_forbidden()), &failed[..]) {
            (Some(error), _) | (None, [(_, error)]) => return Err(error.clone()),
            (None, [(_, error), ..]) => {
                let types = failed.iter().map(|(name, _)| name.clone()).collect();
                return Err(ReadError::AllForbidden { types, cause: error.to_string() });
            }
            (None, []) => {}
        }
    }
    Ok((answers, failed.into_iter().filter(|(_, error)| !refusal::is_of_image(error)).collect()))
}
