//! `cargo xtask`: the project's own commands.

mod tasks;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Try, test and release kubefan, with no Docker")]
enum Task {
    /// Start a hub and three members with a sample application, and read them through kubefan
    Demo {
        /// Exit after the tour, as when the output is not a terminal
        #[arg(long)]
        once: bool,
    },
    /// Check the format, and run clippy
    Lint,
    /// Write the generated files: the plain manifests, the page's types and the reference of flags
    Generate,
    /// Run the unit, property and end-to-end tests
    Test,
    /// Run the end-to-end tests that are slow, or need third-party clients
    TestExtra,
    /// Type-check the dashboard, and test it in headless Chromium
    Browser,
    /// Build the release, run its image as pods and its archives as a user, and lint the workflows
    TestRelease,
    /// Build the container image, with no Docker; prints its digest
    Image(tasks::release::image::Args),
    /// Build this platform's archives and image, the chart, the krew manifest and their checksums
    Dist(tasks::release::dist::Args),
    /// Push the images and the chart that `dist` made
    Publish(tasks::release::publish::Args),
    /// Measure speed and memory beside direct requests, in a release build
    Bench(tasks::bench::Args),
    /// The benchmark's simulated members
    #[command(hide = true)]
    Simulate { recording: PathBuf },
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Demo { once } => tasks::demo::run(once),
        Task::Lint => tasks::test::lint(),
        Task::Generate => tasks::generate::run(),
        Task::Test => tasks::test::main_suite(),
        Task::TestExtra => tasks::test::extra_suite(),
        Task::Browser => tasks::browser::run(),
        Task::TestRelease => tasks::test::release_suite(),
        Task::Image(args) => tasks::release::image::run(args),
        Task::Dist(args) => tasks::release::dist::run(args),
        Task::Publish(args) => tasks::release::publish::run(args),
        Task::Bench(args) => tasks::bench::run(args),
        Task::Simulate { recording } => tasks::bench::simulator::run(&recording),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
