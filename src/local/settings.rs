//! What a command asks of a local server.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::cache::CacheConfig;
use crate::history::HistoryConfig;
use crate::query::HealthRules;
use crate::sources::local::Contexts;

/// Commands share a kept server only if all of this is equal.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub contexts: Contexts,
    pub port: Option<u16>,
    pub member_timeout: Duration,
    pub cache: CacheConfig,
    pub history: Option<HistoryConfig>,
    /// `None` for the default.
    pub memory_budget: Option<usize>,
    pub allow_writes: bool,
    /// Those of the flag, and then those of `local.yaml`.
    pub health_rules: HealthRules,
    /// `None` for what `local.yaml` says.
    pub strict: Option<bool>,
}
