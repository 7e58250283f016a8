//! The times in the record, and how they follow from the cache's monotonic ones.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

/// Since 1970, or a length of time.
pub type Micros = i64;

/// Less than this is an error of rounding between the clocks.
pub const MIN_STEP: Micros = 100;
pub const MILLISECOND: Micros = 1000;
pub const SECOND: Micros = 1000 * MILLISECOND;

pub fn micros(length: Duration) -> Micros {
    length.as_micros() as Micros
}

pub fn timestamp(time: Micros) -> Timestamp {
    Timestamp::from_microsecond(time).unwrap_or_default()
}

/// The wall clock, which a test may replace.
#[derive(Clone)]
pub struct Clock(pub Arc<dyn Fn() -> Timestamp + Send + Sync>);

/// Both clocks at one moment.
#[derive(Clone, Copy)]
pub struct Reading {
    pub wall: Micros,
    pub instant: Instant,
}

impl Default for Clock {
    fn default() -> Self {
        Self(Arc::new(Timestamp::now))
    }
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        self.0()
    }

    pub fn read(&self) -> Reading {
        Reading { wall: self.now().as_microsecond(), instant: Instant::now() }
    }

    /// For a moment that has passed, by the system's clock.
    pub fn time_of(&self, moment: Timestamp) -> Micros {
        let now = self.now().as_microsecond();
        now - (Timestamp::now().as_microsecond() - moment.as_microsecond()).max(0)
    }
}

impl Reading {
    /// For an instant before this reading.
    pub fn time_of(self, instant: Instant) -> Micros {
        self.wall - micros(self.instant.saturating_duration_since(instant))
    }

    /// Whether the wall clock was set between the two readings, or the machine slept.
    pub fn has_stepped_since(self, earlier: Self) -> bool {
        (self.time_of(earlier.instant) - earlier.wall).abs() > SECOND
    }
}
