//! Helm knows a release by the name and the namespace inside its record, and keeps one of those that share them.

use std::collections::HashMap;

use super::error::FleetError;
use super::fan_out::fan_out;
use super::missing::MissingMembers;
use super::pager::{PageStart, Pager};
use super::pager_queue::PagerQueue;
use super::request::FleetRequest;
use super::splice::{Rule, ScannedObject};
use crate::api::json_parts::{field, to_text};

/// What an entry of the map takes besides its texts.
const ENTRY_BYTES: usize = 200;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Release {
    pub namespace: String,
    pub name: String,
}

pub struct ReleaseClash {
    pub release: Release,
    /// The first two that have it.
    pub clusters: [String; 2],
}

/// `request` is for the metadata of Helm's records. A member that does not answer is left to the list that follows.
pub async fn find_release_clash(request: &FleetRequest) -> Result<Option<ReleaseClash>, FleetError> {
    let FleetRequest { view, route, read, .. } = request;
    let missing = &mut MissingMembers::default();
    let targets = view.authorized_targets(route, "list", missing).await?;
    if targets.len() < 2 {
        return Ok(None);
    }
    let first_page = |index| PagerQueue::first_page(index, targets.len(), None);
    let reservation = request.reserve((0..targets.len()).map(|index| first_page(index).cost())).await?;
    let open = |index, target| Pager::open(read.clone(), target, PageStart::default(), first_page(index));
    let pagers = fan_out(read, &targets, missing, open).await;
    drop(reservation);

    let mut holders = HashMap::new();
    let mut memory = read.memory.charge(0);
    let mut bytes = 0;
    for mut pager in pagers {
        let member = pager.target.member.clone();
        let failed = |error| FleetError::of_member(member.name(), error);
        while let Some(release) = pager.next(&Rule::NONE, release_of).await.map_err(failed)? {
            match holders.get(&release) {
                Some(holder) if holder == member.name() => {}
                Some(holder) => {
                    let clusters = [String::clone(holder), member.name().to_owned()];
                    return Ok(Some(ReleaseClash { release, clusters }));
                }
                None => {
                    bytes += release.namespace.len() + release.name.len() + ENTRY_BYTES;
                    memory.try_grow_to(bytes)?;
                    holders.insert(release, member.name().to_owned());
                }
            }
        }
    }
    Ok(None)
}

fn release_of(record: &ScannedObject<'_>) -> Release {
    let text = |path: &[&str]| {
        let value = path.iter().try_fold(record.raw(), |object, key| field(object, key));
        value.and_then(to_text).unwrap_or_default().into_owned()
    };
    Release { namespace: text(&["metadata", "namespace"]), name: text(&["metadata", "labels", "name"]) }
}
