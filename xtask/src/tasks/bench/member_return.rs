//! A member that returns under many open watches.

use anyhow::Result;
use xtask::MemberReturn;

use super::report::Report;
use super::setup::Setup;

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let watches = setup.size(500, 20);
    for is_cached in [false, true] {
        let server = setup.hub.sandbox(if is_cached { "--cache pods" } else { "" });
        let counted = MemberReturn::measure(&server, &setup.reader(&server).fleet(), watches, is_cached)?;

        let case = format!("{watches} watches, {}", if is_cached { "cached" } else { "live" });
        report.at_most(&format!("{case}: in its first second"), counted.in_first_second as f64, 50.0, "requests");
        if is_cached {
            report.at_most(&format!("{case}: lists of pods"), counted.pod_lists as f64, 1.0, "requests");
            report.at_most(&format!("{case}: watches of pods"), counted.pod_watches as f64, 1.0, "requests");
        }
        report.figure(&format!("{case}: until all go on"), format!("{:.1} s", counted.duration.as_secs_f64()));
    }
    Ok(())
}
