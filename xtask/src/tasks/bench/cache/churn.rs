//! A cache whose members keep changing.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::simulated::{VariedFleet, time_list};
use super::status::{cache_mebibytes, metric};
use crate::tasks::bench::report::Report;
use crate::tasks::bench::setup::Setup;
use crate::tasks::bench::usage::{cpu_seconds, resident_mebibytes};
use crate::tasks::bench::varied::Churn;

const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(120);

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let fleet = VariedFleet { members: setup.size(100, 3), pods: setup.size(1000, 60), churns: true };
    let rate = setup.size(5000, 450);
    let seconds = setup.size(120, 2);
    let settled = setup.size(30, 1);
    let churn = Churn { changes: rate * seconds / fleet.members, seconds };
    let (server, _) = fleet.cached(setup)?;
    let process = server.process().id();
    let events = || metric(&server, "kubefan_cache_events_total", &[]);
    let memory = || anyhow::Ok([resident_mebibytes(process)?, cache_mebibytes(&server)?]);
    let events_before = events()?;
    let cpu_before = cpu_seconds(process)?;

    // Taken before the members begin, so that the lag can only be overstated.
    let began = Instant::now();
    setup.simulator.get(&churn.path()).ok();
    let mut worst_lag = 0.0_f64;
    let mut early = [f64::NAN; 2];
    for second in 1..=seconds {
        sleep(Duration::from_secs(second as u64).saturating_sub(began.elapsed()));
        let made_until = began.elapsed().as_secs_f64().min(seconds as f64);
        worst_lag = worst_lag.max(made_until - (events()? - events_before) / rate as f64);
        if second == settled {
            early = memory()?;
        }
    }
    let end = began + Duration::from_secs(seconds as u64);
    let total = (churn.changes * fleet.members) as f64;
    while let taken = events()? - events_before
        && taken < total
    {
        ensure!(end.elapsed() < CATCH_UP_TIMEOUT, "the cache has taken {taken} of {total} events");
        sleep(Duration::from_millis(10));
    }
    let lag = end.elapsed().as_secs_f64();
    let late = memory()?;
    let cpu = (cpu_seconds(process)? - cpu_before) / began.elapsed().as_secs_f64();

    // A lost addition or deletion shows in the names, and a lost start in the health.
    let connection = setup.reader(&server).fleet().connect()?;
    time_list(&connection, "", fleet.members, fleet.names(churn.changes, |_| true))?;
    time_list(&connection, "health=Healthy", fleet.members, fleet.names(churn.changes, |pod| pod.state.is_healthy()))?;

    let what = format!("{rate} changes a second for {seconds} s, to {} pods", fleet.members * fleet.pods);
    report.at_most(&format!("{what} on {} members: lag at the end", fleet.members), lag, 1.0, "s");
    report.figure("The largest lag meanwhile", format!("{worst_lag:.2} s"));
    report.figure("CPU", format!("{:.0} % of a core", cpu * 100.0));
    let [resident_early, size_early] = early;
    let [resident_late, size_late] = late;
    let what = format!("Memory at the end, against the {resident_early:.0} MiB after {settled} s");
    report.at_most(&what, resident_late / resident_early, 1.1, "×");
    let figure = format!("{size_early:.1} MiB after {settled} s, {size_late:.1} MiB at the end");
    report.figure("The cache's own count of its size", figure);
    Ok(())
}
