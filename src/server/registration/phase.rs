//! When to register the APIServices, and when to withdraw them.
//!
//! Once the hub has routed to kubefan, an unavailable APIService is an outage and stays: callers then get a 503, and not
//! a 404 that they might read as "no such object".

use std::time::Duration;

use tokio::time::Instant;

/// The pause after a withdrawal doubles from one timeout up to this many.
const MAX_PAUSE_IN_TIMEOUTS: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Availability {
    /// At least one APIService does not exist.
    Absent,
    Unavailable,
    Available,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Register,
    Withdraw,
    Nothing,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Waiting { deadline: Instant },
    Paused { until: Instant },
    Confirmed,
}

pub struct Progress {
    phase: Phase,
    timeout: Duration,
    pause: Duration,
}

impl Progress {
    pub fn new(timeout: Duration) -> Self {
        Self { phase: Phase::Starting, timeout, pause: timeout }
    }

    pub fn is_confirmed(&self) -> bool {
        self.phase == Phase::Confirmed
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.phase, Phase::Waiting { .. })
    }

    pub fn paused_until(&self) -> Option<Instant> {
        match self.phase {
            Phase::Paused { until } => Some(until),
            _ => None,
        }
    }

    /// Time in which the hub does not answer says nothing of whether it reaches the server.
    pub fn note_hub_failure(&mut self) {
        if !self.is_confirmed() {
            self.phase = Phase::Starting;
        }
    }

    pub fn advance(&mut self, availability: Availability, now: Instant) -> Action {
        match (self.phase, availability) {
            (_, Availability::Available) | (Phase::Confirmed, Availability::Unavailable) => {
                self.phase = Phase::Confirmed;
                self.pause = self.timeout;
                Action::Register
            }
            (Phase::Paused { until }, _) if now < until => Action::Nothing,
            (Phase::Waiting { deadline }, _) if now < deadline => Action::Register,
            (Phase::Waiting { .. }, _) => {
                self.phase = Phase::Paused { until: now + self.pause };
                self.pause = (self.pause * 2).min(self.timeout * MAX_PAUSE_IN_TIMEOUTS);
                Action::Withdraw
            }
            _ => {
                self.phase = Phase::Waiting { deadline: now + self.timeout };
                Action::Register
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Action::{Nothing, Register, Withdraw};
    use super::Availability::{Absent, Available, Unavailable};
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(10);

    #[track_caller]
    fn assert_actions(steps: &[(u64, Availability, Action)]) {
        let start = Instant::now();
        let mut progress = Progress::new(TIMEOUT);
        for (second, availability, action) in steps {
            assert_eq!(progress.advance(*availability, start + Duration::from_secs(*second)), *action, "at {second} s");
        }
    }

    #[test]
    fn an_api_that_the_hub_never_reaches_is_withdrawn_and_tried_less_and_less_often() {
        assert_actions(&[
            (0, Absent, Register),
            (9, Unavailable, Register),
            (10, Unavailable, Withdraw),
            (19, Absent, Nothing),
            (20, Absent, Register),
            (30, Unavailable, Withdraw),
            (49, Absent, Nothing),
            (50, Absent, Register),
        ]);
    }

    #[test]
    fn an_outage_is_not_withdrawn_but_a_new_registration_must_prove_itself_again() {
        assert_actions(&[
            (0, Available, Register),
            (1, Unavailable, Register),
            (1000, Unavailable, Register),
            (1001, Absent, Register),
            (1011, Unavailable, Withdraw),
        ]);
    }

    #[test]
    fn the_timeout_starts_again_after_the_hub_was_down() {
        let start = Instant::now();
        let mut progress = Progress::new(TIMEOUT);
        progress.advance(Absent, start);
        progress.note_hub_failure();
        assert_eq!(progress.advance(Unavailable, start + 5 * TIMEOUT), Register);
        assert_eq!(progress.advance(Unavailable, start + 6 * TIMEOUT), Withdraw);
    }
}
