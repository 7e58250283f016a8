//! Reads objects from the member's API server.

use async_trait::async_trait;
use futures::FutureExt;

use super::interface::{
    ListPage, ListRequest, ListStart, MAX_OBJECT_BYTES, MemberReader, PendingObject, ReadRequest, STALL_FACTOR,
    Selectors, WatchStream,
};
use super::streamed_page::StreamedPage;
use super::watch_decoder::WatchDecoder;
use crate::api::query::Query;
use crate::client::RequestClass;
use crate::members::client::MemberClient;
use crate::members::error::MemberError;

/// A member authorizes a watch only when it begins, so an impersonated one is made to end this often.
const IMPERSONATED_WATCH_SECONDS: u32 = 45;

#[async_trait]
impl MemberReader for MemberClient {
    async fn get(&self, read: &ReadRequest) -> Result<PendingObject, MemberError> {
        let (target, accept) = (target(read, Query::default()), read.form.media_type(false));
        let body = MemberClient::get(self, &read.user, &target, &accept, RequestClass::Regular, read.timeout).await?;
        Ok(body.read_to_end(MAX_OBJECT_BYTES, read.timeout * STALL_FACTOR).boxed())
    }

    async fn list(&self, read: &ReadRequest, list: ListRequest<'_>) -> Result<Box<dyn ListPage>, MemberError> {
        let query = selector_query(list.selectors).with("limit", list.limit);
        let query = match list.start {
            _ if read.path.name.is_some() => Query::default(),
            ListStart::Newest => query,
            ListStart::Version(version) => query.with("resourceVersion", version).with("resourceVersionMatch", "Exact"),
            ListStart::Continue(token) => query.with("continue", token),
        };
        let timeout = if list.is_under_way { read.timeout * STALL_FACTOR } else { read.timeout };
        let (target, accept) = (target(read, query), read.form.media_type(true));
        let body = MemberClient::get(self, &read.user, &target, &accept, RequestClass::Regular, timeout).await?;
        Ok(Box::new(StreamedPage::new(body, read.form.is_table(), read.timeout)))
    }

    async fn watch(
        &self,
        read: &ReadRequest,
        selectors: &Selectors,
        version: &str,
    ) -> Result<WatchStream, MemberError> {
        let mut query = selector_query(selectors)
            .with("watch", true)
            .with("allowWatchBookmarks", true)
            .with("resourceVersion", version);
        if self.access.impersonates() {
            query = query.with("timeoutSeconds", IMPERSONATED_WATCH_SECONDS);
        }
        let (target, accept) = (target(read, query), read.form.media_type(false));
        let body =
            MemberClient::get(self, &read.user, &target, &accept, RequestClass::LongRunning, read.timeout).await?;
        Ok(WatchDecoder::new(body, read.form.is_table()).into_stream())
    }
}

fn selector_query(selectors: &Selectors) -> Query {
    Query::default().with("labelSelector", &selectors.labels).with("fieldSelector", &selectors.fields)
}

fn target(read: &ReadRequest, query: Query) -> String {
    let include_object = if read.form.is_table() { read.include_object.name() } else { "" };
    format!("{}{}", read.path, query.with("includeObject", include_object))
}
