//! `cargo xtask bench`.

mod agent;
mod agent_fleet;
mod budget;
mod cache;
mod case;
mod costly_queries;
mod distant;
mod fetch;
mod fleet_watch;
mod large;
mod local;
mod many;
mod member_return;
mod objects;
mod page;
mod page_slow;
mod paging;
mod queries;
mod real;
mod report;
mod setup;
pub mod simulator;
mod through_hub;
mod usage;
mod varied;
mod watches;

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xtask::kubefan_binary;
use xtask::programs::{self, Version};

use self::cache::history::{self, Store};
use self::case::Case;
use self::report::Report;
use self::setup::Setup;
use super::{build_kubefan, cargo};

#[derive(clap::Args)]
pub struct Args {
    /// Check the answers at small sizes in a debug build, and compare no figure with its target
    #[arg(long)]
    short: bool,

    /// The cases to run, separated by commas [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    cases: Vec<Case>,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark reads /proc, and so needs Linux");
    let is_binary_given = env::var_os("KUBEFAN_BINARY").is_some();
    if cfg!(debug_assertions) && !args.short {
        // The client and the simulated members are in this program, and must be optimized too.
        cargo(if is_binary_given { "build --locked --release --bin xtask" } else { "build --locked --release" })?;
        let optimized = env::current_exe()?.ancestors().nth(2).context("no target folder")?.join("release/xtask");
        ensure!(Command::new(optimized).args(env::args_os().skip(1)).status()?.success(), "the benchmark failed");
        return Ok(());
    }
    if args.short && !is_binary_given {
        build_kubefan()?;
    }
    programs::kubernetes(Version::Current)?;
    eprintln!("Measuring {}", kubefan_binary().display());
    let wanted = |case: Case| args.cases.is_empty() || args.cases.contains(&case);
    let setup = Setup::new(args.short);
    let mut report = Report::new(!args.short);
    if [Case::List, Case::Get, Case::Query, Case::Watch, Case::Cache, Case::Distant].into_iter().any(wanted) {
        let members = real::Members::start(&setup)?;
        wanted(Case::List).then(|| real::lists(&setup, &members, report.case(Case::List))).transpose()?;
        wanted(Case::Get).then(|| real::gets(&setup, &members, report.case(Case::Get))).transpose()?;
        wanted(Case::Query).then(|| queries::run(&setup, &members, report.case(Case::Query))).transpose()?;
        wanted(Case::Watch).then(|| watches::run(&setup, &members, report.case(Case::Watch))).transpose()?;
        wanted(Case::Cache).then(|| cache::real::run(&setup, &members, report.case(Case::Cache))).transpose()?;
        members.unjoin(&setup);
        wanted(Case::Distant).then(|| distant::run(&setup, &members, report.case(Case::Distant))).transpose()?;
    }
    wanted(Case::LargeList).then(|| large::run(&setup, report.case(Case::LargeList))).transpose()?;
    wanted(Case::Paging).then(|| paging::run(&setup, report.case(Case::Paging))).transpose()?;
    let idle = wanted(Case::IdleFleet);
    let listed = wanted(Case::FleetList);
    (idle || listed).then(|| many::thousand(&setup, &mut report, idle, listed)).transpose()?;
    wanted(Case::FleetWatch).then(|| fleet_watch::run(&setup, report.case(Case::FleetWatch))).transpose()?;
    if wanted(Case::Budget) || wanted(Case::CostlyQueries) {
        let slowest_probe = budget::run(&setup, report.case(Case::Budget))?;
        if wanted(Case::CostlyQueries) {
            costly_queries::run(&setup, report.case(Case::CostlyQueries), slowest_probe)?;
        }
    }
    wanted(Case::ThroughHub).then(|| through_hub::run(&setup, report.case(Case::ThroughHub))).transpose()?;
    wanted(Case::CacheFleet).then(|| cache::fleet::run(&setup, report.case(Case::CacheFleet))).transpose()?;
    wanted(Case::CacheChurn).then(|| cache::churn::run(&setup, report.case(Case::CacheChurn))).transpose()?;
    wanted(Case::CacheUsers).then(|| cache::users::run(&setup, report.case(Case::CacheUsers))).transpose()?;
    for (case, store) in [(Case::HistorySqlite, Store::file as fn() -> Store), (Case::HistoryPostgres, Store::postgres)]
    {
        wanted(case).then(|| history::record(&setup, &store(), report.case(case))).transpose()?;
    }
    wanted(Case::HistoryRestart).then(|| history::restart(&setup, report.case(Case::HistoryRestart))).transpose()?;
    wanted(Case::MemberReturn).then(|| member_return::run(&setup, report.case(Case::MemberReturn))).transpose()?;
    wanted(Case::Local).then(|| local::run(&setup, report.case(Case::Local))).transpose()?;
    wanted(Case::Agent).then(|| agent::run(&setup, report.case(Case::Agent))).transpose()?;
    wanted(Case::AgentFleet).then(|| agent_fleet::run(&setup, report.case(Case::AgentFleet))).transpose()?;
    wanted(Case::Page).then(|| page::run(&setup, report.case(Case::Page))).transpose()?;
    wanted(Case::PageSlow).then(|| page_slow::run(&setup, report.case(Case::PageSlow))).transpose()?;
    report.finish();
    Ok(())
}
