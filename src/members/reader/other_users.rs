//! Reads a cluster that a kubeconfig reaches as several users, so that showing it once hides nothing that any may read.

use std::sync::Arc;

use arc_swap::ArcSwap;
use async_trait::async_trait;
use futures::future::BoxFuture;

use super::interface::{ListPage, ListRequest, MemberReader, PendingObject, ReadRequest, Selectors, WatchStream};
use crate::members::client::MemberClient;
use crate::members::error::{MemberError, MemberErrorKind};

/// The clients of a member's aliases, one for each further user.
pub type OtherUsers = Arc<ArcSwap<Vec<Arc<MemberClient>>>>;

/// RBAC allows a request whole or not at all, so the first user who is not refused gets what all would together.
pub struct AnyUserReader {
    pub own: Arc<dyn MemberReader>,
    pub others: OtherUsers,
}

impl AnyUserReader {
    async fn first_allowed<'a, T>(
        &self,
        send: impl Fn(Arc<dyn MemberReader>) -> BoxFuture<'a, Result<T, MemberError>>,
    ) -> Result<T, MemberError> {
        let refusal = match send(self.own.clone()).await {
            Err(error) if error.kind == MemberErrorKind::Forbidden => error,
            answer => return answer,
        };

        let others = self.others.load_full();
        for other in others.iter().filter(|other| other.health.current().ready) {
            match send(other.clone()).await {
                Err(error) if error.kind == MemberErrorKind::Forbidden => {}
                answer => return answer,
            }
        }
        Err(refusal)
    }
}

#[async_trait]
impl MemberReader for AnyUserReader {
    async fn get(&self, read: &ReadRequest) -> Result<PendingObject, MemberError> {
        self.first_allowed(|reader| Box::pin(async move { reader.get(read).await })).await
    }

    async fn list(&self, read: &ReadRequest, list: ListRequest<'_>) -> Result<Box<dyn ListPage>, MemberError> {
        self.first_allowed(|reader| Box::pin(async move { reader.list(read, list).await })).await
    }

    async fn watch(
        &self,
        read: &ReadRequest,
        selectors: &Arc<Selectors>,
        version: &str,
    ) -> Result<WatchStream, MemberError> {
        self.first_allowed(|reader| Box::pin(async move { reader.watch(read, selectors, version).await })).await
    }

    async fn wait_for_cache(&self, read: &ReadRequest, selectors: &Arc<Selectors>, version: Option<&str>) -> bool {
        self.own.wait_for_cache(read, selectors, version).await
    }
}
