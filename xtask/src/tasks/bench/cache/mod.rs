//! The cases of `kubefan serve --cache pods`.

pub mod churn;
pub mod fleet;
pub mod real;
mod simulated;
mod status;
mod watches;
