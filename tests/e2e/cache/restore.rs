//! A member whose etcd is restored from a snapshot uses its versions again for other changes.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use xtask::programs::{self, Version};
use xtask::{Client, Cluster, ClusterConfig, Etcd, Relay, wait_for};

use super::setup::{CACHED, caching, contents};
use crate::fleet_view::setup::{SHOP_PODS, assert_expired, create_pods, pod, serving, text, version_of};

const CONFIG_MAPS: &str = "/api/v1/namespaces/shop/configmaps";
const LOST_WRITES: usize = 5;

fn start_etcd() -> Etcd {
    Etcd::start(&programs::kubernetes(Version::Current).unwrap().etcd)
}

/// Keeps its pods and ConfigMaps in `etcd`. Nothing else writes there, so the test alone moves their version.
fn start_member(etcd: &Etcd) -> Cluster {
    ClusterConfig::new("west").flags(&format!("--etcd-servers-overrides=/pods#{0},/configmaps#{0}", etcd.url())).start()
}

/// Changes the pod `busy`, and returns its version.
fn write(member: &Client) -> u64 {
    let annotations = json!({"written": jiff::Timestamp::now().to_string()});
    let written = member.patch(&format!("{SHOP_PODS}/busy"), &json!({"metadata": {"annotations": annotations}}));
    text(&written["metadata"]["resourceVersion"]).parse().unwrap()
}

fn watch_from(path: &str, list: &Value) -> String {
    format!("{path}?watch=true&resourceVersion={}", version_of(list))
}

#[test]
fn a_busy_member_that_is_restored_and_passes_its_old_version_is_never_answered_wrongly() {
    let etcd = start_etcd();
    let west = start_member(&etcd);
    create_pods(&west, "shop", ["busy", "deleted-later", "replaced-later"]);
    let snapshot = etcd.snapshot();
    ["deleted-later", "replaced-later"].iter().for_each(|name| west.delete(&format!("{SHOP_PODS}/{name}")));
    ["created-later", "replaced-later"].iter().for_each(|name| _ = west.create(SHOP_PODS, &pod(name)));
    let old_version = (0..LOST_WRITES).map(|_| write(&west)).last().unwrap();

    let relay = Relay::to(west.port());
    let server = caching("pods", &[("west", &west.with_port(relay.port()))]);
    let view = server.fleet();
    let before = view.get(SHOP_PODS);
    assert_eq!(before.names(), ["busy@west", "created-later@west", "replaced-later@west"]);
    let of_pods = watch_from(SHOP_PODS, &before.ok());
    let of_uncached_type = watch_from(CONFIG_MAPS, &view.get(CONFIG_MAPS).ok());
    let mut watches = [view.stream(&of_pods), view.stream(&of_uncached_type)];

    relay.disconnect();
    west.stop();
    etcd.restore(&snapshot);
    west.restart();
    while write(&west) < old_version + 2 {}
    let mut direct = west.stream(&format!("{SHOP_PODS}?watch=true&resourceVersion={old_version}"));
    assert_eq!(direct.change(), "MODIFIED busy");
    relay.point_at(west.port());
    server.wait_until_ready("west");

    let mut last_write = Instant::now();
    wait_for("a cached answer", || {
        if last_write.elapsed() > Duration::from_secs(2) {
            write(&west);
            last_write = Instant::now();
        }
        let reply = view.get(SHOP_PODS);
        assert_eq!(reply.names(), ["busy@west", "deleted-later@west", "replaced-later@west"]);
        (reply.header(CACHED) == "1").then_some(()).ok_or("a live one")
    });
    let replaced = |live| view.get(&format!("{SHOP_PODS}?fieldSelector=name=replaced-later,live={live}"));
    assert_eq!(contents(&[replaced(false)]), contents(&[replaced(true)]));
    for watch in &mut watches {
        assert_eq!(watch.change(), "ERROR 410");
    }
    assert_expired(&view, &of_pods);
}

#[test]
fn with_no_cache_a_watch_expires_when_its_member_returns_with_an_earlier_version() {
    let etcd = start_etcd();
    let west = start_member(&etcd);
    create_pods(&west, "shop", ["busy"]);
    let snapshot = etcd.snapshot();
    (0..LOST_WRITES).for_each(|_| _ = write(&west));
    let server = serving(&[("west", &west)]);
    let mut watch = server.fleet().stream(&watch_from(SHOP_PODS, &server.fleet().get(SHOP_PODS).ok()));

    west.stop();
    etcd.restore(&snapshot);
    west.restart();
    assert_eq!(watch.change(), "ERROR 410");
}
