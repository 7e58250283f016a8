//! The distribution of objects over the clusters.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::client::Client;
use super::copies::{self, Copies, Selection};
use super::error::ReadError;
use super::filter::{self, Filter};
use super::last_known::MarkedDistribution;
use super::omissions::Omissions;
use super::per_type::{self, Answers, FailedTypes, Progress};
use super::resource_type::ResourceType;
use crate::workloads::distribution::{self, Distribution, group_of};

pub struct Target<'a> {
    /// Names of types or categories, joined by commas.
    pub types: &'a str,
    /// Empty for every object.
    pub name: &'a str,
}

pub struct Located {
    pub resource: ResourceType,
    pub objects: Vec<Distribution>,
    pub omissions: Omissions,
    /// The name that was asked for, if any.
    pub name: String,
    /// The index of the `Target` that it answers.
    pub target: usize,
    /// The objects themselves, each with its cluster.
    pub(super) items: Vec<(String, Value)>,
}

impl Serialize for Located {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Marked<'a> {
            #[serde(rename = "type")]
            resource: &'a ResourceType,
            objects: Vec<MarkedDistribution<'a>>,
            #[serde(flatten)]
            omissions: &'a Omissions,
        }
        let Self { resource, objects, omissions, .. } = self;
        let objects = objects.iter().map(|it| MarkedDistribution::new(it, &omissions.last_known)).collect();
        Marked { resource, objects, omissions }.serialize(output)
    }
}

#[derive(Serialize)]
pub struct LocatedTypes {
    pub types: Vec<Located>,
    pub failed: FailedTypes,
    /// Whether a list or a category was asked for, however many types that came to.
    #[serde(skip)]
    pub is_several: bool,
}

impl LocatedTypes {
    pub fn omissions(&self) -> Omissions {
        Omissions::of_types(self.types.iter().map(|located| (located.resource.name(), &located.omissions)))
    }
}

/// A type that cannot be listed fails no other.
pub async fn locate_all(
    client: &Client,
    targets: &[Target<'_>],
    selection: &Selection<'_>,
    filter: &Filter,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<LocatedTypes, ReadError> {
    let discovery = per_type::discover(client).await?;
    let mut requests = Vec::new();
    for (index, &Target { types, name }) in targets.iter().enumerate() {
        for resource in per_type::expand(&discovery, types.split(','), selection.namespace)? {
            let selection = Selection { name, ..*selection };
            requests.push((resource, async move {
                Ok(Located { target: index, ..locate_type(client, resource, &selection, filter).await? })
            }));
        }
    }

    let is_several = !matches!(targets, [only] if !only.types.contains(',') && discovery.resolve(only.types).is_ok());
    let Answers { answers: mut types, failed, .. } = per_type::read(requests, on_progress).await?;
    // A name with several types is expected in few of them, so a table of nothing but `Absent` says nothing.
    for located in types.iter_mut().filter(|located| is_several && located.items.is_empty()) {
        located.objects.clear();
    }
    Ok(LocatedTypes { types, failed, is_several })
}

/// Keeps the distributions in which some copy passes the filter.
async fn locate_type(
    client: &Client,
    resource: &ResourceType,
    selection: &Selection<'_>,
    filter: &Filter,
) -> Result<Located, ReadError> {
    let Copies { namespace, name, items, omissions } = list_candidates(client, resource, selection, filter).await?;
    let mut copies: Vec<_> = items.iter().map(|(cluster, object)| (cluster.as_str(), object)).collect();
    let kind = resource.group_kind();
    let assess = |object: &Value| resource.assess(object);
    let queried = omissions.queried();
    let matcher = filter.matcher(resource)?;
    let matching = copies.iter().filter(|(_, object)| matcher.accepts(object));
    let matching: BTreeSet<_> = matching.map(|(_, object)| group_of(object)).collect();
    let objects = if name.is_empty() || (namespace.is_empty() && resource.namespaced && !copies.is_empty()) {
        copies.retain(|(_, object)| matching.contains(&group_of(object)));
        distribution::by_name(kind, &assess, &queried, copies)
    } else if matching.is_empty() && !copies.is_empty() {
        Vec::new()
    } else {
        vec![Distribution::new(kind, &assess, &queried, namespace, name, &copies)]
    };
    Ok(Located { resource: resource.clone(), objects, omissions, name: selection.name.to_owned(), target: 0, items })
}

/// Lists at least the objects that pass the filter, and all their copies: one that is left out would read as `Absent`.
/// So the server is asked twice, for the objects that pass and then for those with the same names.
async fn list_candidates<'a>(
    client: &Client,
    resource: &ResourceType,
    selection: &Selection<'a>,
    filter: &Filter,
) -> Result<Copies<'a>, ReadError> {
    let terms = filter.terms(resource).join(",");
    if terms.is_empty() || !selection.name.is_empty() || !client.scope.has_queries() {
        return copies::list(client, resource, selection, "").await;
    }

    let passing = copies::list(client, resource, selection, &terms).await?;
    if passing.items.is_empty() {
        return Ok(passing);
    }

    let groups: BTreeSet<_> = passing.items.iter().map(|(_, object)| group_of(object).1).collect();
    let by_name = filter::names_term(groups.iter().map(|name| name.trim_end_matches('*')), resource);
    let mut copies = copies::list(client, resource, selection, &by_name.unwrap_or_default()).await?;
    // A cluster that answered only the second time may have other objects that pass, so it stays missing.
    copies.items.retain(|(cluster, _)| !passing.omissions.is_left_out(cluster));
    copies.omissions.last_known.retain(|cluster, _| !passing.omissions.is_left_out(cluster));
    copies.omissions.add(passing.omissions);
    Ok(copies)
}
