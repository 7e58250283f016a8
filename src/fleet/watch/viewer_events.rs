//! The events that the merger makes up for a viewer: placeholders, and the deletion of a lost member's objects.

use super::member_watch::WatchState;
use super::merger::{CHUNK_BYTES, Merger, unusable};
use crate::api::table::CellMapping;
use crate::api::watch::EventType;
use crate::fleet::error::FleetError;
use crate::fleet::placeholder::Placeholder;
use crate::fleet::route::Target;
use crate::fleet::splice::{Rule, WriteContext};

impl Merger {
    /// Writes the most urgent correction of what the viewer holds. Returns whether there was one.
    pub(super) async fn correct_viewer(&mut self) -> Result<bool, FleetError> {
        let Some(viewer) = &mut self.viewer else { return Ok(false) };
        let lost_member = viewer.next_member_to_delete(&self.request, &self.members).await?;

        if let Some(placeholder) = viewer.next_placeholder_to_add() {
            self.write_placeholder(EventType::Added, &placeholder)?;
        } else if let Some(cluster) = lost_member {
            self.delete_objects(&cluster).await?;
        } else if self.listed.pagers.is_empty()
            && let Some(placeholder) = viewer.next_placeholder_to_delete()
        {
            self.write_placeholder(EventType::Deleted, &placeholder)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Stops following a member. The viewer loses its objects, which it held at `version`, and gets them anew when the
    /// member answers a list.
    pub(super) fn reload_member(&mut self, target: Target, version: Option<String>) {
        if let Some(viewer) = &mut self.viewer {
            viewer.start_deleting(target.member.name(), version);
        }
        self.members.insert_unanswered(target, WatchState::Unlisted);
    }

    async fn delete_objects(&mut self, cluster: &str) -> Result<(), FleetError> {
        let id = self.members.named(cluster).map(|member| member.target.member.id);
        while self.writer.out.len() < CHUNK_BYTES
            && let Some(object) = self.viewer.as_mut().and_then(|viewer| viewer.next_object_to_delete(cluster))
        {
            match id {
                Some(id) => self.send(id, EventType::Deleted, &object).await?,
                // It has left the fleet.
                None if self.shared_copies.is_some() => {
                    self.send_merged(cluster.into(), EventType::Deleted, &object).await?
                }
                None => self.write_own(EventType::Deleted, &self.rule.clone(), cluster, &object)?,
            }
        }
        Ok(())
    }

    fn write_placeholder(&mut self, event_type: EventType, placeholder: &Placeholder) -> Result<(), FleetError> {
        if self.writer.columns.0.is_empty() {
            self.writer.add_columns(&Placeholder::columns(&self.request.path));
        }
        let version = self.take_version(None, None);
        let item = placeholder.to_item(&self.request, &self.writer.columns, &version);
        self.write_own(event_type, &Rule::NONE, "", item.to_string().as_bytes())
    }

    pub(super) fn write_own(
        &mut self,
        event_type: EventType,
        rule: &Rule,
        cluster: &str,
        item: &[u8],
    ) -> Result<(), FleetError> {
        let version = self.take_version(None, None);
        let context = WriteContext { cluster, version: &version, mapping: &CellMapping::default() };
        self.writer.event(event_type, &rule.scan(item).map_err(unusable)?, &context);
        Ok(())
    }
}
