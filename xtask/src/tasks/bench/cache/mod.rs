//! The cases of `kubefan serve --cache pods` and `--history pods`.

pub mod churn;
pub mod fleet;
pub mod history;
pub mod real;
mod reports;
mod simulated;
mod status;
pub mod users;
mod watches;
