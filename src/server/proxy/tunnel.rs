//! Joins two upgraded connections.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use crate::api::status::Status;

/// Travels with a 101 to the server, which runs it within its limits. Extensions must be cloneable.
#[derive(Clone)]
pub struct Tunnel(Arc<Mutex<Option<BoxFuture<'static, ()>>>>);

impl Tunnel {
    pub(super) fn new(
        caller: OnUpgrade,
        member: OnUpgrade,
        revoked: impl Future<Output = Status> + Send + 'static,
    ) -> Self {
        let relay = async move {
            let Ok((caller, member)) = tokio::try_join!(caller, member) else { return };
            let (mut caller, mut member) = (TokioIo::new(caller), TokioIo::new(member));
            tokio::select! {
                _ = tokio::io::copy_bidirectional(&mut caller, &mut member) => {}
                _ = revoked => {}
            }
        };
        Self(Arc::new(Mutex::new(Some(relay.boxed()))))
    }

    pub async fn run(self) {
        let relay = self.0.lock().ok().and_then(|mut relay| relay.take());
        if let Some(relay) = relay {
            relay.await;
        }
    }
}
