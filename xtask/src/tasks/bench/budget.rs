//! One user opens all that the limits allow and reads nothing, while another goes on working.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use hyper::body::Incoming;
use xtask::{Connection, block_on};

use super::fetch::time;
use super::objects::PODS;
use super::report::{Report, Samples};
use super::setup::{Setup, Simulated};
use super::usage::{peak_mebibytes, resident_mebibytes};

const REQUESTS_PER_CONNECTION: usize = 100;
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

/// Returns the time of the slowest `/livez`.
pub fn run(setup: &Setup, report: &mut Report) -> Result<Duration> {
    let fleet = Simulated { members: setup.size(200, 20), objects: 30, delay_ms: 0 };
    let lists = setup.size(200, 10);
    let watches = setup.size(2000, 20);
    let server = setup.server_with("--memory-budget 256Mi", fleet)?;
    let process = server.process().id();
    let idle = resident_mebibytes(process)?;
    let greedy = setup.reader(&server).fleet();
    let other = [fleet.merged(&server.with_token("bob"), PODS)?];
    let version = block_on(other[0].clone().run())?.version;
    let [usual] = Samples::interleaved(setup.size(5, 1), [&mut || time(&other)])?;

    // Half of the watches begin with their initial events.
    let watch = |index| format!("{PODS}?watch=true&labelSelector=busy&resourceVersion={}", [&version, ""][index % 2]);
    let paths = (0..watches).flat_map(|index| {
        [Some(watch(index)), (index % (watches / lists) == 0).then(|| PODS.to_owned())].into_iter().flatten()
    });
    let connections = (0..(lists + watches).div_ceil(REQUESTS_PER_CONNECTION)).map(|_| greedy.connect());
    let connections = connections.collect::<Result<Vec<_>>>()?;
    let requests = paths.enumerate().map(|(index, path)| (connections[index / REQUESTS_PER_CONNECTION].clone(), path));
    let requests = requests.collect();
    let rounds = setup.size(8, 1);
    let opening = std::thread::spawn(move || block_on(open_unread(requests, rounds)));

    let probe = server.anonymous().connect()?;
    let mut meanwhile = Vec::new();
    let mut probes = Vec::new();
    while !opening.is_finished() {
        meanwhile.push(time(&other)?);
        for _ in 0..10 {
            let began = Instant::now();
            ensure!(block_on(probe.get("/livez"))?.status() == 200, "/livez failed");
            probes.push(began.elapsed());
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    let unread = opening.join().expect("no panic")?;
    let what = format!("{} members, a budget of 256 MiB, {lists} lists and {watches} watches unread", fleet.members);
    report.at_most(&format!("{what}: peak memory"), peak_mebibytes(process)?, 384.0, "MiB");
    report.figure("Of those, admitted in 40 s of retries", unread.len().to_string());
    report.ratio("Another user's list meanwhile, against its usual time", [&Samples::new(meanwhile), &usual], None);
    let slowest_probe = probes.into_iter().max().unwrap_or_default();
    report.figure("The slowest /livez meanwhile", format!("{} ms", slowest_probe.as_millis()));

    drop((unread, connections));
    std::thread::sleep(Duration::from_secs(setup.size(60, 0) as u64));
    let what = format!("A minute after she left, against the idle {idle:.0} MiB");
    report.at_most(&what, resident_mebibytes(process)? / idle, 1.5, "×");
    Ok(slowest_probe)
}

/// Sends all requests at once, and in each later round those that were refused. Returns the bodies, unread.
async fn open_unread(mut requests: Vec<(Connection, String)>, rounds: usize) -> Result<Vec<Incoming>> {
    let mut unread = Vec::new();
    for _ in 0..rounds {
        let next_round = tokio::time::sleep(RETRY_INTERVAL);
        let responses = try_join_all(requests.iter().map(|(connection, path)| connection.get(path))).await?;
        let mut refused = Vec::new();
        for (request, response) in requests.into_iter().zip(responses) {
            if response.status() == 200 {
                unread.push(response.into_body());
            } else {
                ensure!(response.status() == 429 && response.headers().contains_key("retry-after"), "{response:?}");
                refused.push(request);
            }
        }
        requests = refused;
        next_round.await;
    }
    Ok(unread)
}
