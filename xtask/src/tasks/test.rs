//! `cargo xtask lint`, `test`, `test-extra` and `test-release`.
//!
//! Programs are fetched first, so that their progress shows and no test times out meanwhile.

use std::thread::available_parallelism;

use anyhow::Result;
use xtask::programs::{self, Tool, Version};

use super::release::build::{self, Metadata};
use super::{cargo, cargo_with};

/// The suites of clients' behaviour that run again with each joined member behind an agent.
const AGENT_SUITES: &str = "actions:: access::matrix access::tunnels cache::access fleet_view::clients fleet_view::kubectl \
                            fleet_view::lists fleet_view::skew fleet_view::watch:: websocket::endpoints websocket::logs";
/// These call a replica that no agent can reach, or revoke the token that the hub holds for a member.
const NOT_WITH_AGENTS: &str = "--skip=a_tunnel_needs_the_flag --skip=each_missing_flag --skip=on_any_replica \
                               --skip=a_revoked_credential";

pub fn lint() -> Result<()> {
    cargo("fmt --all --check")?;
    cargo("clippy --locked --workspace --all-targets -- --deny warnings")
}

pub fn main_suite() -> Result<()> {
    for version in [Version::Current, Version::V1_29, Version::V1_24] {
        programs::kubernetes(version)?;
    }
    programs::controller_manager(Version::Current)?;
    Tool::Helm.path()?;
    Tool::Postgres.path()?;
    Tool::Tmux.path()?;
    cargo(&format!("test --locked --no-fail-fast -- --test-threads={}", threads()))
}

pub fn extra_suite() -> Result<()> {
    programs::controller_manager(Version::Current)?;
    for tool in
        [Tool::Helm, Tool::Jq, Tool::K9s, Tool::Postgres, Tool::Prometheus, Tool::Stern, Tool::Python, Tool::Tmux]
    {
        tool.path()?;
    }
    programs::node_client()?;
    programs::mcp_client()?;
    programs::mcp_server()?;
    let with_own_command = "--skip=dashboard::browser --skip=release::";
    cargo(&format!("test --locked --test e2e -- --ignored {with_own_command} --test-threads={}", threads()))?;
    let access = format!("test --locked --test e2e -- access:: --skip=cache:: --test-threads={}", threads());
    cargo_with(&[("KUBEFAN_TEST_CACHE", "configmaps,pods,namespaces")], &access)?;
    let clients = format!("test --locked --test e2e -- {AGENT_SUITES} {NOT_WITH_AGENTS} --test-threads={}", threads());
    cargo_with(&[("KUBEFAN_TEST_AGENT", "1")], &clients)
}

pub fn release_suite() -> Result<()> {
    for version in [Version::Current, Version::V1_24] {
        programs::controller_manager(version)?;
    }
    for tool in [Tool::Actionlint, Tool::Crane, Tool::Helm, Tool::Skopeo] {
        tool.path()?;
    }
    build::compile(&Metadata::read()?)?;
    cargo(&format!("test --locked --test e2e -- --ignored release:: --test-threads={}", threads()))
}

/// Many tests wait for a probe or a timeout, and others use the processor meanwhile. Each may start control planes.
fn threads() -> usize {
    available_parallelism().map_or(6, |cores| cores.get() * 3).clamp(6, 12)
}
