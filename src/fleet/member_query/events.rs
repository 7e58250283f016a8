//! What a member's events mean to a watch with a query.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::reader::{MemberQuery, meets_terms};
use crate::api::watch::EventType;
use crate::members::reader::{WatchEvent, WatchStream};
use crate::members::{Member, MemberError};
use crate::query::JsonItem;

/// A version does not say when its client last heard of the objects. A health that time has changed within this long
/// before a watch resumes is taken to be news.
const RESUME_GAP: SignedDuration = SignedDuration::from_secs(60);

impl MemberQuery {
    /// Whether the member's events must pass through `filter_event`.
    pub fn changes_events(&self) -> bool {
        self.has_filter() || self.converts()
    }

    /// Whether the member must be listed before its events can be filtered.
    pub fn needs_list(&self) -> bool {
        self.has_filter() && self.matching.is_none()
    }

    /// Set while that list is read.
    pub fn set_resuming(&mut self, is_resuming: bool) {
        self.evaluator.look_back = if is_resuming { RESUME_GAP } else { SignedDuration::ZERO };
    }

    pub async fn watch(&mut self, member: &Member, version: &str) -> Result<WatchStream, MemberError> {
        loop {
            match member.reader.watch(&self.read, &self.selectors, version).await {
                Ok(events) => return Ok(events),
                Err(error) => self.take_over(error)?,
            }
        }
    }

    /// At least one event comes back, since the version moves on.
    pub async fn filter_event(&mut self, event: WatchEvent, member: &Member) -> Result<Vec<WatchEvent>, MemberError> {
        let WatchEvent { event_type, version, items, columns } = event;
        columns.iter().for_each(|columns| self.bind(columns));
        let mut columns = columns.filter(|_| self.evaluator.asked.form.is_table());
        let mut event =
            |event_type, items| WatchEvent { event_type, version: version.clone(), items, columns: columns.take() };
        let mut events = Vec::new();

        for json in items {
            let Some(for_client) = self.event_for_client(event_type, &json, member).await? else { continue };
            let item = self.in_callers_form(&json, member).await?;
            if event_type == EventType::Deleted {
                self.forget_expiry(&json);
            }
            events.push(event(for_client, vec![item]));
        }

        if events.is_empty() {
            events.push(event(EventType::Bookmark, Vec::new()));
        }
        Ok(events)
    }

    /// How long it is until `take_event_of_time` has an object.
    pub fn time_until_event(&self) -> Option<Duration> {
        let due = self.evaluator.expiring.as_ref()?.next_due?;
        Some(due.duration_since(Timestamp::now()).max(SignedDuration::ZERO).unsigned_abs())
    }

    /// The objects whose health time has changed, as an event of the member at its present `version`.
    pub fn take_event_of_time(&mut self, version: &str) -> WatchEvent {
        let items = self.evaluator.expiring.as_mut().map(|expiring| expiring.take_due(Timestamp::now()));
        WatchEvent {
            event_type: EventType::Modified,
            version: version.to_owned(),
            items: items.unwrap_or_default(),
            columns: None,
        }
    }

    async fn event_for_client(
        &mut self,
        event_type: EventType,
        json: &[u8],
        member: &Member,
    ) -> Result<Option<EventType>, MemberError> {
        if !self.has_filter() {
            return Ok(Some(event_type));
        }
        self.forget_expiry(json);

        let item = JsonItem { json, is_row: self.read.form.is_table() };
        let matched = self.matching.as_mut().is_some_and(|matching| matching.remove(&item));
        let query = self.evaluator.asked.query.clone();
        let Self { evaluator, refused_terms, matching, .. } = self;
        let matches = event_type != EventType::Deleted
            && evaluator.complete(&item, member, &mut |it| meets_terms(it, &query, refused_terms, matching)).await?;
        Ok(match (matched, matches) {
            (false, false) => None,
            (false, true) => Some(EventType::Added),
            (true, true) => Some(EventType::Modified),
            (true, false) => Some(EventType::Deleted),
        })
    }

    fn forget_expiry(&mut self, json: &[u8]) {
        if let Some(expiring) = &mut self.evaluator.expiring {
            expiring.remove(&JsonItem { json, is_row: self.read.form.is_table() });
        }
    }
}
