//! Watches: each member is watched from its own version, and the events are merged into one stream.
//!
//! Initial events come from kubefan's own list of each member, so their end is known on any version of Kubernetes.

mod bookmarks;
mod by_cluster;
mod event_versions;
mod event_writer;
mod member_watch;
mod member_watches;
mod merger;
mod open;
mod reconnect;
mod shared_copies;
#[cfg(test)]
mod tests;
mod viewer;
mod viewer_events;

use futures::StreamExt;

use self::merger::Merger;
pub use self::viewer::Viewers;
use super::error::FleetError;
use super::missing::MissingMembers;
use super::request::{FleetRequest, FleetResponse};

pub async fn watch(request: FleetRequest, missing: &mut MissingMembers) -> Result<FleetResponse, FleetError> {
    match open::open(&request, missing).await {
        Ok(opened) => Ok(FleetResponse::Watch(Merger::new(request, opened).into_stream())),
        Err(error) if request.options.has_initial_events() => Err(open::amid_initial_events(error)),
        // As in kube-apiserver. Some clients list again only if this error comes in the stream.
        Err(error) if error.is_expired() => {
            *missing = MissingMembers::default();
            Ok(FleetResponse::Watch(futures::stream::iter([Err(error)]).boxed()))
        }
        Err(error) => Err(error),
    }
}
