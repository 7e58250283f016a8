//! Simulated members whose pods vary as those of a real fleet do, so that they compress no better than real ones.
//!
//! Every pod is a function of its member, its index and the number of changes that the member has made. So the simulator
//! stores no pods, and the benchmark's client works out each right answer by itself.

mod api;
mod managed_fields;
mod member;
mod pod;
mod random;
mod spec;
mod status;
mod template;
#[cfg(test)]
mod tests;
mod workload;

pub use self::api::{ALL_PODS, Churn, VariedMembers};
pub use self::member::Member;
pub use self::pod::Pod;
