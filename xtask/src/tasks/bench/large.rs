//! Long lists, large objects and a reader that stalls.

use std::time::Duration;

use anyhow::Result;
use xtask::block_on;

use super::fetch::time;
use super::objects::{CONFIG_MAPS, PODS};
use super::report::{Report, Samples};
use super::setup::{Setup, Simulated, gzip};
use super::usage::peak_mebibytes;

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let usual = Simulated { members: 3, objects: setup.size(3000, 100), delay_ms: 0 };
    let tenfold = Simulated { objects: usual.objects * 10, ..usual };
    let small = setup.server(usual)?;
    let large = setup.server(tenfold)?;
    let short = [usual.merged(&gzip(&setup.reader(&small)), PODS)?];
    let long = [tenfold.merged(&gzip(&setup.reader(&large)), PODS)?];
    let [long_times, short_times] =
        Samples::interleaved(setup.size(5, 1), [&mut || time(&long), &mut || time(&short)])?;
    let [few, many] = [usual, tenfold].map(|fleet| fleet.members * fleet.objects);
    report.ratio(&format!("A list of {many} pods: time against {few} pods"), [&long_times, &short_times], None);
    report.at_most(&format!("A list of {many} pods: peak memory"), peak_mebibytes(large.process().id())?, 64.0, "MiB");

    let heavy = Simulated { members: 4, objects: setup.size(50, 2), delay_ms: 0 };
    let server = setup.server(heavy)?;
    let reader = gzip(&setup.reader(&server));
    // The simulator makes its pages at the first request, which takes longer than kubefan's timeout.
    time(&heavy.direct(setup, CONFIG_MAPS)?)?;
    time(&(0..5).map(|_| heavy.merged(&reader, CONFIG_MAPS)).collect::<Result<Vec<_>>>()?)?;
    let what = format!("Five lists at once of {} objects of 1 MB: peak memory", heavy.members * heavy.objects);
    report.at_most(&what, peak_mebibytes(server.process().id())?, 64.0, "MiB");

    let server = setup.server(tenfold)?;
    let pause = setup.size(70, 1);
    block_on(tenfold.merged(&setup.reader(&server), PODS)?.run_with_pause(Duration::from_secs(pause as u64)))?;
    let what = format!("A reader that stalls for {pause} s and then gets the whole list: peak memory");
    report.at_most(&what, peak_mebibytes(server.process().id())?, 64.0, "MiB");
    Ok(())
}
