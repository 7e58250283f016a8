//! What an on-call engineer relies on: limits, faults, restarts, and the signs that tell of them.

mod doctor;
mod faults;
mod hub;
mod limits;
mod load;
mod restarts;
mod signs;
