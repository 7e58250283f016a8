//! Recording a fleet that keeps changing, reading its past, and restarting with it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use xtask::{Connection, Postgres, Server, scratch_folder};

use super::simulated::{VariedFleet, time_list};
use super::status::{metric, wait_until_current};
use crate::tasks::bench::real::{time_cached_document, time_document};
use crate::tasks::bench::report::{Report, Samples};
use crate::tasks::bench::setup::Setup;
use crate::tasks::bench::usage::{cpu_seconds, resident_mebibytes};
use crate::tasks::bench::varied::{ALL_PODS, Churn, Member};

const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(300);
const VERSIONS: &str = "kubefan_history_versions_total";

pub enum Store {
    File(PathBuf),
    Postgres { server: Postgres, url: String },
}

/// What one run records.
#[derive(Clone, Copy)]
struct Load {
    fleet: VariedFleet,
    rate: usize,
    seconds: usize,
}

/// The namespace whose number of pods is nearest to 100.
struct Namespace {
    name: String,
    pods: usize,
}

impl Store {
    pub fn file() -> Store {
        Store::File(scratch_folder("history").join("history.db"))
    }

    /// On the same disk as a file would be.
    pub fn postgres() -> Store {
        let server = Postgres::start_in(scratch_folder("postgres"));
        let url = server.create_database();
        Store::Postgres { server, url }
    }

    fn flags(&self) -> String {
        let location = match self {
            Store::File(path) => path.display().to_string(),
            Store::Postgres { url, .. } => url.clone(),
        };
        format!("--history pods --history-store '{location}'")
    }

    /// With its indexes. A write-ahead log has a fixed size, and does not count.
    fn bytes(&self) -> Result<f64> {
        Ok(match self {
            Store::File(path) => path.metadata()?.len() as f64,
            Store::Postgres { server, url } => {
                server.sql(url, "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables").parse()?
            }
        })
    }
}

impl Load {
    fn churn(self) -> Churn {
        Churn { changes: self.rate * self.seconds / self.fleet.members, seconds: self.seconds }
    }

    /// Returns when it began.
    fn start(self, setup: &Setup) -> Instant {
        let began = Instant::now();
        setup.simulator.get(&self.churn().path()).ok();
        began
    }
}

impl Namespace {
    fn of(fleet: VariedFleet) -> Result<Namespace> {
        let mut counts = BTreeMap::<_, usize>::new();
        for pod in (0..fleet.members).flat_map(|number| Member::new(number, fleet.pods).into_pods(0)) {
            *counts.entry(pod.namespace()).or_default() += 1;
        }
        let (name, pods) = counts.into_iter().min_by_key(|(_, pods)| pods.abs_diff(100)).context("no pods")?;
        Ok(Namespace { name: name.to_owned(), pods })
    }

    fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/pods", self.name)
    }
}

pub fn record(setup: &Setup, store: &Store, report: &mut Report) -> Result<()> {
    let fleet = VariedFleet { members: 3, pods: setup.size(3000, 60), churns: true };
    let load = Load { fleet, rate: setup.size(2000, 240), seconds: setup.size(500, 5) };
    let unrecorded = queries_with_no_history(setup, load)?;

    let (server, _) = fleet.cached_with(setup, &store.flags())?;
    let pods = fleet.members * fleet.pods;
    wait_for_versions(&server, pods)?;
    let connection = &setup.reader(&server).fleet().connect()?;
    let namespace = Namespace::of(fleet)?;
    let first_moment = Timestamp::now();
    let process = server.process().id();
    let cpu_before = cpu_seconds(process)?;

    let began = load.start(setup);
    let mut worst_lag = 0.0_f64;
    let mut run_until = |share: f64| {
        let end = Duration::from_secs(load.seconds as u64).mul_f64(share);
        while let Some(left) = end.checked_sub(began.elapsed()) {
            let recorded = (metric(&server, VERSIONS, &[])? - pods as f64) / load.rate as f64;
            worst_lag = worst_lag.max(began.elapsed().as_secs_f64() - recorded);
            sleep(left.min(Duration::from_secs(1)));
        }
        anyhow::Ok(())
    };

    run_until(0.08)?;
    let period = format!("{}?changesSince={first_moment}&changesUntil={}", namespace.path(), Timestamp::now());
    run_until(0.1)?;
    let among_few = time_changes(setup, connection, &period)?;
    let early_memory = resident_mebibytes(process)?;
    let recorded = time_queries(setup, connection, fleet)?;
    run_until(0.98)?;
    let among_many = time_changes(setup, connection, &period)?;
    run_until(1.0)?;
    let changes = load.churn().changes * fleet.members;
    wait_for_versions(&server, pods + changes)?;
    let cpu = (cpu_seconds(process)? - cpu_before) / began.elapsed().as_secs_f64();
    ensure!(metric(&server, "kubefan_history_gaps_total", &[])? == 0.0, "the record has a gap");

    let what = format!("{} changes a second for {} s, to {pods} pods: the largest lag", load.rate, load.seconds);
    report.at_most(&what, worst_lag, 5.0, "s");
    report.figure("kubefan's CPU", format!("{:.0} % of a core", cpu * 100.0));
    let what = format!("Memory at the end, against the {early_memory:.0} MiB after a tenth");
    report.at_most(&what, resident_mebibytes(process)? / early_memory, 1.1, "×");
    report.ratio("A cached query meanwhile, against one with no history", [&recorded, &unrecorded], Some(1.3));
    report.ratio(
        "`changes` of one namespace and period, among ten times as many",
        [&among_many, &among_few],
        Some(2.0),
    );

    time_list(connection, &format!("at={first_moment}"), 0, fleet.names(0, |_| true))?;
    let json_bytes = read_past(setup, connection, load, &namespace, report)?;
    let per_version = store.bytes()? / (pods + changes) as f64;
    let ratio = per_version / (json_bytes / pods) as f64;
    let what =
        format!("Disk for each change ({per_version:.0} bytes), against its {} bytes of JSON", json_bytes / pods);
    report.at_most(&what, ratio, 0.1, "×");
    let estimate = metric(&server, "kubefan_history_bytes", &[])?;
    report.figure("The disk, against kubefan's estimate", format!("{:.2} ×", store.bytes()? / estimate));
    setup.simulator.get(&Churn::NONE.path()).ok();
    Ok(())
}

/// Returns the bytes of the live list.
fn read_past(
    setup: &Setup,
    connection: &Connection,
    load: Load,
    namespace: &Namespace,
    report: &mut Report,
) -> Result<usize> {
    let Load { fleet, .. } = load;
    let changes = load.churn().changes;
    let names: Vec<String> = fleet.names(changes, |_| true).collect();
    let list = |selector: &str| time_list(connection, selector, 0, names.iter().cloned());
    let at = format!("at={}", Timestamp::now());
    let in_namespace = fleet.names(changes, |pod| pod.namespace() == namespace.name).count();
    let mut of_namespace = || {
        let (time, list) = time_document(connection, &format!("{}?{at}", namespace.path()))?;
        ensure!(list["items"].as_array().map(Vec::len) == Some(in_namespace), "the namespace lacks pods");
        Ok(time)
    };

    let [past, live, one] = Samples::interleaved(
        setup.size(9, 1),
        [&mut || Ok(list(&at)?.0), &mut || Ok(list("live=true")?.0), &mut of_namespace],
    )?;
    let what = format!(
        "{} pods at a past moment, among {} changes, against the live list",
        names.len(),
        changes * fleet.members
    );
    report.ratio(&what, [&past, &live], Some(1.0));
    report.ratio(
        &format!("One namespace of {} pods, against that live list", namespace.pods),
        [&one, &live],
        Some(0.05),
    );
    Ok(list("live=true")?.1)
}

/// Under the same changes.
fn queries_with_no_history(setup: &Setup, load: Load) -> Result<Samples> {
    setup.simulator.get(&Churn::NONE.path()).ok();
    let (server, _) = load.fleet.cached(setup)?;
    load.start(setup);
    let samples = time_queries(setup, &setup.reader(&server).fleet().connect()?, load.fleet);
    drop(server);
    setup.simulator.get(&Churn::NONE.path()).ok();
    samples
}

/// At moments that have nothing to do with the recorder's rounds.
fn time_queries(setup: &Setup, connection: &Connection, fleet: VariedFleet) -> Result<Samples> {
    let path = format!("{ALL_PODS}?fieldSelector=health%3DDegraded,sortBy%3D-restarts,top%3D10");
    let query = |_| {
        sleep(Duration::from_millis(37));
        Ok(time_cached_document(connection, &path, fleet.members)?.0)
    };
    Ok(Samples::new((0..setup.size(300, 3)).map(query).collect::<Result<Vec<_>>>()?))
}

fn time_changes(setup: &Setup, connection: &Connection, path: &str) -> Result<Samples> {
    let read = |_| {
        let (time, list) = time_document(connection, path)?;
        ensure!(list["changes"].as_array().is_some_and(|changes| !changes.is_empty()), "the period has no changes");
        Ok(time)
    };
    Ok(Samples::new((0..setup.size(30, 1)).map(read).collect::<Result<Vec<_>>>()?))
}

fn wait_for_versions(server: &Server, count: usize) -> Result<()> {
    let began = Instant::now();
    while let stored = metric(server, VERSIONS, &[])?
        && stored != count as f64
    {
        ensure!(began.elapsed() < CATCH_UP_TIMEOUT, "{stored} versions are stored, not {count}");
        sleep(Duration::from_millis(50));
    }
    // The last span begins after its versions.
    sleep(Duration::from_millis(500));
    Ok(())
}

pub fn restart(setup: &Setup, report: &mut Report) -> Result<()> {
    let fleet = VariedFleet { members: setup.size(100, 3), pods: setup.size(2000, 60), churns: false };
    let pods = fleet.members * fleet.pods;
    let (_, cold) = fleet.cached(setup)?;
    let (first, _) = fleet.cached_with(setup, &Store::file().flags())?;
    wait_for_versions(&first, pods)?;
    first.process().kill();

    let began = Instant::now();
    let server = first.start_replica(&setup.hub);
    wait_until_current(&server, fleet.members, fleet.pods)?;
    let what = format!("{pods} pods: from a restart to all cached, against a load with no history");
    report.ratio(&what, [&Samples::new([began.elapsed()]), &Samples::new([cold])], Some(0.33));

    while metric(&server, "kubefan_history_gaps_total", &[])? < fleet.members as f64 {
        ensure!(began.elapsed() < CATCH_UP_TIMEOUT, "not every member is being recorded again");
        sleep(Duration::from_millis(50));
    }
    report.figure("From the restart to all recorded again", format!("{:.1} s", began.elapsed().as_secs_f64()));
    ensure!(metric(&server, VERSIONS, &[])? == 0.0, "objects that had not changed were stored again");
    Ok(())
}
