//! With too little memory, the answers stay right and the cache stays within it.

use serde_json::json;
use xtask::{Cluster, eventually_eq};

use super::setup::{CACHED, contents, metric, wait_for_state};
use crate::fleet_view::setup::{assert_mentions, text};
use crate::shared::hub;

/// Text that hardly compresses.
pub fn ballast(name: &str, kibibytes: usize) -> serde_json::Value {
    let mut state = name.bytes().fold(1_u64, |state, byte| state.wrapping_mul(257).wrapping_add(byte.into()));
    let mut letter = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        char::from(b'@' + (state >> 59) as u8)
    };
    json!({"metadata": {"name": name}, "data": {"text": String::from_iter((0..kibibytes << 10).map(|_| letter()))}})
}

#[test]
fn a_type_that_outgrows_the_cache_is_read_live_until_it_fits_again() {
    let member = Cluster::start("east");
    let path = "/api/v1/namespaces/default/configmaps";
    let server = hub().sandbox("--cache configmaps --cache-memory 256Ki");
    server.add("east", &member);
    wait_for_state(&server, "east", "Current");
    let view = server.fleet();
    let names = Vec::from_iter((0..8).map(|index| format!("b{index}")));
    let mut watch = view.stream(&format!("{path}?watch=true"));
    assert_eq!(watch.header(CACHED), "1");
    for name in &names {
        member.create(path, &ballast(name, 100));
        assert_eq!(watch.change(), format!("ADDED {name}@east"));
    }
    assert_mentions(text(&wait_for_state(&server, "east", "DoesNotFit")["message"]), &["--cache-memory"]);
    assert!(metric(&server, "kubefan_cache_bytes", &[]) <= 256 << 10);
    let reply = view.get(path);
    assert_eq!(reply.header(CACHED), "0");
    assert_eq!(contents(&[reply]), contents(&[view.get(&format!("{path}?live=true"))]));

    names[1..].iter().for_each(|name| member.delete(&format!("{path}/{name}")));
    assert_eq!(watch.changes(7), Vec::from_iter(names[1..].iter().map(|name| format!("DELETED {name}@east"))));
    wait_for_state(&server, "east", "Current");
    eventually_eq(|| view.get(path).names(), ["b0@east"]);
}
