//! Seeded property tests of the parsers that we wrote. The fuzz targets share their invariants.

pub mod invariants;
#[cfg(test)]
mod json_text;
#[cfg(test)]
mod local_fleet;
mod nested;
mod oracle;
#[cfg(test)]
mod paging;
#[cfg(test)]
mod parsers;
#[cfg(test)]
mod queries;
pub mod query_limits;
#[cfg(test)]
mod query_members;
#[cfg(test)]
mod query_model;
#[cfg(test)]
mod splicing;

#[cfg(test)]
use proptest::test_runner::{Config, RngSeed};

#[cfg(test)]
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
