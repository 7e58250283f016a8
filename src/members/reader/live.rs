//! Reads objects from the member's API server.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::{FutureExt, StreamExt};
use tokio::time::sleep;

use super::freshness::{LAST_KNOWN_PREFIX, PAST_PREFIX};
use super::interface::{
    ListPage, ListRequest, ListStart, MAX_OBJECT_BYTES, MemberReader, PendingObject, ReadRequest, STALL_FACTOR,
    Selectors, WatchStream,
};
use super::streamed_page::StreamedPage;
use super::watch_decoder::WatchDecoder;
use crate::api::interval::Interval;
use crate::api::query::Query;
use crate::api::request_info::attributes;
use crate::api::review::AccessSpec;
use crate::client::RequestClass;
use crate::members::client::MemberClient;
use crate::members::error::MemberError;
use crate::members::response_body::ResponseBody;

/// A quiet watch of a type with no bookmarks, such as Events, cannot be resumed once the member has compacted its history.
/// So a watch is kept open for as long as the member allows, and is authorized again without reconnecting.
const WATCH_SECONDS: u32 = 7 * 24 * 3600;
const REAUTHORIZE_INTERVAL: Interval = Interval::from_secs(40);

#[async_trait]
impl MemberReader for MemberClient {
    async fn get(&self, read: &ReadRequest) -> Result<PendingObject, MemberError> {
        let target = target(read, Query::default());
        let accept = read.form.media_type(false);
        let body = self.request(read, &target, &accept, RequestClass::Regular, read.timeout).await?;
        Ok(body.read_to_end(MAX_OBJECT_BYTES, read.timeout * STALL_FACTOR).boxed())
    }

    async fn list(&self, read: &ReadRequest, list: ListRequest<'_>) -> Result<Box<dyn ListPage>, MemberError> {
        if let ListStart::Version(version) | ListStart::Continue(version) = list.start {
            self.check_is_own(version)?;
        }
        let query = selector_query(list.selectors).with("limit", list.limit);
        let query = match list.start {
            _ if read.path.name.is_some() => Query::default(),
            ListStart::Newest | ListStart::NotOlderThan(_) => query,
            ListStart::Version(version) => query.with("resourceVersion", version).with("resourceVersionMatch", "Exact"),
            ListStart::Continue(token) => query.with("continue", token),
        };

        let timeout = if list.is_under_way { read.timeout * STALL_FACTOR } else { read.timeout };
        let target = target(read, query);
        let accept = read.form.media_type(true);
        let body = self.request(read, &target, &accept, RequestClass::Regular, timeout).await?;
        Ok(Box::new(StreamedPage::new(body, read, list.limit)))
    }

    async fn watch(
        &self,
        read: &ReadRequest,
        selectors: &Arc<Selectors>,
        version: &str,
    ) -> Result<WatchStream, MemberError> {
        self.check_is_own(version)?;
        let query = selector_query(selectors)
            .with("watch", true)
            .with("allowWatchBookmarks", true)
            .with("resourceVersion", version)
            .with("timeoutSeconds", WATCH_SECONDS);
        let target = target(read, query);
        let accept = read.form.media_type(false);
        let body = self.request(read, &target, &accept, RequestClass::LongRunning, read.timeout).await?;
        Ok(WatchDecoder::new(body, read).into_stream().take_until(self.until_unauthorized(read, selectors)).boxed())
    }
}

impl MemberClient {
    async fn request(
        &self,
        read: &ReadRequest,
        target: &str,
        accept: &str,
        class: RequestClass,
        timeout: Duration,
    ) -> Result<ResponseBody, MemberError> {
        if read.freshness.at.is_some() {
            return Err(MemberError::without_past());
        }
        self.get_with_warnings(&read.user, target, accept, class, timeout, &read.warnings).await
    }

    /// A member authorizes a watch only when it begins. This completes unless the member would still allow it, and the
    /// watch's next attempt to connect then gets the member's own refusal.
    pub fn until_unauthorized(&self, read: &ReadRequest, selectors: &Selectors) -> impl Future<Output = ()> + use<> {
        let name = selectors.fields.required("metadata.name");
        let access: Option<Box<AccessSpec>> =
            self.access.impersonates().then(|| Box::new(attributes("watch", &read.path, name).into()));
        let client = self.clone();
        let user = read.user.clone();
        let timeout = read.timeout;
        async move {
            loop {
                sleep(REAUTHORIZE_INTERVAL.get()).await;
                if client.health.current().is_credential_rejected() {
                    return;
                }
                if let Some(access) = &access
                    && Box::pin(client.allows(&user, access, timeout)).await != Ok(true)
                {
                    return;
                }
            }
        }
    }

    /// Fails for a version or a continue token that kubefan made.
    fn check_is_own(&self, version: &str) -> Result<(), MemberError> {
        match &*self.health.current() {
            _ if version.starts_with(PAST_PREFIX) => Err(MemberError::expired("the version is of its past")),
            _ if !version.starts_with(LAST_KNOWN_PREFIX) => Ok(()),
            health if health.ready => {
                Err(MemberError::expired("it is back, and only its last known objects were sent"))
            }
            health => Err(MemberError::unavailable(&health.message)),
        }
    }
}

fn selector_query(selectors: &Selectors) -> Query {
    Query::default().with("labelSelector", &selectors.labels).with("fieldSelector", &selectors.fields)
}

fn target(read: &ReadRequest, query: Query) -> String {
    let include_object = if read.form.is_table() { read.include_object.name() } else { "" };
    format!("{}{}", read.path, query.with("includeObject", include_object))
}
