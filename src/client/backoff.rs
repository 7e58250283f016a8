//! The delays between attempts, which double from a minimum up to a maximum.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

/// It never gives up, so as an iterator it has no end.
pub struct Backoff {
    builder: ExponentialBuilder,
    delays: ExponentialBackoff,
}

impl Backoff {
    pub fn new(min: Duration, max: Duration) -> Self {
        let builder = ExponentialBuilder::new().with_min_delay(min).with_max_delay(max).without_max_times();
        Self { builder, delays: builder.build() }
    }

    pub fn next_delay(&mut self) -> Duration {
        // backon multiplies in `f32`, and a timer would round its error up to a whole millisecond.
        let seconds = self.delays.next().unwrap_or_default().as_secs_f64();
        Duration::from_millis((seconds * 1000.0).round() as u64)
    }

    pub fn reset(&mut self) {
        self.delays = self.builder.build();
    }
}

impl Iterator for Backoff {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        Some(self.next_delay())
    }
}

impl kube::runtime::utils::Backoff for Backoff {
    fn reset(&mut self) {
        self.reset();
    }
}
