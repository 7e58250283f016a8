//! Decides when the agent dials.
//!
//! With no tunnel it dials with a growing delay. With some, it dials only while a replica that they name has none. The hub
//! chooses who answers, so that takes a few tries: they come quickly at first, and less often if the replica stays out of
//! reach. Every delay has jitter, so that a fleet's agents do not dial in step.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::handshake::{self, DialError};
use super::tunnel;
use crate::client::tunnel::protocol::Replicas;
use crate::client::{Backoff, Transport};

const MIN_DELAY: Duration = Duration::from_millis(100);
/// With no tunnel. It leaves time to dial and to be probed within 15 s of a fault's end.
const MAX_DELAY: Duration = Duration::from_secs(4);
/// For a replica that stays out of reach, and for a token that the hub rejects.
const SLOW_DELAY: Duration = Duration::from_secs(10);
/// Bounds what a hub can make the agent hold.
const MAX_TUNNELS: usize = 64;

/// By replica. The value is `None` until the replica has spoken.
type Tunnels = BTreeMap<String, Option<Replicas>>;

pub struct Agent {
    pub name: String,
    pub hub: Transport,
    pub member: Transport,
}

/// What the open tunnels say is still to do.
#[derive(Debug, Default, PartialEq)]
struct Wanted {
    has_tunnel: bool,
    unreached: BTreeSet<String>,
    may_be_others: bool,
    min_delay: Duration,
}

impl Wanted {
    fn of(tunnels: &Tunnels) -> Self {
        let lists = || tunnels.values().flatten();
        let named = lists().flat_map(|list| &list.names);
        let delay = lists().map(|list| Duration::from_millis(list.redial_milliseconds.into())).max();
        Self {
            has_tunnel: !tunnels.is_empty(),
            unreached: named.filter(|name| !tunnels.contains_key(*name)).cloned().collect(),
            may_be_others: lists().any(|list| !list.is_complete),
            min_delay: delay.unwrap_or_default().min(SLOW_DELAY),
        }
    }

    /// Before jitter. `failures` counts the dials since the last working tunnel.
    fn delay(&self, failures: u32, searching_for: Duration) -> Option<Duration> {
        match self.has_tunnel {
            false => Backoff::new(MIN_DELAY, MAX_DELAY).nth(failures.min(8) as usize),
            true if self.unreached.is_empty() && !self.may_be_others => None,
            true => Some((searching_for / 10).min(SLOW_DELAY).max(MIN_DELAY).max(self.min_delay)),
        }
    }
}

impl Agent {
    pub async fn run(self) -> Infallible {
        let (tunnels, mut changes) = watch::channel(Tunnels::new());
        let mut cluster_uid = None;
        let mut last_error = None;
        let mut failures = 0u32;
        let mut search_began = Instant::now();
        let mut sought = BTreeSet::new();

        loop {
            let (wanted, is_full) = {
                let open = changes.borrow_and_update();
                if open.values().any(Option::is_some) {
                    failures = 0;
                }
                (Wanted::of(&open), open.len() >= MAX_TUNNELS)
            };

            if !wanted.has_tunnel || !wanted.unreached.is_subset(&sought) {
                search_began = Instant::now();
            }
            let delay = wanted.delay(failures, search_began.elapsed()).filter(|_| !is_full);
            let delay = delay.map(|delay| if last_error == Some(DialError::Unauthorized) { SLOW_DELAY } else { delay });
            sought = wanted.unreached;
            tokio::select! {
                () = sleep_with_jitter(delay) => {}
                _ = changes.changed() => continue,
            }

            failures = failures.saturating_add(1);
            let error = self.dial(&tunnels, &mut cluster_uid).await.err().filter(|error| *error != DialError::Reached);
            if let Some(cause) = error.as_ref().filter(|_| error != last_error) {
                tracing::warn!(%cause, "cannot open a tunnel; trying again");
            }
            last_error = error;
        }
    }

    async fn dial(&self, tunnels: &watch::Sender<Tunnels>, cluster_uid: &mut Option<String>) -> Result<(), DialError> {
        let cluster_uid = match cluster_uid {
            Some(known) => known,
            None => cluster_uid.insert(handshake::cluster_uid(&self.member).await?),
        };

        let reached = tunnels.borrow().keys().cloned().collect::<Vec<_>>().join(",");
        let (replica, stream) = handshake::open(&self.hub, &self.name, cluster_uid, &reached).await?;
        if tunnels.borrow().contains_key(&replica) {
            return Err(DialError::Reached);
        }

        tracing::info!(replica, "opened a tunnel");
        tunnels.send_modify(|open| drop(open.insert(replica.clone(), None)));
        let tunnels = tunnels.clone();
        let member = self.member.clone();
        tokio::spawn(async move {
            let told = tunnels.clone();
            let name = replica.clone();
            let on_replicas = move |list| told.send_modify(|open| drop(open.get_mut(&name).map(|it| it.replace(list))));
            let cause = tunnel::serve(stream, member, on_replicas).await.err().map(|error| error.to_string());
            tracing::info!(replica, cause, "a tunnel closed");
            tunnels.send_modify(|open| drop(open.remove(&replica)));
        });
        Ok(())
    }
}

async fn sleep_with_jitter(delay: Option<Duration>) {
    match delay {
        Some(delay) => sleep(delay.mul_f64(0.5 + fastrand::f64() / 2.0)).await,
        None => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted(open: &[&str], named: &[&str], is_complete: bool, redial_milliseconds: u32) -> Wanted {
        let list =
            Replicas { names: named.iter().map(|it| it.to_string()).collect(), is_complete, redial_milliseconds };
        Wanted::of(&open.iter().map(|name| (name.to_string(), Some(list.clone()))).collect())
    }

    #[test]
    fn the_agent_dials_until_it_has_every_replica_and_then_rests() {
        let [now, later] = [0, 3600].map(Duration::from_secs);
        assert_eq!(wanted(&["a", "b"], &["a", "b"], true, 0).delay(0, now), None);
        assert_eq!(wanted(&["a"], &["a", "b"], true, 0).delay(0, now), Some(MIN_DELAY));
        assert_eq!(wanted(&["a"], &["a", "b"], true, 0).delay(0, later), Some(SLOW_DELAY));
        assert_eq!(wanted(&["a"], &["a"], false, 0).delay(0, later), Some(SLOW_DELAY));
        assert_eq!(wanted(&["a"], &["a", "b"], true, 2000).delay(0, now), Some(Duration::from_secs(2)));
        assert_eq!(wanted(&["a"], &["a", "b"], true, u32::MAX).delay(0, now), Some(SLOW_DELAY));
        assert_eq!(
            [0, u32::MAX].map(|failures| Wanted::default().delay(failures, now)),
            [MIN_DELAY, MAX_DELAY].map(Some)
        );
    }
}
