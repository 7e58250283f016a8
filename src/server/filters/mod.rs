//! The steps that every request passes, whatever its endpoint.

pub mod audit;
pub mod cors;
pub mod max_in_flight;
pub mod memory;
pub mod request_size;
pub mod response_writer;
