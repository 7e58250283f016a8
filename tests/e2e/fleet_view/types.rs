//! Custom resources, and types on which members disagree.

use serde_json::json;
use xtask::{Cluster, Scripted, Type, eventually, wait_for};

use super::real_pair::{WIDGETS, define, real_pair, view};
use super::setup::*;

#[test]
fn a_metadata_only_list_of_a_custom_resource_keeps_every_group() {
    let mirrored = format!("{MIRROR}/namespaces/shop/widgets");
    for (endpoint, path) in [(&view(), WIDGETS), (&**real_pair().hub, &mirrored)] {
        let reply = metadata_only(endpoint, "PartialObjectMetadataList").get(path);
        assert_eq!(reply.names(), ["w@east", "w@west"]);
        let list = reply.ok();
        assert_eq!([&list["kind"], &list["apiVersion"]], ["PartialObjectMetadataList", "meta.k8s.io/v1"]);
        for item in entries(&list["items"]) {
            assert_eq!([&item["kind"], &item["apiVersion"]], ["PartialObjectMetadata", "meta.k8s.io/v1"]);
        }
        assert_omits(&reply.text(), &[r#""apiVersion":"v1""#, r#""red""#]);
    }
    let whole = view().get(WIDGETS).ok();
    assert_eq!([&whole["kind"], &whole["apiVersion"]], ["WidgetList", "example.com/v1"]);
}

#[test]
fn each_cell_stands_under_its_own_heading_when_printer_columns_differ() {
    let table = view().tables().get(WIDGETS).ok();
    assert_eq!(headings(&table), ["Name", "Weight", "Colour", "Size", "Cluster"]);
    assert_eq!(column(&table, "Colour"), ["red", "blue"]);
    assert_eq!([&column(&table, "Size")[0], &column(&table, "Weight")[1]], ["large", "heavy"]);

    // kubectl prints the headings of the first page, or the first event, and no others.
    let wanted = [["NAME", "WEIGHT", "COLOUR", "SIZE", "CLUSTER"].as_slice(), &["red", "large"], &["blue", "heavy"]];
    for words in ["", "--chunk-size 1"] {
        let printed = view().kubectl(&format!("get widgets -n shop {words}")).lines();
        let under = |row: usize, heading| printed[row][printed[0].find(heading).unwrap()..].split(' ').next().unwrap();
        assert_eq!(printed[0].split_whitespace().collect::<Vec<_>>(), wanted[0], "{printed:#?}");
        assert_eq!([under(1, "COLOUR"), under(1, "SIZE")], wanted[1], "{printed:#?}");
        assert_eq!([under(2, "COLOUR"), under(2, "WEIGHT")], wanted[2], "{printed:#?}");
    }
}

#[test]
fn a_watched_table_keeps_each_cell_under_its_own_heading() {
    let mut watch = view().tables().stream(&format!("{WIDGETS}?watch=true"));
    let mut columns = json!(null);
    let mut seen = Vec::new();
    for _ in 0..2 {
        let mut table = watch.event()["object"].take();
        match table["columnDefinitions"].as_array().is_some_and(|columns| !columns.is_empty()) {
            true => columns = table["columnDefinitions"].clone(),
            false => table["columnDefinitions"] = columns.clone(),
        }
        seen.push(["Name", "Colour", "Cluster"].map(|heading| text(&column(&table, heading)[0]).to_owned()));
    }
    seen.sort();
    assert_eq!(seen, [["w@east", "red", "east"], ["w@west", "blue", "west"]]);
}

#[test]
fn a_member_that_lacks_a_type_is_skipped_without_a_warning() {
    let gadget = json!({"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": {"name": "g"}});
    real_pair().east.cluster.create("/apis/example.com/v1/namespaces/default/gadgets", &gadget);
    assert_eq!(view().kubectl("get gadgets -o name").clean(), "gadget.example.com/g@east\n");
    eventually("the hub to offer the type", || real_pair().hub.kubectl("api-resources").stdout.contains("gadgets"));
    assert_eq!(real_pair().hub.kubectl("get gadgets.fleet -o name").clean(), "gadget.fleet.kubefan.io/g@east\n");
    assert_eq!(view().get("/apis/example.com/v1/gadgets?strict=true").names(), ["g@east"]);
}

#[test]
fn a_member_with_only_another_version_gives_a_warning_and_a_type_that_nobody_serves_a_404() {
    let [new, old, without] = [(); 3].map(|()| Scripted::start());
    for (member, version) in [(&new, "autoscaling/v2"), (&old, "autoscaling/v1")] {
        member.offer(Type::namespaced(version, "horizontalpodautoscalers", "HorizontalPodAutoscaler"));
        member.put("horizontalpodautoscalers", json!({"metadata": {"namespace": "shop", "name": "web"}}));
    }
    let server = serving(&[("modern", &new), ("aged", &old), ("without", &without)]);
    let reply = server.fleet().get("/apis/autoscaling/v2/horizontalpodautoscalers?strict=false");
    assert_eq!(reply.names(), ["web@modern"]);
    assert_mentions(&reply.header("warning"), &["299", "aged", "v1"]);
    assert_omits(&reply.header("warning"), &["without"]);
    assert_mentions(&server.fleet().get("/apis/example.com/v1/gizmos").refused(404), &["gizmos"]);
}

#[test]
fn a_type_that_is_newer_than_the_join_asks_for_another_join() {
    let late = Cluster::start("late");
    let server = serving(&[("west", &real_pair().west.cluster)]);
    server.join(&late, "");
    define(&late, "Widget", &[]);
    let warning = wait_for("a warning", || {
        let reply = server.fleet().get(WIDGETS);
        assert_eq!(reply.names(), ["w@west"]);
        Some(reply.header("warning")).filter(|warning| !warning.is_empty()).ok_or("none")
    });
    assert_mentions(&warning, &["late", "join"]);
    server.join(&late, "");
    xtask::eventually_eq(|| server.fleet().get(WIDGETS).header("warning"), "");
}

#[test]
fn a_type_that_is_newer_than_the_join_gives_a_warning_that_says_to_repeat_it() {
    let east = Cluster::start("east");
    let west = Scripted::start();
    west.offer(Type::namespaced("example.com/v1", "gizmos", "Gizmo"));
    let server = serving(&[("west", &west)]);
    server.join(&east, "");
    define(&east, "Gizmo", &[]);
    let warning = || server.fleet().get("/apis/example.com/v1/gizmos").header("warning");
    eventually("the advice", || warning().contains("repeat `kubefan join east`"));
    server.join(&east, "");
    eventually("the warning to go", || warning().is_empty());
}
