//! Flags that take a duration.

use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::SignedDuration;

pub const DEFAULT_MEMBER_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DURATION: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
pub struct MemberTimeoutFlag {
    /// How long a member may be silent before an answer leaves it out
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = positive_duration)]
    pub member_timeout: Duration,
}

/// Parses Go's duration syntax: `500ms`, `5s`, `1m30s`.
pub fn parse(text: &str) -> Option<Duration> {
    let signed = if text == "0" { Some(SignedDuration::ZERO) } else { text.parse().ok() };
    signed?.try_into().ok()
}

pub fn duration(text: &str) -> anyhow::Result<Duration> {
    let duration = parse(text).filter(|duration| *duration <= MAX_DURATION);
    duration.context("write a time of up to an hour with its unit, as in 500ms, 5s or 1m30s")
}

pub fn positive_duration(text: &str) -> anyhow::Result<Duration> {
    let duration = duration(text)?;
    ensure!(!duration.is_zero(), "it must be more than zero");
    Ok(duration)
}
