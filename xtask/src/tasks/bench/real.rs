//! Lists and gets from real control planes.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use xtask::{Client, Cluster, ClusterConfig, Connection, Server, block_on, scratch_file};

use super::fetch::{ListRequest, check_cached_members, read, time};
use super::objects::{self, PODS};
use super::report::{Report, Samples};
use super::setup::{Setup, create_all, direct, gzip};
use super::usage::{cpu_seconds, peak_mebibytes};

pub const KUBECTL_PAGE: usize = 500;

pub struct Members {
    pub clusters: [Cluster; 3],
    /// These use kubefan's token. With a client certificate, a direct request would cost the member more.
    pub readers: Vec<Client>,
    pub pods: usize,
}

impl Members {
    pub fn start(setup: &Setup) -> Result<Members> {
        let pods = setup.size(3000, 200);
        eprintln!("Starting three members with {pods} pods each");
        let clusters = Cluster::start_all(["east", "north", "west"].map(|name| ClusterConfig::new(name).untuned()));
        let server = setup.hub.serve("");
        for cluster in &clusters {
            create_pods(cluster, pods)?;
            server.join(cluster, "");
        }
        let readers = clusters
            .iter()
            .map(|cluster| Ok(cluster.with_token(&joined_token(setup, cluster.name())?)))
            .collect::<Result<_>>()?;
        Ok(Members { clusters, readers, pods })
    }

    pub fn unjoin(&self, setup: &Setup) {
        self.clusters.iter().for_each(|cluster| _ = setup.hub.kubefan(&format!("unjoin {}", cluster.name())).ok());
    }

    pub fn server(&self, setup: &Setup) -> Server {
        let server = setup.hub.serve("");
        self.clusters.iter().for_each(|cluster| _ = server.wait_until_ready(cluster.name()));
        server
    }

    /// Each pod's cluster and index, in the order of a list.
    pub fn all_pods(&self) -> impl Iterator<Item = (&str, usize)> {
        self.clusters.iter().flat_map(|cluster| (0..self.pods).map(move |index| (cluster.name(), index)))
    }

    pub fn merged(&self, reader: &Client) -> Result<ListRequest> {
        let expected = self.clusters.iter().map(|cluster| (format!("@{}", cluster.name()), self.pods)).collect();
        Ok(ListRequest {
            connection: reader.fleet().connect()?,
            path: PODS.to_owned(),
            limit: None,
            expected,
            cached_members: 0,
        })
    }

    pub fn direct(&self, asking: impl Fn(&Client) -> Client) -> Result<Vec<ListRequest>> {
        self.readers.iter().map(|reader| direct(&asking(reader), PODS, self.pods)).collect()
    }

    /// The fastest direct list. The member answers from its watch cache, in one piece, and may be out of date.
    pub fn cached(&self, asking: impl Fn(&Client) -> Client) -> Result<Vec<ListRequest>> {
        let path = format!("{PODS}?resourceVersion=0");
        self.readers.iter().map(|reader| direct(&asking(reader), &path, self.pods)).collect()
    }

    fn cpu_seconds(&self) -> Result<f64> {
        self.clusters.iter().map(|cluster| cpu_seconds(cluster.apiserver().id())).sum()
    }
}

pub fn create_pods(cluster: &Client, count: usize) -> Result<()> {
    create_all(cluster, PODS, (0..count).map(objects::pod))?;
    for index in (0..count).filter(|index| objects::restarts(*index) > 0) {
        cluster.patch(&format!("{PODS}/{}/status", objects::name(index)), &objects::crashing_status(index));
    }
    Ok(())
}

fn joined_token(setup: &Setup, member: &str) -> Result<String> {
    let record = setup.hub.get(&format!("/api/v1/namespaces/kubefan-system/secrets/kubefan-member-{member}")).ok();
    let kubeconfig = STANDARD.decode(record["data"]["kubeconfig"].as_str().unwrap_or_default())?;
    let viewer = setup.hub.kubectl_command("config view --raw -o jsonpath={.users[0].user.token}");
    Ok(viewer.env("KUBECONFIG", scratch_file("kubeconfig", kubeconfig)).run().ok())
}

/// Adds the headers that ask for one form.
type Asking = fn(&Client) -> Client;

pub fn lists(setup: &Setup, members: &Members, report: &mut Report) -> Result<()> {
    let server = members.server(setup);
    let reader = setup.reader(&server);
    let rounds = setup.size(11, 1);
    let as_table = |client: &Client| gzip(&client.tables());
    let megabytes = block_on(members.merged(&reader)?.run())?.bytes / 1_000_000;
    let forms: [(String, Asking, Option<usize>); 4] = [
        (format!("JSON ({megabytes} MB)"), gzip, None),
        ("JSON without gzip".to_owned(), Client::clone, None),
        ("Table".to_owned(), as_table, None),
        ("Pages of 500".to_owned(), gzip, Some(KUBECTL_PAGE)),
    ];
    // Each row opens its own connections, since kube-apiserver closes one that is idle for 90 s.
    for (form, asking, limit) in forms {
        let merged = &ListRequest { limit, ..members.merged(&asking(&reader))? };
        let consistent = &Vec::from_iter(members.direct(asking)?.into_iter().map(|it| ListRequest { limit, ..it }));
        let cached = &members.cached(asking)?;
        let mut ours = 0.0;
        let mut theirs = 0.0;
        let mut through_kubefan = || {
            let before = (cpu_seconds(server.process().id())?, members.cpu_seconds()?);
            let elapsed = time(std::slice::from_ref(merged))?;
            ours += cpu_seconds(server.process().id())? - before.0;
            theirs += members.cpu_seconds()? - before.1;
            Ok(elapsed)
        };
        let [merged, consistent, cached] =
            Samples::interleaved(rounds, [&mut through_kubefan, &mut || time(consistent), &mut || time(cached)])?;
        report.ratio(&format!("{form}: time against `resourceVersion=0`"), [&merged, &cached], None);
        report.ratio(&format!("{form}: time against consistent lists"), [&merged, &consistent], Some(1.15));
        report.at_most(&format!("{form}: CPU against the members'"), ours / theirs, 0.13, "×");
    }

    let pages = members.merged(&gzip(&reader))?.paged(KUBECTL_PAGE);
    let in_pages = Vec::from_iter(members.direct(gzip)?.into_iter().map(|request| request.paged(KUBECTL_PAGE)));
    let one_by_one = &mut || in_pages.chunks(1).map(time).sum();
    let [merged, direct] = Samples::interleaved(rounds, [&mut || time(std::slice::from_ref(&pages)), one_by_one])?;
    report.ratio("Pages of 500: time against one member after another", [&merged, &direct], None);

    let consistent = members.direct(gzip)?;
    let cached = members.cached(gzip)?;
    let by_hub = [members.merged(&gzip(&setup.reader(&setup.hub)))?];
    let [merged, consistent, cached] =
        Samples::interleaved(rounds, [&mut || time(&by_hub), &mut || time(&consistent), &mut || time(&cached)])?;
    report.ratio("JSON through the hub: time against `resourceVersion=0`", [&merged, &cached], None);
    report.ratio("JSON through the hub: time against consistent lists", [&merged, &consistent], None);
    report.at_most("Peak memory", peak_mebibytes(server.process().id())?, 48.0, "MiB");
    Ok(())
}

pub fn gets(setup: &Setup, members: &Members, report: &mut Report) -> Result<()> {
    let server = members.server(setup);
    let reader = setup.reader(&server);
    let plain = objects::name(1);
    let qualified = format!("{plain}@east");
    let fleet = reader.fleet().connect()?;
    let proxy = reader.member("east").connect()?;
    let east = members.readers[0].connect()?;
    let [fleet, proxy, east] = Samples::interleaved(
        setup.size(2000, 5),
        [&mut || get(&fleet, &qualified), &mut || get(&proxy, &plain), &mut || get(&east, &plain)],
    )?;
    report.ratio("GET on the fleet view", [&fleet, &east], Some(1.6));
    report.ratio("GET on the per-cluster URL", [&proxy, &east], Some(1.6));
    Ok(())
}

fn get(connection: &Connection, name: &str) -> Result<Duration> {
    let (elapsed, pod) = time_document(connection, &format!("{PODS}/{name}"))?;
    ensure!(pod["metadata"]["name"] == name, "asked for {name} and got {}", pod["metadata"]["name"]);
    Ok(elapsed)
}

pub fn time_document(connection: &Connection, path: &str) -> Result<(Duration, Value)> {
    time_cached_document(connection, path, 0)
}

/// kubefan must answer this many members from its cache.
pub fn time_cached_document(connection: &Connection, path: &str, cached_members: usize) -> Result<(Duration, Value)> {
    let connection = connection.clone();
    let path = path.to_owned();
    // Timed on the runtime's threads. Waking this thread would add the same delay to both sides of the ratio.
    let timed = async move {
        let began = Instant::now();
        let mut body = Vec::new();
        let response = connection.get(&path).await?;
        let cached = check_cached_members(response.headers(), cached_members..=cached_members);
        read(response, &mut body).await?;
        cached?;
        Ok((began.elapsed(), serde_json::from_slice(&body)?))
    };
    block_on(async { tokio::spawn(timed).await? })
}
