//! `cargo xtask bench`.

mod fetch;
mod gauge;
mod large;
mod many;
mod objects;
mod paging;
mod real;
mod report;
pub mod simulator;
mod stage;
mod watches;

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xtask::programs::{self, Version};

use self::report::Report;
use self::stage::Stage;
use super::cargo;

#[derive(clap::Args)]
pub struct Args {
    /// Check the answers at small sizes in a debug build, and judge no figure
    #[arg(long)]
    short: bool,

    /// The cases to run
    #[arg(long, value_name = "LETTERS", default_value = "ABCDEFGH")]
    cases: String,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark reads /proc, and so needs Linux");
    if cfg!(debug_assertions) && !args.short {
        // The load and the simulated members must be fast too.
        cargo("build --locked --release")?;
        let optimized = env::current_exe()?.ancestors().nth(2).context("no target folder")?.join("release/xtask");
        ensure!(Command::new(optimized).args(env::args_os().skip(1)).status()?.success(), "the benchmark failed");
        return Ok(());
    }
    if args.short {
        cargo("build --locked --bin kubefan")?;
    }
    programs::kubernetes(Version::Current)?;
    let wanted = |letters: &str| letters.chars().any(|letter| args.cases.to_uppercase().contains(letter));
    let (stage, mut report) = (Stage::new(args.short), Report::new(!args.short));
    if wanted("ABC") {
        let members = real::Members::start(&stage)?;
        wanted("A").then(|| real::lists(&stage, &members, &mut report)).transpose()?;
        wanted("B").then(|| real::gets(&stage, &members, &mut report)).transpose()?;
        wanted("C").then(|| watches::run(&stage, &members, &mut report)).transpose()?;
        members.leave(&stage);
    }
    wanted("D").then(|| large::run(&stage, &mut report)).transpose()?;
    wanted("E").then(|| paging::run(&stage, &mut report)).transpose()?;
    wanted("FG").then(|| many::thousand(&stage, &mut report, wanted("F"), wanted("G"))).transpose()?;
    wanted("H").then(|| many::through_the_hub(&stage, &mut report)).transpose()?;
    report.finish();
    Ok(())
}
