//! Which members have a copy of each Namespace or CRD. A watch shows one for each name: the first member's.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::api::accept::Form;
use crate::api::table::CellMapping;
use crate::api::watch::EventType;
use crate::fleet::member_request::MemberRequest;
use crate::fleet::pager::{PageStart, Pager};
use crate::fleet::pager_queue::PagerQueue;
use crate::fleet::route::Target;
use crate::members::MemberError;
use crate::members::reader::Selectors;

#[derive(Default)]
pub struct SharedCopies(HashMap<String, BTreeSet<Arc<str>>>);

/// What an event on one member means for the client.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Nothing,
    Send(EventType),
    /// The copy that was shown is gone, and this member's takes its place.
    ReplaceWith(Arc<str>),
}

impl SharedCopies {
    pub fn apply(&mut self, cluster: &Arc<str>, name: String, event_type: EventType) -> Effect {
        let copies = self.0.entry(name.clone()).or_default();
        let shown = copies.first().cloned();
        if event_type == EventType::Deleted {
            copies.remove(cluster);
        } else {
            copies.insert(cluster.clone());
        }
        match (shown, copies.first()) {
            (_, None) => {
                self.0.remove(&name);
                Effect::Send(EventType::Deleted)
            }
            (None, Some(_)) => Effect::Send(EventType::Added),
            (_, Some(first)) if first == cluster => Effect::Send(EventType::Modified),
            (Some(shown), Some(first)) if shown == *cluster => Effect::ReplaceWith(first.clone()),
            _ => Effect::Nothing,
        }
    }
}

/// The names that a member had at a version.
pub async fn names_at(read: &MemberRequest, target: &Target, version: &str) -> Result<Vec<String>, MemberError> {
    let read = Arc::new(read.with_form(Form::Metadata("v1")));
    let rule = read.rewrite_options(&Default::default(), false).rule();
    let start = PageStart { version: version.to_owned(), ..PageStart::default() };
    let mut pager = Pager::open(read, target.clone(), start, PagerQueue::first_page(0, 1, None)).await?;
    let mut names = Vec::new();
    while pager.next(&rule, |item| names.push(item.name(&CellMapping::default()))).await?.is_some() {}
    Ok(names)
}

/// A member's copy as it is now, in a pager of its own.
pub async fn copy_of(read: Arc<MemberRequest>, target: &Target, name: &str) -> Result<Pager, MemberError> {
    let mut selectors = Selectors::clone(&target.selectors);
    selectors.fields.require("metadata.name", name);
    let target = Target { member: target.member.clone(), selectors: Arc::new(selectors) };
    let mut read = MemberRequest::clone(&read);
    read.inner.freshness.is_by_name = true;
    Pager::open(Arc::new(read), target, PageStart::default(), PagerQueue::first_page(0, 1, None)).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_deleted_only_when_its_last_copy_is() {
        let mut copies = SharedCopies::default();
        let mut apply = |cluster: &str, event_type| copies.apply(&cluster.into(), "shop".into(), event_type);
        assert_eq!(apply("north", EventType::Added), Effect::Send(EventType::Added));
        assert_eq!(apply("west", EventType::Added), Effect::Nothing);
        assert_eq!(apply("east", EventType::Added), Effect::Send(EventType::Modified));
        assert_eq!(apply("north", EventType::Modified), Effect::Nothing);
        assert_eq!(apply("north", EventType::Deleted), Effect::Nothing);
        assert_eq!(apply("east", EventType::Deleted), Effect::ReplaceWith("west".into()));
        assert_eq!(apply("west", EventType::Deleted), Effect::Send(EventType::Deleted));
    }
}
