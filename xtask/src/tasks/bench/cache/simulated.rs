//! A fleet of simulated members with varied pods, and the answers that it must give.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use xtask::{Connection, Server, block_on};

use super::status::wait_until_current;
use crate::tasks::bench::fetch::{check_cached_members, check_names};
use crate::tasks::bench::setup::{Setup, member_name};
use crate::tasks::bench::varied::{ALL_PODS, Member, Pod};

const FLAGS: &str = "--cache pods --cache-memory 3Gi --memory-budget 6Gi";

#[derive(Clone, Copy)]
pub struct VariedFleet {
    pub members: usize,
    pub pods: usize,
    pub churns: bool,
}

impl VariedFleet {
    /// A new server, and the time from its start until it had cached every member.
    pub fn cached(self, setup: &Setup) -> Result<(Server, Duration)> {
        self.cached_with(setup, "")
    }

    pub fn cached_with(self, setup: &Setup, more_flags: &str) -> Result<(Server, Duration)> {
        // This one only makes the namespace. It must not load the members as they are registered.
        let first = setup.hub.sandbox(&format!("{FLAGS} {more_flags}"));
        first.process().kill();
        let kind = if self.churns { "churning" } else { "varied" };
        let member = |number| (member_name(number), setup.simulator.at(&format!("/{kind}/{number}/{}", self.pods)));
        setup.register_all(first.namespace(), (0..self.members).map(member))?;
        let began = Instant::now();
        let server = first.start_replica(&setup.hub);
        wait_until_current(&server, self.members, self.pods).with_context(|| server.process().tail())?;
        Ok((server, began.elapsed()))
    }

    /// The names that a list must have once each member has made this many changes.
    pub fn names(self, changes: usize, is_wanted: impl Fn(&Pod) -> bool + Copy) -> impl Iterator<Item = String> {
        let pods = self.all_pods(changes).filter(move |(_, pod)| is_wanted(pod));
        pods.map(|(member, pod)| qualified(member, &pod))
    }

    /// Each with its member's number.
    pub fn all_pods(self, changes: usize) -> impl Iterator<Item = (usize, Pod)> {
        let of_member = move |number| Member::new(number, self.pods).into_pods(changes).map(move |pod| (number, pod));
        (0..self.members).flat_map(of_member)
    }
}

pub fn qualified(member: usize, pod: &Pod) -> String {
    format!("{}@{}", pod.name(), member_name(member))
}

/// Returns the time and the bytes of a list that had these names, from this many cached members.
pub fn time_list(
    connection: &Connection,
    selector: &str,
    cached_members: usize,
    names: impl Iterator<Item = String> + Send,
) -> Result<(Duration, usize)> {
    let query = form_urlencoded::Serializer::new(String::new()).append_pair("fieldSelector", selector).finish();
    let timed = async {
        let began = Instant::now();
        let response = connection.get(&format!("{ALL_PODS}?{query}")).await?;
        let headers = response.headers().clone();
        let bytes = check_names(response, names).await?;
        check_cached_members(&headers, cached_members..=cached_members)?;
        anyhow::Ok((began.elapsed(), bytes))
    };
    block_on(timed).with_context(|| format!("the list with the field selector `{selector}`"))
}
