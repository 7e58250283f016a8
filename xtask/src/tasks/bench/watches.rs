//! Many watches of real control planes.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Value, json};
use xtask::{Connection, block_on};

use super::fetch::time;
use super::objects::{PODS, name};
use super::real::Members;
use super::report::{Report, Samples};
use super::setup::{Setup, gzip};
use super::usage::peak_mebibytes;

const WATCHES_PER_CONNECTION: usize = 50;

pub fn run(setup: &Setup, members: &Members, report: &mut Report) -> Result<()> {
    let (server, count, rounds) = (members.server(setup), setup.size(1000, 20), setup.size(7, 1));
    let (reader, east) = (setup.reader(&server), &members.readers[0]);
    let request = [members.merged(&gzip(&reader))?];
    let [usual] = Samples::interleaved(rounds, [&mut || time(&request)])?;

    let version = block_on(request[0].clone().run())?.version;
    let connections =
        (0..count.div_ceil(WATCHES_PER_CONNECTION)).map(|_| reader.fleet().connect()).collect::<Result<Vec<_>>>()?;
    let opening = stream::iter(0..count).map(|index| open(&connections[index / WATCHES_PER_CONNECTION], &version));
    let mut watches: Vec<Incoming> = block_on(opening.buffered(20).try_collect())?;
    let [meanwhile] = Samples::interleaved(rounds, [&mut || time(&request)])?;
    report.ratio(&format!("A list beside {count} watches, against its usual time"), [&meanwhile, &usual], Some(1.5));

    let writer = members.clusters[0].with_header("content-type", "application/merge-patch+json").connect()?;
    let mut round = 0;
    let mut delays = |watches: &mut Vec<Incoming>, rounds: usize| {
        let mut delays = Vec::new();
        for _ in 0..rounds {
            round += 1;
            delays.extend(block_on(change(&writer, watches, round))?);
        }
        anyhow::Ok(Samples::new(delays))
    };
    let crowded = delays(&mut watches, rounds)?;
    report.at_most("Peak memory", peak_mebibytes(server.process().id())?, 150.0, "MiB");
    drop(watches);

    let own_version = |client: &xtask::Client| {
        client.get(&format!("{PODS}?limit=1")).ok()["metadata"]["resourceVersion"]
            .as_str()
            .map(str::to_owned)
            .context("no version")
    };
    let direct_version = own_version(east)?;
    let connections =
        (0..count.div_ceil(WATCHES_PER_CONNECTION)).map(|_| east.connect()).collect::<Result<Vec<_>>>()?;
    let opening =
        stream::iter(0..count).map(|index| open(&connections[index / WATCHES_PER_CONNECTION], &direct_version));
    let direct = delays(&mut block_on(opening.buffered(20).try_collect())?, rounds)?;
    report.ratio(&format!("From a write to its event, with {count} watches"), [&crowded, &direct], None);
    let alone = delays(&mut vec![block_on(open(&request[0].connection, &own_version(&reader.fleet())?))?], rounds * 5)?;
    let direct = delays(&mut vec![block_on(open(&connections[0], &own_version(east)?))?], rounds * 5)?;
    report.ratio("From a write to its event, with one watch", [&alone, &direct], None);
    Ok(())
}

async fn open(connection: &Connection, version: &str) -> Result<Incoming> {
    let response = connection.get(&format!("{PODS}?watch=true&resourceVersion={version}")).await?;
    ensure!(response.status() == 200 && !response.headers().contains_key("warning"), "a watch got {response:?}");
    Ok(response.into_body())
}

/// Changes a pod, and returns how long each watch took to show it.
async fn change(writer: &Connection, watches: &mut Vec<Incoming>, round: usize) -> Result<Vec<Duration>> {
    let (began, mark) = (Instant::now(), round.to_string());
    let arrivals: Vec<_> = watches.drain(..).map(|watch| tokio::spawn(next_event(watch))).collect();
    let patch = json!({"metadata": {"annotations": {"round": mark}}}).to_string();
    let written = writer.send("PATCH", &format!("{PODS}/{}", name(0)), patch).await?;
    ensure!(written.status() == 200, "the write got {}", written.status());
    let mut delays = Vec::new();
    for arrival in tokio::time::timeout(Duration::from_secs(60), try_join_all(arrivals)).await?? {
        let (watch, at, line) = arrival?;
        let event: Value = serde_json::from_slice(&line)?;
        ensure!(
            event["type"] == "MODIFIED" && event["object"]["metadata"]["annotations"]["round"] == mark,
            "a watch got {event}"
        );
        watches.push(watch);
        delays.push(at - began);
    }
    Ok(delays)
}

async fn next_event(mut watch: Incoming) -> Result<(Incoming, Instant, Vec<u8>)> {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        line.extend(watch.frame().await.context("a watch ended")??.into_data().unwrap_or_default());
    }
    Ok((watch, Instant::now(), line))
}
