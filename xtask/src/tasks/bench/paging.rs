//! Case E: pages from members that are far away.

use anyhow::{Context, Result};
use xtask::block_on;

use super::fetch::time;
use super::objects::PODS;
use super::report::{Report, Samples};
use super::stage::{Simulated, Stage, gzip};

const DELAY_MS: usize = 100;

pub fn run(stage: &Stage, report: &mut Report) -> Result<()> {
    let listed_bytes = || stage.simulator.get("/listed-bytes").json().as_f64().context("no count of bytes");
    for objects in [30, stage.size(1200, 300)] {
        let far = Simulated { members: stage.size(50, 5), objects, delay_ms: DELAY_MS };
        let server = stage.server(far)?;
        let paged = far.merged(&gzip(&stage.reader(&server)), PODS)?.paged(stage.size(500, 100));
        let before = listed_bytes()?;
        time(&far.direct(stage, PODS)?)?;
        let whole = listed_bytes()? - before;
        // The first pass has the simulator make its pages.
        block_on(paged.clone().run())?;
        let before = listed_bytes()?;
        let pages = Samples::new(block_on(paged.run())?.pages);
        let what = format!("{} members of {objects} pods", far.members);
        let round_trips = pages.at(1.0) * 1000.0 / DELAY_MS as f64;
        report.at_most('E', &format!("{what}: the slowest page"), round_trips, 3.0, "round trips");
        report.at_most(
            'E',
            &format!("{what}: bytes against one full fetch"),
            (listed_bytes()? - before) / whole,
            1.5,
            "×",
        );
    }
    Ok(())
}
