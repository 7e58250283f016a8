//! Joins two upgraded connections.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use crate::server::error::ServerError;

/// An extension of a 101 response, which the response writer runs. Extensions must be cloneable, hence the lock.
#[derive(Clone)]
pub struct Tunnel(Arc<Mutex<Option<BoxFuture<'static, ()>>>>);

impl Tunnel {
    pub(super) fn new(
        caller: OnUpgrade,
        member: OnUpgrade,
        revoked: impl Future<Output = ServerError> + Send + 'static,
    ) -> Self {
        let copy = async move {
            let Ok((caller, member)) = tokio::try_join!(caller, member) else { return };
            let mut caller = TokioIo::new(caller);
            let mut member = TokioIo::new(member);
            tokio::select! {
                _ = tokio::io::copy_bidirectional(&mut caller, &mut member) => {}
                _ = revoked => {}
            }
        };
        Self(Arc::new(Mutex::new(Some(copy.boxed()))))
    }

    pub async fn run(self) {
        let copy = self.0.lock().ok().and_then(|mut copy| copy.take());
        if let Some(copy) = copy {
            copy.await;
        }
    }
}
