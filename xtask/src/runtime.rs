//! The one asynchronous runtime behind the blocking interface.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

pub(crate) static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("a Tokio runtime"));

/// Runs a future on this thread. Tasks that it spawns go on after it returns, and it may call the lab.
pub fn block_on<F: Future>(future: F) -> F::Output {
    tokio::task::block_in_place(|| RUNTIME.block_on(future))
}
