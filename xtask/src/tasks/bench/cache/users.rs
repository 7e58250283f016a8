//! Many users who list one namespace of a cached fleet at once, against one kube-apiserver with as many pods.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde_json::json;
use xtask::{Client, Connection, block_on};

use super::simulated::VariedFleet;
use crate::tasks::bench::fetch::{check_cached_members, check_names};
use crate::tasks::bench::objects;
use crate::tasks::bench::report::{Limit, Report, Samples};
use crate::tasks::bench::setup::{Setup, create_all, gzip};
use crate::tasks::bench::usage::peak_mebibytes;

/// On the hub. It has the users' ServiceAccounts, and the pods of the baseline.
const NAMESPACE: &str = "users";

/// One list, as each user asks for it.
struct Load {
    connections: Vec<Connection>,
    path: String,
    names: Arc<[String]>,
    cached_members: usize,
}

pub fn run(setup: &Setup, report: &mut Report) -> Result<()> {
    let fleet = VariedFleet { members: setup.size(200, 4), pods: setup.size(300, 100), churns: false };
    let namespace = typical_namespace(fleet)?;
    let names: Arc<[String]> = fleet.names(0, |pod| pod.namespace() == namespace).collect();
    let users = users(setup, setup.size(50, 3));
    let hub_pods = format!("/api/v1/namespaces/{NAMESPACE}/pods");
    create_all(&setup.hub, &hub_pods, (0..names.len()).map(objects::pod))?;
    let (server, _) = fleet.cached(setup)?;

    let connect = |to: &Client| users.iter().map(|user| gzip(&to.with_user_of(user)).connect()).collect::<Result<_>>();
    let of_hub = Load {
        connections: connect(&setup.hub)?,
        path: format!("{hub_pods}?resourceVersion=0"),
        names: (0..names.len()).map(objects::name).collect(),
        cached_members: 0,
    };
    let path = format!("/api/v1/namespaces/{namespace}/pods");
    let of_fleet = Load { connections: connect(&server.fleet())?, path, names, cached_members: fleet.members };

    let each = setup.size(4, 1);
    let times = Samples::interleaved(setup.size(5, 1), [&mut || of_fleet.time(each), &mut || of_hub.time(each)])?;
    let rates = times.map(|times| (users.len() * each) as f64 / times.median());
    let what = format!(
        "{} users list a namespace of {} pods on {} members, against one kube-apiserver",
        users.len(),
        of_fleet.names.len(),
        fleet.members
    );
    report.amounts(&what, rates, "lists a second", Limit::AtLeast(2.0));
    report.figure("Peak memory", format!("{:.0} MiB", peak_mebibytes(server.process().id())?));
    setup.hub.delete(&hub_pods);
    Ok(())
}

/// The one of the median size.
fn typical_namespace(fleet: VariedFleet) -> Result<&'static str> {
    let mut sizes = BTreeMap::<&str, usize>::new();
    fleet.all_pods(0).for_each(|(_, pod)| *sizes.entry(pod.namespace()).or_default() += 1);
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_by_key(|(_, size)| *size);
    Ok(sizes.get(sizes.len() / 2).context("no pods")?.0)
}

fn users(setup: &Setup, count: usize) -> Vec<Client> {
    let hub = &setup.hub;
    hub.create_namespace(NAMESPACE);
    for role in ["bench", "kubefan-reader"] {
        let group = format!("system:serviceaccounts:{NAMESPACE}");
        hub.kubectl(&format!("create clusterrolebinding users-{role} --clusterrole {role} --group {group}")).ok();
    }
    let user = |index| {
        let name = format!("user-{index}");
        hub.create(&format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts"), &json!({"metadata": {"name": name}}));
        hub.service_account(NAMESPACE, &name)
    };
    (0..count).map(user).collect()
}

impl Load {
    /// All users list at once, each this many times.
    fn time(&self, each: usize) -> Result<Duration> {
        let user = |connection: &Connection| {
            let connection = connection.clone();
            let path = self.path.clone();
            let names = self.names.clone();
            let cached_members = self.cached_members;
            tokio::spawn(async move {
                for _ in 0..each {
                    let response = connection.get(&path).await?;
                    let headers = response.headers().clone();
                    check_names(response, names.iter().cloned()).await?;
                    check_cached_members(&headers, cached_members..=cached_members)?;
                }
                anyhow::Ok(())
            })
        };
        block_on(async {
            let began = Instant::now();
            try_join_all(self.connections.iter().map(user)).await?.into_iter().collect::<Result<()>>()?;
            Ok(began.elapsed())
        })
    }
}
