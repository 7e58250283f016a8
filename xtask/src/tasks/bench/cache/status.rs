//! What a server says about its cache.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use xtask::Client;

use crate::tasks::bench::setup::CLUSTERS;

const LOAD_TIMEOUT: Duration = Duration::from_secs(600);

/// Waits until every member's pods are cached, and checks their number.
pub fn wait_until_current(server: &Client, members: usize, pods_of_each: usize) -> Result<()> {
    let began = Instant::now();
    loop {
        let clusters = server.get(CLUSTERS).ok();
        let mut current = 0;
        for cluster in clusters["items"].as_array().context("no list of clusters")? {
            let name = &cluster["metadata"]["name"];
            let types = cluster["status"]["cache"].as_array();
            let Some(cache) = types.into_iter().flatten().find(|cache| cache["type"] == "pods") else { continue };
            match cache["state"].as_str() {
                // A probe may time out while all members connect at once.
                Some("Loading" | "Failed" | "LastKnown") => {}
                Some("Current") => {
                    ensure!(cache["objects"] == pods_of_each, "{name} has {} pods in the cache", cache["objects"]);
                    current += 1;
                }
                _ => bail!("the cache of {name} is {}: {}", cache["state"], cache["message"]),
            }
        }
        if current == members {
            return Ok(());
        }
        ensure!(began.elapsed() < LOAD_TIMEOUT, "{current} of {members} members are cached after {LOAD_TIMEOUT:?}");
        // Listing a large fleet takes CPU from the load that is being timed.
        std::thread::sleep(Duration::from_millis(20 + members as u64));
    }
}

/// The cache's size, by its own count.
pub fn cache_mebibytes(server: &Client) -> Result<f64> {
    Ok(metric(server, "kubefan_cache_bytes", &[])? / f64::from(1 << 20))
}

/// The sum of the series in `/metrics` that have this name and these labels. An error if none has the name.
pub fn metric(server: &Client, name: &str, labels: &[&str]) -> Result<f64> {
    let reply = server.get("/metrics");
    ensure!(reply.status == 200, "{reply:?}");
    let text = reply.text();
    let series: Vec<&str> =
        text.lines().filter_map(|line| line.strip_prefix(name)).filter(|rest| rest.starts_with(['{', ' '])).collect();
    ensure!(!series.is_empty(), "/metrics has no {name}");
    let wanted = series.into_iter().filter(|series| labels.iter().all(|label| series.contains(label)));
    wanted.map(|series| Ok(series.rsplit(' ').next().unwrap_or_default().parse::<f64>()?)).sum()
}
