//! Whether an informer's objects can be taken for what the hub holds.
//!
//! They cannot before the first list, or while the hub keeps refusing lists: a change of access would go unseen. While
//! the hub is unreachable they can, since no caller is authorized then either.

use std::time::Duration;

use kube::runtime::watcher::{self, Error::InitialListFailed};
use tokio::time::Instant;

/// A kube-apiserver that is starting refuses lists for a moment, with 403, 404, 429 or 503.
const MAX_REFUSAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct ListStatus {
    has_listed: bool,
    refused_since: Option<Instant>,
    error: Option<String>,
}

impl ListStatus {
    pub fn record(&mut self, result: &watcher::Result<()>) {
        match result {
            Ok(()) => *self = Self { has_listed: true, ..Self::default() },
            Err(error) if !self.has_listed => self.error = Some(describe(error)),
            Err(error @ InitialListFailed(kube::Error::Api(_) | kube::Error::SerdeError(_))) => {
                if self.refused_since.get_or_insert_with(Instant::now).elapsed() >= MAX_REFUSAL {
                    self.error = Some(describe(error));
                }
            }
            Err(_) => self.refused_since = None,
        }
    }

    pub fn has_listed(&self) -> bool {
        self.has_listed
    }

    /// Why the objects cannot be used.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }
}

pub(super) fn describe(error: &watcher::Error) -> String {
    match error {
        InitialListFailed(kube::Error::Api(status))
        | watcher::Error::WatchStartFailed(kube::Error::Api(status))
        | watcher::Error::WatchError(status) => status.message.clone(),
        InitialListFailed(error) => error.to_string(),
        error => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use kube::core::Status;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_lasting_refusal_makes_listed_objects_unusable() {
        let refused = || Err(InitialListFailed(kube::Error::Api(Status::failure("refused", "").boxed())));
        let unreachable = || Err(InitialListFailed(kube::Error::Service("unreachable".into())));
        let mut status = ListStatus::default();
        for (step, (seconds_later, result, error)) in [
            (0, refused(), Some("refused")),
            (1, Ok(()), None),
            (1, refused(), None),
            (60, unreachable(), None),
            (60, refused(), None),
            (9, refused(), None),
            (1, refused(), Some("refused")),
            (1, unreachable(), Some("refused")),
            (1, refused(), Some("refused")),
            (1, Ok(()), None),
        ]
        .into_iter()
        .enumerate()
        {
            tokio::time::advance(Duration::from_secs(seconds_later)).await;
            status.record(&result);
            assert_eq!(status.error(), error, "step {step}");
        }
    }
}
