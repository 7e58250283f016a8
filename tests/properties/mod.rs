//! Seeded property tests of the parsers that we wrote. The fuzz targets share their invariants.

mod invariants;
mod json_text;
mod local_fleet;
mod nested;
mod oracle;
mod paging;
mod parsers;
mod queries;
mod query_limits;
mod query_model;
mod splicing;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
