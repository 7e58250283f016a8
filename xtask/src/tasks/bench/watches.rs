//! Many watches of real control planes.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Value, json};
use xtask::{Client, Connection, block_on};

use super::fetch::{check_cached_members, time};
use super::objects::{PODS, name};
use super::real::Members;
use super::report::{Report, Samples};
use super::setup::{Setup, gzip};
use super::usage::peak_mebibytes;

const WATCHES_PER_CONNECTION: usize = 50;

pub fn run(setup: &Setup, members: &Members, report: &mut Report) -> Result<()> {
    let server = members.server(setup);
    let count = setup.size(1000, 20);
    let rounds = setup.size(7, 1);
    let reader = setup.reader(&server);
    let east = &members.readers[0];
    let request = [members.merged(&gzip(&reader))?];
    let [usual] = Samples::interleaved(rounds, [&mut || time(&request)])?;

    let version = block_on(request[0].clone().run())?.version;
    let mut watches = open_many(&reader.fleet(), count, 0, |_| format!("resourceVersion={version}"))?;
    let [meanwhile] = Samples::interleaved(rounds, [&mut || time(&request)])?;
    report.ratio(&format!("A list beside {count} watches, against its usual time"), [&meanwhile, &usual], Some(1.5));

    let writer = members.clusters[0].with_header("content-type", "application/merge-patch+json").connect()?;
    let mut round = 0;
    let mut delays = |watches: &mut Vec<Incoming>, rounds: usize| {
        let mut delays = Vec::new();
        for _ in 0..rounds {
            round += 1;
            delays.extend(block_on(change(&writer, watches, &round.to_string()))?);
        }
        anyhow::Ok(Samples::new(delays))
    };
    let crowded = delays(&mut watches, rounds)?;
    report.at_most("Peak memory", peak_mebibytes(server.process().id())?, 150.0, "MiB");
    drop(watches);

    let open_at_present = |client: &Client, count| {
        let version = current_version(client)?;
        open_many(client, count, 0, |_| format!("resourceVersion={version}"))
    };
    let direct = delays(&mut open_at_present(east, count)?, rounds)?;
    report.ratio(&format!("From a write to its event, with {count} watches"), [&crowded, &direct], None);
    let alone = delays(&mut open_at_present(&reader.fleet(), 1)?, rounds * 5)?;
    let direct = delays(&mut open_at_present(east, 1)?, rounds * 5)?;
    report.ratio("From a write to its event, with one watch", [&alone, &direct], None);
    Ok(())
}

pub fn current_version(client: &Client) -> Result<String> {
    let list = client.get(&format!("{PODS}?limit=1")).ok();
    list["metadata"]["resourceVersion"].as_str().map(str::to_owned).context("no version")
}

/// Each watch has the query for its index, and must be served from the cache of this many members.
pub fn open_many(
    client: &Client,
    count: usize,
    cached_members: usize,
    query: impl Fn(usize) -> String,
) -> Result<Vec<Incoming>> {
    let connections =
        (0..count.div_ceil(WATCHES_PER_CONNECTION)).map(|_| client.connect()).collect::<Result<Vec<_>>>()?;
    let open = async |index: usize| {
        let path = format!("{PODS}?watch=true&{}", query(index));
        let response = connections[index / WATCHES_PER_CONNECTION].get(&path).await?;
        ensure!(response.status() == 200 && !response.headers().contains_key("warning"), "a watch got {response:?}");
        check_cached_members(response.headers(), cached_members..=cached_members).context("a watch")?;
        Ok(response.into_body())
    };
    block_on(stream::iter(0..count).map(&open).buffered(20).try_collect())
}

/// Changes a pod, and returns how long each watch took to show it.
pub async fn change(writer: &Connection, watches: &mut Vec<Incoming>, mark: &str) -> Result<Vec<Duration>> {
    let events = write(writer, watches, &json!({"metadata": {"annotations": {"round": mark}}})).await?;
    let check = |(delay, event): (Duration, Value)| {
        ensure!(
            event["type"] == "MODIFIED" && event["object"]["metadata"]["annotations"]["round"] == mark,
            "a watch got {event}"
        );
        Ok(delay)
    };
    events.into_iter().map(check).collect()
}

/// Patches a pod, and returns each watch's next event with its delay.
pub async fn write(writer: &Connection, watches: &mut Vec<Incoming>, patch: &Value) -> Result<Vec<(Duration, Value)>> {
    let began = Instant::now();
    let arrivals: Vec<_> = watches.drain(..).map(|watch| tokio::spawn(next_event(watch))).collect();
    let written = writer.send("PATCH", &format!("{PODS}/{}", name(0)), patch.to_string()).await?;
    ensure!(written.status() == 200, "the write got {}", written.status());
    let mut events = Vec::new();
    for arrival in tokio::time::timeout(Duration::from_secs(60), try_join_all(arrivals)).await?? {
        let (watch, at, line) = arrival?;
        watches.push(watch);
        events.push((at - began, serde_json::from_slice(&line)?));
    }
    Ok(events)
}

async fn next_event(mut watch: Incoming) -> Result<(Incoming, Instant, Vec<u8>)> {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        line.extend(watch.frame().await.context("a watch ended")??.into_data().unwrap_or_default());
    }
    Ok((watch, Instant::now(), line))
}
