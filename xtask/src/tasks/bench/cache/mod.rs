//! The cases of `kubefan serve --cache pods`.

pub mod churn;
pub mod fleet;
pub mod real;
mod reports;
mod simulated;
mod status;
mod watches;
