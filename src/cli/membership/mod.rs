//! What makes a cluster a member: an account on it, and a record of that account on the hub.

pub mod account;
pub mod label_flag;
pub mod record;
pub mod rights;
pub mod token;

use std::path::Path;

use anyhow::Context;

use crate::client::Endpoint;
use crate::client::kubeconfig::Kubeconfig;

pub fn member_endpoint(kubeconfig: &Path, context: Option<&str>) -> anyhow::Result<Endpoint> {
    Kubeconfig::load(Some(kubeconfig)).and_then(|it| it.endpoint(context)).context("cannot find the member")
}
