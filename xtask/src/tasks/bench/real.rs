//! Cases A and B: lists and gets from real control planes.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use xtask::{Client, Cluster, Connection, Plan, Server, block_on, scratch_file};

use super::fetch::{Listing, read, time};
use super::gauge::{cpu_seconds, peak_mebibytes};
use super::objects::{self, PODS};
use super::report::{Report, Samples};
use super::stage::{Stage, create_all, direct, gzip};

const KUBECTL_PAGE: usize = 500;

pub struct Members {
    pub clusters: [Cluster; 3],
    /// With the token that kubefan has. A client certificate would make a direct request dearer than kubefan's.
    pub readers: Vec<Client>,
    pods: usize,
}

impl Members {
    pub fn start(stage: &Stage) -> Result<Members> {
        let pods = stage.size(3000, 200);
        eprintln!("Starting three members with {pods} pods each");
        let clusters = Cluster::start_all(["east", "north", "west"].map(|name| Plan::new(name).untuned()));
        let server = stage.hub.serve("");
        for cluster in &clusters {
            create_all(cluster, PODS, (0..pods).map(objects::pod))?;
            server.join(cluster, "");
        }
        let readers = clusters
            .iter()
            .map(|cluster| Ok(cluster.with_token(&joined_token(stage, cluster.name())?)))
            .collect::<Result<_>>()?;
        Ok(Members { clusters, readers, pods })
    }

    pub fn leave(self, stage: &Stage) {
        self.clusters.iter().for_each(|cluster| _ = stage.hub.kubefan(&format!("unjoin {}", cluster.name())).ok());
    }

    pub fn server(&self, stage: &Stage) -> Server {
        let server = stage.hub.serve("");
        self.clusters.iter().for_each(|cluster| _ = server.wait_until_ready(cluster.name()));
        server
    }

    pub fn merged(&self, reader: &Client) -> Result<Listing> {
        let expected = self.clusters.iter().map(|cluster| (format!("@{}", cluster.name()), self.pods)).collect();
        Ok(Listing { connection: reader.fleet().connect()?, path: PODS.to_owned(), limit: None, expected })
    }

    pub fn direct(&self, asking: impl Fn(&Client) -> Client) -> Result<Vec<Listing>> {
        self.readers.iter().map(|reader| direct(&asking(reader), PODS, self.pods)).collect()
    }

    fn cpu_seconds(&self) -> Result<f64> {
        self.clusters.iter().map(|cluster| cpu_seconds(cluster.apiserver().id())).sum()
    }
}

fn joined_token(stage: &Stage, member: &str) -> Result<String> {
    let record = stage.hub.get(&format!("/api/v1/namespaces/kubefan-system/secrets/kubefan-member-{member}")).ok();
    let kubeconfig = STANDARD.decode(record["data"]["kubeconfig"].as_str().unwrap_or_default())?;
    let viewer = stage.hub.kubectl_command("config view --raw -o jsonpath={.users[0].user.token}");
    Ok(viewer.env("KUBECONFIG", scratch_file("kubeconfig", kubeconfig)).run().ok())
}

pub fn lists(stage: &Stage, members: &Members, report: &mut Report) -> Result<()> {
    let server = members.server(stage);
    let (reader, rounds) = (stage.reader(&server), stage.size(11, 1));
    let as_table = |client: &Client| gzip(&client.tables());
    let page = |listing: Listing| listing.paged(KUBECTL_PAGE);
    let in_pages: Vec<Listing> = members.direct(gzip)?.into_iter().map(page).collect();
    let megabytes = block_on(members.merged(&reader)?.run())?.bytes / 1_000_000;
    let forms = [
        (format!("JSON ({megabytes} MB)"), members.merged(&gzip(&reader))?, members.direct(gzip)?),
        ("JSON, no gzip to the client".to_owned(), members.merged(&reader)?, members.direct(Client::clone)?),
        ("Table".to_owned(), members.merged(&as_table(&reader))?, members.direct(as_table)?),
        ("Pages of 500".to_owned(), page(members.merged(&gzip(&reader))?), in_pages.clone()),
    ];
    for (form, merged, direct) in &forms {
        let (mut ours, mut theirs) = (0.0, 0.0);
        let mut through_kubefan = || {
            let before = (cpu_seconds(server.process().id())?, members.cpu_seconds()?);
            let elapsed = time(std::slice::from_ref(merged))?;
            ours += cpu_seconds(server.process().id())? - before.0;
            theirs += members.cpu_seconds()? - before.1;
            Ok(elapsed)
        };
        let [merged, direct] = Samples::interleaved(rounds, [&mut through_kubefan, &mut || time(direct)])?;
        report.ratio('A', &format!("{form}: time"), [&merged, &direct], Some(1.25));
        report.at_most('A', &format!("{form}: CPU against the members'"), ours / theirs, 0.15, "×");
    }
    let one_by_one = &mut || in_pages.chunks(1).map(time).sum();
    let [merged, direct] = Samples::interleaved(rounds, [&mut || time(std::slice::from_ref(&forms[3].1)), one_by_one])?;
    report.ratio('A', "Pages of 500: against one member after another", [&merged, &direct], None);
    let by_hub = [members.merged(&gzip(&stage.reader(&stage.hub)))?];
    let [merged, direct] = Samples::interleaved(rounds, [&mut || time(&by_hub), &mut || time(&forms[0].2)])?;
    report.ratio('A', "JSON through the hub: time", [&merged, &direct], None);
    report.at_most('A', "Peak memory", peak_mebibytes(server.process().id())?, 48.0, "MiB");
    Ok(())
}

pub fn gets(stage: &Stage, members: &Members, report: &mut Report) -> Result<()> {
    let server = members.server(stage);
    let (reader, plain) = (stage.reader(&server), objects::name(1));
    let qualified = format!("{plain}@east");
    let (fleet, proxy, east) =
        (reader.fleet().connect()?, reader.member("east").connect()?, members.readers[0].connect()?);
    let [fleet, proxy, east] = Samples::interleaved(
        stage.size(2000, 5),
        [&mut || get(&fleet, &qualified), &mut || get(&proxy, &plain), &mut || get(&east, &plain)],
    )?;
    report.ratio('B', "GET on the fleet view", [&fleet, &east], Some(1.6));
    report.ratio('B', "GET on the per-cluster URL", [&proxy, &east], Some(1.6));
    Ok(())
}

fn get(connection: &Connection, name: &str) -> Result<Duration> {
    let (elapsed, pod) = time_document(connection, &format!("{PODS}/{name}"))?;
    ensure!(pod["metadata"]["name"] == name, "asked for {name} and got {}", pod["metadata"]["name"]);
    Ok(elapsed)
}

pub fn time_document(connection: &Connection, path: &str) -> Result<(Duration, Value)> {
    let (connection, path) = (connection.clone(), path.to_owned());
    // On the runtime's own threads, or waking this one would pad both sides of the ratio.
    let timed = async move {
        let (began, mut body) = (Instant::now(), Vec::new());
        read(connection.get(&path).await?, &mut body).await?;
        Ok((began.elapsed(), serde_json::from_slice(&body)?))
    };
    block_on(async { tokio::spawn(timed).await? })
}
