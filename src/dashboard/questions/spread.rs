//! Where the objects of one type are.

use futures::{StreamExt, stream};
use serde::Serialize;
use serde_json::Value;

use super::listing::Listing;
use super::roster::{CALLS_AT_ONCE, Roster};
use super::types::{Catalog, ResourceType};
use super::{Client, FLEET, Failure, Gaps};
use crate::api::names;
use crate::workloads::fields::Fields;
use crate::workloads::spread::{self, Spread};

/// An empty field does not narrow the question.
pub struct Question<'a> {
    pub resource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub selector: &'a str,
}

#[derive(Serialize)]
pub struct Answer {
    #[serde(rename = "type")]
    pub resource: ResourceType,
    pub objects: Vec<Spread>,
    #[serde(flatten)]
    pub gaps: Gaps,
    /// The objects themselves, each with its cluster.
    #[serde(skip)]
    pub(super) found: Vec<(String, Value)>,
}

pub async fn ask(client: &Client, question: &Question<'_>) -> Result<Answer, Failure> {
    // The roster's error comes first, since it says what to do about a missing kubefan.
    let (roster, catalog) = tokio::join!(Roster::read(client), Catalog::read(client));
    let (mut roster, resource) = (roster?, catalog?.resolve(question.resource)?.clone());
    roster.narrow_by_selector(question.selector)?;
    let namespace = roster.narrow_by_suffix(if resource.namespaced { question.namespace } else { "" });
    let name = roster.narrow_by_suffix(question.name);
    let path = resource.path(FLEET, question.namespace, "")?;
    let listing = |selector: &str| {
        let listing = Listing::new(path.clone()).with("labelSelector", selector);
        if name.is_empty() { listing } else { listing.named(question.name) }
    };
    let (found, mut gaps) = if resource.is_merged_by_name() {
        one_by_one(client, &roster, question.selector, listing).await?
    } else {
        let (objects, listed) = listing(question.selector).all(client).await?;
        (objects.into_iter().map(|object| (object.cluster().to_owned(), object)).collect(), listed.gaps)
    };
    let copies: Vec<_> = found.iter().map(|(cluster, object)| (cluster.as_str(), object)).collect();
    roster.explain_silence(client, &copies.iter().map(|(cluster, _)| *cluster).collect(), &mut gaps).await;
    let (kind, attendance) = (resource.as_kind(), roster.attendance(&gaps));
    let objects = match name {
        name if name.is_empty() || (namespace.is_empty() && resource.namespaced && !copies.is_empty()) => {
            spread::by_name(kind, &attendance, copies)
        }
        name => vec![Spread::new(kind, &attendance, namespace, name, &copies)],
    };
    Ok(Answer { resource, objects, gaps, found })
}

async fn one_by_one(
    client: &Client,
    roster: &Roster,
    selector: &str,
    listing: impl Fn(&str) -> Listing,
) -> Result<(Vec<(String, Value)>, Gaps), Failure> {
    let narrowed = |name: &str| listing(format!("{}={name},{selector}", names::CLUSTER_LABEL).trim_end_matches(','));
    let listings: Vec<_> = roster.names().map(|name| (name.to_owned(), narrowed(name))).collect();
    let asked = stream::iter(listings).map(|(name, listing)| async move { (name, listing.all(client).await) });
    let answers: Vec<_> = asked.buffered(CALLS_AT_ONCE).collect().await;
    if let Some((_, Err(failure))) = answers.first().filter(|_| answers.iter().all(|(_, answer)| answer.is_err())) {
        return Err(failure.clone());
    }
    let (mut found, mut gaps) = (Vec::new(), Gaps::default());
    for (name, answer) in answers {
        match answer {
            Ok((objects, listed)) => {
                found.extend(objects.into_iter().map(|object| (name.clone(), object)));
                gaps.add(listed.gaps);
            }
            Err(failure) => _ = gaps.missing.insert(name, failure.message),
        }
    }
    Ok((found, gaps))
}
