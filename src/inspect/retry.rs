//! How long to wait before asking again.

use std::time::Duration;

use http::StatusCode;

use super::error::ReadError;
use crate::client::Backoff;

const MIN_DELAY: Duration = Duration::from_millis(500);
const MAX_DELAY: Duration = Duration::from_secs(30);
/// An attempt that has lasted this long has worked, however it ended. It is longer than a request may wait for its answer.
const WORKING_TIME: Duration = Duration::from_secs(150);
/// Only a person's act changes a refusal, and she can ask again herself.
const DELAY_AFTER_REFUSAL: Duration = Duration::from_secs(300);

pub(super) struct Retry(Backoff);

impl Default for Retry {
    fn default() -> Self {
        Self(Backoff::new(MIN_DELAY, MAX_DELAY))
    }
}

impl Retry {
    pub fn delay(&mut self, lasted: Duration, error: Option<&ReadError>) -> Duration {
        if lasted >= WORKING_TIME {
            self.0.reset();
        }
        let asked_for = error.and_then(ReadError::retry_after).unwrap_or_default().min(DELAY_AFTER_REFUSAL);
        match error.map(ReadError::status) {
            Some(StatusCode::BAD_REQUEST | StatusCode::FORBIDDEN) => DELAY_AFTER_REFUSAL,
            _ => self.0.next_delay().max(asked_for),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(code: StatusCode, retry_after: Option<u64>) -> ReadError {
        let retry_after = retry_after.map(Duration::from_secs);
        ReadError::Api { code, message: String::new(), causes: Vec::new(), retry_after }
    }

    #[test]
    fn the_delay_doubles_until_an_attempt_has_worked() {
        let mut retry = Retry::default();
        let slow_failure = error(StatusCode::SERVICE_UNAVAILABLE, None);
        let delays: Vec<_> = (0..8).map(|_| retry.delay(Duration::from_secs(60), Some(&slow_failure))).collect();
        let millis: Vec<_> = delays.iter().map(Duration::as_millis).collect();
        assert_eq!(millis, [500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]);
        assert_eq!(retry.delay(WORKING_TIME, None), MIN_DELAY);
    }

    #[test]
    fn a_refusal_and_a_retry_after_are_waited_out() {
        let delay = |code, retry_after| Retry::default().delay(Duration::ZERO, Some(&error(code, retry_after)));
        assert_eq!(delay(StatusCode::FORBIDDEN, None), DELAY_AFTER_REFUSAL);
        assert_eq!(delay(StatusCode::TOO_MANY_REQUESTS, Some(90)), Duration::from_secs(90));
    }
}
