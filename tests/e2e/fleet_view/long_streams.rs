//! Streams that must outlast the hub's minute, and those that must not outlast a permission.

use std::time::Duration;

use super::callers::reader_of_pods;
use super::real_pair::{real_pair, view};
use super::setup::*;

#[test]
#[ignore = "takes 90 s: run by `cargo xtask test-extra`"]
fn watches_and_logs_stay_open_through_90_silent_seconds() {
    let pair = real_pair();
    let member = pair.hub.member("west");
    let watch = format!("{}?watch=true", pods("patient"));
    let mirrored = pair.hub.stream(&format!("{MIRROR}/namespaces/patient/pods?watch=true"));
    let watches = [(view().stream(&watch), "a@west"), (mirrored, "a@west"), (member.stream(&watch), "a")];
    let mut logs = [(view(), "solo@west"), (member, "solo")]
        .map(|(endpoint, name)| endpoint.stream(&format!("{SHOP_PODS}/{name}/log?follow=true")));
    logs.iter_mut().for_each(|log| assert_eq!(log.line().unwrap(), "west says hello from solo"));

    // Here the passing of time is the input.
    std::thread::sleep(Duration::from_secs(90));
    create_pods(&pair.west.cluster, "patient", ["a"]);
    pair.west.kubelet.say("still here");
    for (mut watch, name) in watches {
        assert_eq!(watch.change(), format!("ADDED {name}"));
    }
    for mut log in logs {
        assert!(std::iter::from_fn(|| log.line()).any(|line| line == "west says still here from solo"));
    }
}

#[test]
#[ignore = "takes up to a minute: run by `cargo xtask test-extra`"]
fn a_caller_who_loses_a_permission_loses_the_stream() {
    let pair = real_pair();
    create_pods(&pair.east.cluster, "revoked", ["a"]);
    let dave = reader_of_pods("dave", "revoked");
    let watch = format!("{}?watch=true", pods("revoked"));
    let mut watches = [dave.fleet().stream(&watch), dave.member("east").stream(&watch)];
    watches.iter_mut().for_each(|watch| assert_eq!(watch.event()["type"], "ADDED"));
    pair.hub.kubectl("delete rolebinding dave -n revoked").ok();
    for watch in watches {
        // The lab gives up on a stream after a minute of silence, with an error of its own.
        if let Err(error) = watch.finish() {
            assert_mentions(&error.to_string(), &["cut off"]);
        }
    }
    dave.fleet().get(&watch).refused(403);
}
