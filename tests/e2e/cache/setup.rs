//! Servers with a cache, and the ways to see who answered.

use serde_json::{Value, json};
use xtask::{Client, Reply, Server, wait_for};

use crate::fleet_view::setup::{PROXY, entries};
use crate::shared::hub;
use crate::writable::{grant, rule};

pub const CACHED: &str = "kubefan-cached-clusters";

/// A server of its own, once these members' `types` are all in memory.
#[track_caller]
pub fn caching(types: &str, members: &[(&str, &Client)]) -> Server {
    let server = hub().sandbox(&format!("--cache {types}"));
    members.iter().for_each(|(name, member)| server.add(name, member));
    members.iter().for_each(|(name, _)| _ = wait_for_state(&server, name, "Current"));
    server
}

/// Returns the `Cluster`'s entry for the first type, once all types have this state.
#[track_caller]
pub fn wait_for_state(server: &Client, cluster: &str, state: &str) -> Value {
    wait_for(&format!("the cache of {cluster} to be {state}"), || {
        let cache = server.get(&format!("{PROXY}/clusters/{cluster}")).json()["status"]["cache"].take();
        let is_reached = cache.as_array().is_some_and(|types| types.iter().all(|it| it["state"] == state));
        if is_reached { Ok(cache[0].clone()) } else { Err(cache.to_string()) }
    })
}

/// Lets the account that `join` made list and watch these types itself.
pub fn let_kubefan_read(member: &Client, types: &str) {
    let accounts = member.get("/api/v1/namespaces/kube-system/serviceaccounts?labelSelector=kubefan.io/account");
    for account in accounts.names() {
        grant(member, &format!("system:serviceaccount:kube-system:{account}"), None, &[rule("list,watch", types, "")]);
    }
}

/// The sum of the series whose line begins like this and has all of `labels`.
pub fn metric(server: &Client, name: &str, labels: &[&str]) -> u64 {
    let text = server.get("/metrics").text();
    let series = text.lines().filter(|line| line.starts_with(name) && labels.iter().all(|label| line.contains(label)));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap() as u64).sum()
}

/// How many watches of a type a real member is serving, those of kube-apiserver itself included.
pub fn watches_on(member: &Client, plural: &str) -> u64 {
    metric(member, "apiserver_longrunning_requests", &[&format!("resource=\"{plural}\""), "verb=\"WATCH\""])
}

/// What must be the same live and cached: all but the version and the token.
#[track_caller]
pub fn contents(pages: &[Reply]) -> Value {
    let pages: Vec<Value> = pages.iter().map(Reply::ok).collect();
    let key = if pages[0]["kind"] == "Table" { "rows" } else { "items" };
    let items: Value = pages.iter().flat_map(|page| entries(&page[key])).cloned().collect();
    json!([pages[0]["kind"], pages[0]["apiVersion"], pages[0]["columnDefinitions"], items])
}
