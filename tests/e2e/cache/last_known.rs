//! A member that is down is left out, unless the caller asks for what it last had.

use jiff::Timestamp;
use serde_json::json;
use xtask::{Cluster, Scripted, eventually, eventually_eq};

use super::setup::{caching, wait_for_state};
use crate::fleet_view::setup::{
    MISSING, SHOP_PODS, STREAMING, assert_expired, assert_mentions, assert_omits, column, create_pods, entries, pages,
    text, token_of, version_of,
};
use crate::shared::hub;

const LAST_KNOWN: &str = "kubefan-last-known-clusters";

#[test]
fn a_stopped_members_objects_are_shown_only_on_request_and_marked() {
    let east = Scripted::with_pods(&["web"]);
    let west = Cluster::start("west");
    create_pods(&west, "shop", ["api", "db", "web"]);
    let server = caching("pods", &[("east", &east), ("west", &west)]);
    let fleets = json!({"recent": "{selector: '', lastKnown: 1h}", "brief": "{selector: '', lastKnown: 1s}", "odd": "{selector: '', lastKnown: 1h, strict: true}"});
    let config_maps = format!("/api/v1/namespaces/{}/configmaps", server.namespace());
    hub().create(&config_maps, &json!({"metadata": {"name": "kubefan-fleets"}, "data": fleets}));
    let view = server.fleet();
    let asking = format!("{SHOP_PODS}?fieldSelector=lastKnown=true");
    let while_up = view.get(&asking);
    assert_omits(&format!("{}{}", while_up.text(), while_up.header("warning")), &["last-seen", "last known"]);

    west.stop();
    let stopped = Timestamp::now();
    server.wait_until_down("west");
    assert_eq!(wait_for_state(&server, "west", "LastKnown")["objects"], 3);
    let partial = format!("{SHOP_PODS}?strict=false");
    let plain = view.get(&partial);
    assert_eq!((plain.names(), plain.header(MISSING)), (vec!["web@east".to_owned()], "west".to_owned()));

    let reply = view.get(&asking);
    assert_eq!(reply.names(), ["web@east", "api@west", "db@west", "web@west"]);
    assert_eq!([reply.header(LAST_KNOWN), reply.header(MISSING)], ["west", ""]);
    assert_mentions(&reply.header("warning"), &["cluster west is shown in its last known state"]);
    let list = reply.ok();
    let marks: Vec<_> =
        entries(&list["items"]).iter().map(|it| &it["metadata"]["annotations"]["kubefan.io/last-seen"]).collect();
    assert!(marks[0].is_null() && marks[1..].iter().all(|mark| text(mark).parse::<Timestamp>().unwrap() <= stopped));
    for query in ["", ",name=~web", ",sortBy=name,top=1", ",metadata.name=db"] {
        let cells = column(&view.tables().get(&format!("{asking}{query}")).ok(), "Cluster");
        let last = text(cells.last().unwrap());
        assert!(last.starts_with("west (") && last.ends_with("s ago)"), "{query}: {last}");
    }
    let printed = view.kubectl("get pods -n shop --field-selector lastKnown=true");
    assert_mentions(&format!("{}{}", printed.stdout, printed.stderr), &["west (", "Warning: cluster west is shown"]);
    let paged = pages(&view, &format!("{asking}&limit=1"));
    assert_eq!(paged.iter().flat_map(|page| page.names()).collect::<Vec<_>>(), reply.names());

    view.get(&format!("{SHOP_PODS}/db@west")).refused(503);
    assert_mentions(&view.get(&format!("{SHOP_PODS}/db@west?lastKnown=true")).text(), &["kubefan.io/last-seen"]);
    view.get(&format!("{SHOP_PODS}/unknown@west?lastKnown=true")).refused(503);
    assert_mentions(&view.get(&format!("{asking}&strict=true")).refused(400), &["strict"]);

    let recent = server.named_fleet("recent");
    assert_eq!(recent.get(&partial).names(), reply.names());
    assert_mentions(&recent.kubectl("get pod db@west -n shop").stdout, &["west ("]);
    assert_eq!(recent.get(&format!("{partial}&fieldSelector=lastKnown=false")).header(MISSING), "west");
    recent.get(&format!("{SHOP_PODS}?strict=true")).refused(503);
    eventually_eq(|| server.named_fleet("brief").get(&partial).header(MISSING), "west");
    assert_mentions(&server.named_fleet("odd").get(SHOP_PODS).text(), &["a strict fleet cannot have lastKnown"]);

    // A client that holds marked objects must list again when the member is back.
    let mut watch = view.stream(&format!("{asking}&{STREAMING}"));
    assert_eq!(watch.changes(4), ["ADDED api@west", "ADDED db@west", "ADDED web@east", "ADDED web@west"]);
    west.restart();
    assert_eq!(watch.change(), "ERROR 410");
    assert_expired(&view, &format!("{asking}&watch=true&resourceVersion={}", version_of(&list)));
    view.get(&format!("{asking}&limit=1&continue={}", token_of(&paged[1]).unwrap())).refused(410);
    eventually("fresh objects", || !view.get(&asking).text().contains("last-seen"));
}
