//! The lab: real Kubernetes control planes and kubefan servers on loopback, with no containers.
//!
//! Every call blocks, and panics with the cause when the lab itself fails, so that a test reads as a plain script.
//! What the lab starts ends when its handle is dropped, and at the latest when this process does.

mod agent;
mod browser;
mod cleanup;
mod client;
mod cluster;
mod command;
mod etcd;
mod https;
mod hub;
mod kubelet;
mod manifests;
mod metrics;
#[cfg(target_os = "linux")]
mod nodes;
mod outage;
mod pki;
mod ports;
mod postgres;
mod process;
pub mod programs;
mod prometheus;
mod relay;
mod runtime;
mod sample;
mod scripted;
mod server;
mod terminal;
mod wait;

pub use agent::Agent;
pub use browser::{Browser, Key, plain_request};
pub use cleanup::{scratch_file, scratch_folder};
pub use client::{Client, Connection, Reply, Stream};
pub use cluster::{Cluster, ClusterConfig};
pub use command::{Command, Output, kubefan, kubefan_binary};
pub use etcd::Etcd;
pub use https::{Answer, HttpsServer, Protocol, ReceivedRequest, Tunnel};
pub use hub::Hub;
pub use kubelet::Kubelet;
pub use manifests::render_manifests;
pub use metrics::MetricsApi;
#[cfg(target_os = "linux")]
pub use nodes::{Firewall, Nodes, in_own_network};
pub use outage::MemberReturn;
pub use pki::{Authority, Identity};
pub use ports::free_port;
pub use postgres::Postgres;
pub use process::Process;
pub use prometheus::Prometheus;
pub use relay::Relay;
pub use runtime::block_on;
pub use rustix::process::Signal;
pub use sample::Sample;
pub use scripted::{Discovery, Scripted, Type};
pub use server::{Record, Server};
pub use terminal::Terminal;
pub use wait::{eventually, eventually_eq, wait_for};
