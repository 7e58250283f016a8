//! `limit` and `continue` across members.

use xtask::{Record, Scripted};

use super::setup::*;
use crate::shared::{fleet, hub};

#[test]
fn pages_give_each_pod_once_and_a_watch_from_the_first_misses_no_change() {
    let fleet = fleet();
    let view = fleet.hub.fleet();
    let path = pods("paged");
    let mut wanted = Vec::new();
    for member in [&fleet.east, &fleet.west] {
        create_pods(member, "paged", (0..10).map(|number| format!("p{number}")));
        wanted.extend((0..10).map(|number| format!("p{number}@{}", member.name())));
    }
    let mut pages = vec![view.get(&format!("{path}?limit=5"))];
    // West has given no item yet, but the first page's version already includes west's.
    create_pods(&fleet.west, "paged", ["late"]);
    fleet.west.delete(&format!("{path}/p3"));
    while let Some(token) = pages.last().and_then(token_of) {
        pages.push(view.get(&format!("{path}?limit=5&continue={token}")));
    }
    assert!(pages.iter().all(|page| page.names().len() <= 5));
    assert_eq!(pages.iter().flat_map(|page| page.names()).collect::<Vec<_>>(), wanted);

    let mut watch = view.stream(&format!("{path}?watch=true&resourceVersion={}", version_of(&pages[0].ok())));
    assert_eq!(watch.change(), "ADDED late@west");
    assert_eq!([watch.change(), watch.change()], ["MODIFIED p3@west", "DELETED p3@west"]);
    create_pods(&fleet.east, "paged", ["last"]);
    assert_eq!(watch.change(), "ADDED last@east");
}

#[test]
fn tables_and_metadata_lists_are_paged_too() {
    let fleet = fleet();
    fleet.members().into_iter().for_each(|member| create_pods(member, "paged-forms", ["a", "b"]));
    let view = fleet.hub.fleet();
    for form in [view.tables(), metadata_only(&view, "PartialObjectMetadataList")] {
        let pages = pages(&form, &format!("{}?limit=4", pods("paged-forms")));
        let names: Vec<_> = pages.iter().map(|page| page.names()).collect();
        assert!(names.iter().all(|page| page.len() <= 4), "{names:?}");
        assert_eq!(names.concat(), ["a@east", "b@east", "a@north", "b@north", "a@west", "b@west"]);
    }
}

#[test]
fn any_replica_continues_a_list_and_ignores_newcomers() {
    let (server, _east, _west) = scripted_pair(&["a", "b"], &["c"]);
    let token = token_of(&server.fleet().get(&format!("{SHOP_PODS}?limit=1"))).unwrap();
    let other = server.start_replica(hub());
    let newcomer = Scripted::with_pods(&["new"]);
    other.add("north", &newcomer);
    ["east", "west"].into_iter().for_each(|name| _ = other.wait_until_ready(name));
    assert_eq!(other.fleet().get(&format!("{SHOP_PODS}?limit=9&continue={token}")).names(), ["b@east", "c@west"]);
}

#[test]
fn a_token_is_gone_once_a_member_has_forgotten_its_version() {
    let (server, _east, west) = scripted_pair(&["a"], &["b", "c"]);
    let token = token_of(&server.fleet().get(&format!("{SHOP_PODS}?limit=1"))).unwrap();
    west.compact();
    server.fleet().get(&format!("{SHOP_PODS}?limit=5&continue={token}")).refused(410);
}

#[test]
fn losing_a_member_between_pages_is_an_error_and_never_a_short_list() {
    let (server, _east, west) = scripted_pair(&["a"], &["b"]);
    let token = token_of(&server.fleet().get(&format!("{SHOP_PODS}?limit=1"))).unwrap();
    drop(west);
    assert_mentions(&server.fleet().get(&format!("{SHOP_PODS}?limit=5&continue={token}")).refused(503), &["west"]);
}

#[test]
fn a_name_that_now_means_another_cluster_expires_tokens_and_versions() {
    let (server, _east, _west) = scripted_pair(&["a"], &["b"]);
    let first = server.fleet().get(&format!("{SHOP_PODS}?limit=1"));
    let impostor = Scripted::with_pods(&["other"]);
    server.write(&Record::new("west", &impostor));
    xtask::eventually_eq(|| server.fleet().get(PARTIAL_PODS).names(), ["a@east", "other@west"]);
    server.fleet().get(&format!("{SHOP_PODS}?limit=5&continue={}", token_of(&first).unwrap())).refused(410);
    assert_expired(&server.fleet(), &format!("{SHOP_PODS}?watch=true&resourceVersion={}", version_of(&first.ok())));
}
