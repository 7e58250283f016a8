//! Which members have each Namespace or CRD, so that a watch shows one row per name.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::event::Change;
use crate::api::accept::Form;
use crate::api::field_selector::FieldSelector;
use crate::api::status::Status;
use crate::api::table::Layout;
use crate::fleet::pager::{Pager, Start};
use crate::fleet::read::Read;
use crate::fleet::route::Target;
use crate::fleet::sequence::Sequence;

#[derive(Default)]
pub struct Holders(HashMap<String, BTreeSet<Arc<str>>>);

/// What the client is to be told of a member's change.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Nothing,
    Tell(Change),
    /// The copy that was shown is gone, and this member's takes its place.
    Succeeded(Arc<str>),
}

impl Holders {
    pub fn apply(&mut self, cluster: &Arc<str>, name: String, change: Change) -> Effect {
        let holders = self.0.entry(name.clone()).or_default();
        let shown = holders.first().cloned();
        if change == Change::Deleted {
            holders.remove(cluster);
        } else {
            holders.insert(cluster.clone());
        }
        match (shown, holders.first()) {
            (_, None) => {
                self.0.remove(&name);
                Effect::Tell(Change::Deleted)
            }
            (None, Some(_)) => Effect::Tell(Change::Added),
            (_, Some(first)) if first == cluster => Effect::Tell(Change::Modified),
            (Some(shown), Some(first)) if shown == *cluster => Effect::Succeeded(first.clone()),
            _ => Effect::Nothing,
        }
    }
}

/// The names that a member had at a version.
pub async fn names_at(read: &Read, target: &Target, version: &str) -> Result<Vec<String>, Status> {
    let read = Arc::new(Read { form: Form::Metadata("v1"), ..read.clone() });
    let rule = read.look(&Default::default(), false).rule();
    let start = Start { version: version.to_owned(), ..Start::default() };
    let mut pager = Pager::open(read, target.clone(), start, Sequence::opening(0, 1, None)).await?;
    let mut names = Vec::new();
    while pager.next(&rule, |item| names.push(item.name(&Layout::default()))).await?.is_some() {}
    Ok(names)
}

/// A member's copy as it is now, in a pager of its own.
pub async fn copy_of(read: Arc<Read>, target: &Target, name: &str) -> Result<Pager, Status> {
    let mut fields = FieldSelector::parse(target.selectors.get("fieldSelector").unwrap_or_default())?;
    fields.require("metadata.name", name);
    let target =
        Target { member: target.member.clone(), selectors: target.selectors.clone().with("fieldSelector", fields) };
    Pager::open(read, target, Start::default(), Sequence::opening(0, 1, None)).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_deleted_only_when_its_last_holder_loses_it() {
        let mut holders = Holders::default();
        let mut apply = |cluster: &str, change| holders.apply(&cluster.into(), "shop".into(), change);
        assert_eq!(apply("north", Change::Added), Effect::Tell(Change::Added));
        assert_eq!(apply("west", Change::Added), Effect::Nothing);
        assert_eq!(apply("east", Change::Added), Effect::Tell(Change::Modified));
        assert_eq!(apply("north", Change::Modified), Effect::Nothing);
        assert_eq!(apply("north", Change::Deleted), Effect::Nothing);
        assert_eq!(apply("east", Change::Deleted), Effect::Succeeded("west".into()));
        assert_eq!(apply("west", Change::Deleted), Effect::Tell(Change::Deleted));
    }
}
