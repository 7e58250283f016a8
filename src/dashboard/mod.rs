//! A client of kubefan's public API, and the web page that shows what it reads.

pub mod questions;
pub mod web;
