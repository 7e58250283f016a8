//! What an on-call engineer relies on: limits, faults, restarts, metrics and logs.

mod doctor;
mod faults;
mod hub;
mod limits;
mod load;
mod observability;
mod restarts;
