//! Types and catalogs far larger than usual. Work that grew faster than they do would not end within the lab's timeout.

use serde_json::{Value, json};
use xtask::{Answer, Record, Scripted};

use super::setup::*;
use crate::fleet_view::setup::*;

fn with_columns(kind: &str, numbers: impl Iterator<Item = usize>) -> Value {
    let mut definition = crd("columns.example.com", kind, &["v1"]);
    let column = |number| json!({"name": format!("C{number}"), "type": "integer", "jsonPath": ".spec.replicas"});
    definition["spec"]["versions"][0]["additionalPrinterColumns"] = numbers.map(column).collect();
    definition
}

#[test]
fn thousands_of_printer_columns_are_united_and_a_member_past_the_limit_is_named() {
    let [east, west] = members();
    install(east, &with_columns("Sheet", 0..5000));
    let path = install(west, &with_columns("Sheet", (1..=5000).rev()));
    let too_wide = install(west, &with_columns("Scroll", 0..10_000));
    let server = serve("");
    let tables = server.fleet().tables();

    let table = tables.get(&path).ok();
    assert_eq!(headings(&table).len(), 5003);
    assert_eq!([column(&table, "C0"), column(&table, "C5000")], [[json!(1), json!(null)], [json!(null), json!(1)]]);
    let mut watch = tables.stream(&path.replace("/main", "?watch=true"));
    assert_eq!(watch.changes(2), ["ADDED main@east", "ADDED main@west"]);
    for replicas in [2, 3] {
        west.patch(&path, &json!({"spec": {"replicas": replicas}}));
        let mut event = std::iter::repeat_with(|| watch.event()).find(|event| event["type"] == "MODIFIED").unwrap();
        event["object"]["columnDefinitions"] = table["columnDefinitions"].clone();
        assert_eq!(column(&event["object"], "C5000"), [replicas]);
    }

    assert_mentions(&tables.get(&too_wide).refused(502), &["west", "more than 10000 columns"]);
    assert_eq!(server.fleet().get(&too_wide).ok()["kind"], "Scroll");
}

fn listing(groups: Value) -> Scripted {
    let document = json!({"kind": "APIGroupDiscoveryList", "items": groups}).to_string();
    let member = Scripted::with_pods(&["a"]);
    member.on(move |call| (call.path == "/apis").then(|| Answer::bytes(200, "application/json", document.clone())));
    member
}

fn group(name: String, versions: usize, resources: usize) -> Value {
    let resource = |number| json!({"resource": format!("r{number}"), "responseKind": {"kind": "K"}, "verbs": ["list"]});
    let version =
        |number| json!({"version": format!("v{number}"), "resources": (0..resources).map(resource).collect::<Value>()});
    json!({"metadata": {"name": name}, "versions": (1..=versions).map(version).collect::<Value>()})
}

#[test]
fn a_catalog_of_many_groups_versions_and_resources_is_served_and_one_past_the_limit_is_refused() {
    let groups = (0..15_000).map(|number| group(format!("g{number}.example.com"), 1, 1));
    let long = [group("versions.example.com".into(), 15_000, 1), group("resources.example.com".into(), 1, 30_000)];
    let large = listing(groups.chain(long).collect());
    let server = serving(&[("east", &large)]);
    let view = server.fleet();
    assert_eq!(entries(&view.get("/apis").ok()["groups"]).len(), 15_004);
    assert_eq!(view.get("/apis/versions.example.com").ok()["preferredVersion"]["version"], "v15000");
    assert_eq!(entries(&view.get("/apis/resources.example.com/v1").ok()["resources"]).len(), 30_000);

    let too_large = listing(vec![json!({}); 200_000].into());
    server.write(&Record::new("west", &too_large));
    assert_mentions(text(&server.wait_until_down("west")["message"]), &["200000 JSON objects"]);
    assert_eq!(view.get(&format!("{SHOP_PODS}?strict=false")).names(), ["a@east"]);
}
