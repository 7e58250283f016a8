//! Pages from members with a high latency.

use anyhow::{Context, Result};
use xtask::block_on;

use super::fetch::time;
use super::objects::PODS;
use super::report::{Report, Samples};
use super::setup::{Setup, Simulated, gzip};

const DELAY_MS: usize = 100;

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let listed_bytes = || setup.simulator.get("/listed-bytes").json().as_f64().context("no count of bytes");
    for objects in [30, setup.size(1200, 300)] {
        let far = Simulated { members: setup.size(50, 5), objects, delay_ms: DELAY_MS };
        let server = setup.server(far)?;
        let paged = far.merged(&gzip(&setup.reader(&server)), PODS)?.paged(setup.size(500, 100));
        let before = listed_bytes()?;
        time(&far.direct(setup, PODS)?)?;
        let whole = listed_bytes()? - before;
        // The first pass lets the simulator build its pages.
        block_on(paged.clone().run())?;
        let before = listed_bytes()?;
        let pages = Samples::new(block_on(paged.run())?.pages);
        let what = format!("{} members of {objects} pods", far.members);
        let round_trips = pages.at(1.0) * 1000.0 / DELAY_MS as f64;
        report.at_most(&format!("{what}: the slowest page"), round_trips, 3.0, "round trips");
        report.at_most(&format!("{what}: bytes against one full fetch"), (listed_bytes()? - before) / whole, 1.5, "×");
    }
    Ok(())
}
