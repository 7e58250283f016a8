//! The long intervals of a server, which a test may shorten so that it need not wait for them.

use std::num::NonZeroU32;
use std::sync::OnceLock;
use std::time::Duration;

static DIVISOR: OnceLock<NonZeroU32> = OnceLock::new();

#[derive(Clone, Copy)]
pub struct Interval(Duration);

impl Interval {
    pub const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn get(self) -> Duration {
        DIVISOR.get().map_or(self.0, |divisor| self.0 / divisor.get())
    }

    /// For the whole process, and only once. No interval can be made longer, since a revoked right would last longer.
    pub fn shorten_all(divisor: NonZeroU32) {
        DIVISOR.get_or_init(|| divisor);
    }
}
