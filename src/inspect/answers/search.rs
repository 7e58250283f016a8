//! What `kubefan find` finds. The fleet is asked once, and then only a cluster that the answer lacks.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use tokio::time::sleep;

use super::coverage::Coverage;
use super::found::FoundObjects;
use super::publisher::{Freshness, Publisher};
use crate::client::Backoff;
use crate::inspect::client::Client;
use crate::inspect::cluster_list;
use crate::inspect::error::ReadError;
use crate::inspect::filter::Filter;
use crate::inspect::narrowing::MAX_NAMED_CLUSTERS;
use crate::inspect::search::{self, Found, SearchRequest};

const READINESS_INTERVAL: Duration = Duration::from_secs(2);
const MAX_DELAY: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SearchQuestion {
    text: String,
    namespace: String,
}

pub async fn follow(
    client: &Client,
    SearchQuestion { text, namespace }: &SearchQuestion,
    publisher: &mut Publisher<FoundObjects>,
) -> Result<(), ReadError> {
    let filter = Filter::new(Some(text), None, false)?;
    let namespaces = std::slice::from_ref(namespace);
    let request = SearchRequest { types: &[], namespaces, labels: "", fields: "", filter: &filter };
    let freshness = Freshness::as_of(Timestamp::now());
    let mut asked: BTreeSet<_> = cluster_list::read(client).await?.into_keys().collect();
    let mut found = search::search(client, &request, &|_| {}).await?;
    publisher.send(summary(&found), freshness.clone()).await;

    let mut backoff = Backoff::new(READINESS_INTERVAL, MAX_DELAY);
    while !client.is_past() {
        sleep(READINESS_INTERVAL).await;
        // Another question reports that kubefan cannot be reached, and this answer keeps its age.
        let Ok(clusters) = cluster_list::read(client).await else { continue };
        let ready = clusters.into_iter().filter(|(_, readiness)| readiness.as_ref().is_some_and(|it| it.ready));
        let lacking = ready.map(|(name, _)| name).filter(|name| !asked.contains(name) || is_lacking(&found, name));
        let lacking: Vec<_> = lacking.take(MAX_NAMED_CLUSTERS).collect();
        if lacking.is_empty() {
            continue;
        }

        if let Ok(later) = search::search(&client.clone().only(&lacking), &request, &|_| {}).await {
            asked.extend(lacking.iter().cloned());
            take_in(&mut found, later);
            publisher.send(summary(&found), freshness.clone()).await;
        }
        if lacking.iter().any(|name| !asked.contains(name) || is_lacking(&found, name)) {
            sleep(backoff.next_delay()).await;
        } else {
            backoff.reset();
        }
    }
    Ok(())
}

fn is_lacking(found: &Found, cluster: &String) -> bool {
    found.omissions.missing.contains_key(cluster) && !found.omissions.refusing.contains(cluster)
}

/// An answer that lacks a type of the first one would make its clusters seem to have been searched in full.
fn take_in(found: &mut Found, later: Found) {
    if later.failed.iter().any(|(name, error)| found.types.contains(name) && error.is_of_missing_cluster()) {
        return;
    }
    found.objects.retain(|object| !later.omissions.selected.contains(&object.cluster));
    found.objects.extend(later.objects);
    let position = |name: &String| found.types.iter().position(|known| known == name);
    found.objects.sort_by_cached_key(|object| (position(&object.resource), object.cluster.clone()));
    found.omissions.replace(later.omissions);
}

fn summary(found: &Found) -> FoundObjects {
    let coverage = Coverage::new(found.omissions.clone(), &found.failed);
    FoundObjects::new(&Vec::from_iter(&found.objects), found.types.clone(), coverage)
}
