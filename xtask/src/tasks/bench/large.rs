//! Case D: long lists, large objects and a reader that stalls.

use std::time::Duration;

use anyhow::Result;
use xtask::block_on;

use super::fetch::time;
use super::gauge::peak_mebibytes;
use super::objects::{CONFIG_MAPS, PODS};
use super::report::{Report, Samples};
use super::stage::{Simulated, Stage, gzip};

pub fn run(stage: &Stage, report: &mut Report) -> Result<()> {
    let usual = Simulated { members: 3, objects: stage.size(3000, 100), delay_ms: 0 };
    let tenfold = Simulated { objects: usual.objects * 10, ..usual };
    let (small, large) = (stage.server(usual)?, stage.server(tenfold)?);
    let short = [usual.merged(&gzip(&stage.reader(&small)), PODS)?];
    let long = [tenfold.merged(&gzip(&stage.reader(&large)), PODS)?];
    let [long_times, short_times] =
        Samples::interleaved(stage.size(5, 1), [&mut || time(&long), &mut || time(&short)])?;
    report.ratio('D', "Ten times A's list: time against A's size", [&long_times, &short_times], None);
    report.at_most('D', "Ten times A's list: peak memory", peak_mebibytes(large.process().id())?, 64.0, "MiB");

    let heavy = Simulated { members: 4, objects: stage.size(50, 2), delay_ms: 0 };
    let server = stage.server(heavy)?;
    let reader = gzip(&stage.reader(&server));
    // The simulator makes its pages at the first request, for longer than kubefan would wait.
    time(&heavy.direct(stage, CONFIG_MAPS)?)?;
    time(&(0..5).map(|_| heavy.merged(&reader, CONFIG_MAPS)).collect::<Result<Vec<_>>>()?)?;
    let what = format!("Five lists at once of {} objects of 1 MB: peak memory", heavy.members * heavy.objects);
    report.at_most('D', &what, peak_mebibytes(server.process().id())?, 64.0, "MiB");

    let (server, pause) = (stage.server(tenfold)?, stage.size(70, 1));
    block_on(tenfold.merged(&stage.reader(&server), PODS)?.run_with_pause(Duration::from_secs(pause as u64)))?;
    let what = format!("A reader that stalls for {pause} s and then gets the whole list: peak memory");
    report.at_most('D', &what, peak_mebibytes(server.process().id())?, 64.0, "MiB");
    Ok(())
}
