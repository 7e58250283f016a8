//! What one event costs in a watch of a thousand simulated members.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use xtask::{Client, block_on};

use super::fetch::read;
use super::objects::PODS;
use super::report::{Limit, Report};
use super::setup::{Setup, Simulated, member_name};
use super::usage::cpu_seconds;

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// For each event that has an object.
struct Cost {
    /// Of the whole stream, bookmarks included.
    bytes: f64,
    microseconds: f64,
}

struct Watcher {
    client: Client,
    process: u32,
    seconds: usize,
    /// Of all watched members together.
    events_a_second: usize,
    /// The share of a core that the server takes with no request.
    idle_load: f64,
}

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let fleet = Simulated { members: setup.size(1000, 70), objects: 1, delay_ms: 0 };
    let server = setup.server(fleet)?;
    let process = server.process().id();
    let seconds = setup.size(30, 2);
    let before = cpu_seconds(process)?;
    sleep(Duration::from_secs(seconds as u64));
    let idle_load = (cpu_seconds(process)? - before) / seconds as f64;

    let client = setup.reader(&server).fleet();
    let watcher = Watcher { client, process, seconds, events_a_second: setup.size(2000, 100), idle_load };
    let of_two = watcher.watch(2, &format!(",kubefan.io/cluster in ({},{})", member_name(0), member_name(1)))?;
    let of_all = watcher.watch(fleet.members, "")?;

    let mut direct = fleet.member(setup, &member_name(0)).stream(&format!("{PODS}?watch=true&labelSelector=pace=1"));
    let line = direct.line().context("the member sent no event")?;
    let object_bytes = serde_json::from_str::<Event<'_>>(&line)?.object.get().len() as f64;
    let what = format!("An event on {} members", fleet.members);
    report.amounts(
        &format!("{what}: bytes against the object"),
        [of_all.bytes, object_bytes],
        "bytes",
        Limit::AtMost(1.1),
    );
    let times = [of_all.microseconds, of_two.microseconds];
    report.amounts(&format!("{what}: CPU against two members"), times, "µs", Limit::AtMost(1.5));
    Ok(())
}

impl Watcher {
    /// Watches as an informer does. `term` chooses that many members.
    fn watch(&self, members: usize, term: &str) -> Result<Cost> {
        let selector = format!("pace={}{term}", members * 1000 / self.events_a_second);
        let selector: String = form_urlencoded::byte_serialize(selector.as_bytes()).collect();
        let list = self.client.get(&format!("{PODS}?labelSelector={selector}")).ok();
        let version = list["metadata"]["resourceVersion"].as_str().context("no version")?;
        let options = format!("allowWatchBookmarks=true&timeoutSeconds={}&labelSelector={selector}", self.seconds);
        let connection = self.client.connect()?;

        let response = block_on(connection.get(&format!("{PODS}?watch=true&{options}&resourceVersion={version}")))?;
        let began = Instant::now();
        let before = cpu_seconds(self.process)?;
        let mut body = Vec::new();
        block_on(read(response, &mut body))?;
        let cpu = cpu_seconds(self.process)? - before - self.idle_load * began.elapsed().as_secs_f64();

        let events = serde_json::Deserializer::from_slice(&body).into_iter().collect::<Result<Vec<Event<'_>>, _>>()?;
        let changes = events.iter().filter(|event| event.r#type != "BOOKMARK");
        ensure!(changes.clone().all(|event| event.r#type == "MODIFIED"), "the watch failed");
        let count = changes.count();
        ensure!(count >= self.events_a_second * self.seconds / 2, "only {count} events arrived");
        Ok(Cost { bytes: body.len() as f64 / count as f64, microseconds: cpu * 1e6 / count as f64 })
    }
}
