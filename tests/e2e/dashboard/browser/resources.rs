//! The table of any type: its columns, order, times, queries and YAML.

use serde_json::{Value, json};
use xtask::{Cluster, Key, eventually_eq, scratch_file};

use super::{ROWS, Visit, shop};
use crate::shared::{fleet, hub};

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn a_new_crd_appears_with_all_its_columns_and_sorts_by_value() {
    let server = hub().sandbox("");
    let south = Cluster::start("south");
    server.add("south", &south);
    let visit = Visit::to(&server, "/resources");
    visit.wait_for_text("[name=type]", "ConfigMap");
    let names = ["Cluster", "Name", "Namespace", "Size", "Offset", "Every", "Due"];
    let column = |name: &str, kind| json!({"name": name, "type": kind, "jsonPath": format!(".spec.{name}")});
    let columns: Vec<_> = names.iter().map(|name| column(name, "string")).chain([column("Checked", "date")]).collect();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": schema, "additionalPrinterColumns": columns});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": {"plural": "machines", "kind": "Machine"}, "versions": [version]});
    south.create(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
        &json!({"metadata": {"name": "machines.example.com"}, "spec": spec}),
    );
    visit.click("option[value='machines.example.com']");

    for (name, size, offset, every, due, minutes) in [
        ("a", "1Ti", "1.5", "3d", "2026-03-01T00:00:00Z", 3 * 24 * 60),
        ("b", "500Mi", "-10", "10m", "2026-03-01T01:00:00+09:00", 10),
        ("c", "2Gi", "1.25", "5h10m", "2026-02-28T20:00:00Z", 310),
    ] {
        let checked = format!("{:.0}", jiff::Timestamp::now() - jiff::SignedDuration::from_mins(minutes));
        let spec = json!({"Cluster": "owner", "Name": "alias", "Namespace": "target", "Size": size, "Offset": offset, "Every": every, "Due": due, "Checked": checked});
        let machine =
            json!({"apiVersion": "example.com/v1", "kind": "Machine", "metadata": {"name": name}, "spec": spec});
        south.create("/apis/example.com/v1/namespaces/default/machines", &machine);
    }
    visit.wait_for_text(ROWS, "default c@south owner alias target 2Gi 1.25 5h10m 2026-02-28T20:00:00Z 5h10m south");
    let order = || visit.texts(".grid [data-column=Name]").concat().replace("@south", "");
    for column in ["Size", "Offset", "Every", "Due", "Checked"] {
        for wanted in ["bca", "acb"] {
            visit.click(&format!("[data-key='sort {column}']"));
            eventually_eq(order, wanted);
        }
    }
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn the_time_since_an_event_goes_on() {
    let east = &fleet().east;
    east.create_namespace("ticking");
    let now = format!("{:.0}", jiff::Timestamp::now());
    let object = json!({"kind": "Pod", "name": "web", "namespace": "ticking"});
    let event =
        json!({"metadata": {"name": "one"}, "involvedObject": object, "firstTimestamp": now, "lastTimestamp": now});
    east.create("/api/v1/namespaces/ticking/events", &event);
    let visit = Visit::to(fleet().hub, "/resources?type=events&namespace=ticking");
    visit.wait_for_text(ROWS, "pod/web");
    let seconds = || visit.texts("[data-column='Last Seen']")[0].trim_end_matches('s').parse::<u32>().unwrap();
    let first = seconds();
    eventually_eq(|| seconds() >= first + 3, true);
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn the_server_answers_a_query_a_top_and_a_count() {
    let visit = Visit::to(&shop().server, "/resources?type=deploy&namespace=shop");
    visit.click("[name=query]");
    visit.press(&format!("health=Degraded{}", Key::ENTER));
    eventually_eq(|| visit.texts(".grid [data-column=Name]"), ["checkout@north"]);
    visit.go("/resources?type=deploy&namespace=shop&query=sortBy=-name,top=4");
    eventually_eq(|| visit.texts(".grid [data-column=Name]").len(), 4);
    assert!(visit.texts(ROWS)[..3].iter().all(|row| row.starts_with("web@")));
    visit.go("/resources?type=deploy&namespace=shop&query=name=web,countBy=image");
    eventually_eq(|| visit.texts(ROWS), ["example.com/shop/web:1.4.2 2", "example.com/shop/web:1.3.9 1"]);
    visit.review("count");
    visit.go("/resources?query=helth=Degraded");
    visit.wait_for_text(".error", "health");
}

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn kubectl_reads_the_yaml_back_as_the_same_object() {
    let east = &fleet().east;
    east.create_namespace("awkward");
    let long = "word ".repeat(40);
    let awkward = [
        "\tbuild\n\ttest\n",
        "all:\n\tbuild\n",
        " a\nb",
        "a\n\n",
        "a \nb ",
        "a\r\nb\r\n",
        "\n",
        "",
        " ",
        "a\n---\n...\n# b",
        "yes",
        "N",
        "on",
        "null",
        "Null",
        "~",
        "0777",
        "1e3",
        "12:30",
        "1_000",
        ".inf",
        "2026-01-01",
        "=",
        "<<",
        "a: b",
        "a #b",
        "a:",
        "a ",
        "\u{85}a\u{2028}b",
        "\u{feff}a",
        "\x1b[0m\x7f",
        "é\n日本",
        "🙂",
        "*a",
        "\"'\\",
        &long,
    ];
    let mut data: Value = awkward.iter().enumerate().map(|(index, text)| (format!("k{index}"), json!(text))).collect();
    ["y", "on", "1", "0777", "1e3", "1_000", "null", ".inf", "-", "2026-01-01", "0x1F"]
        .into_iter()
        .for_each(|key| data[key] = json!(key));
    east.create("/api/v1/namespaces/awkward/configmaps", &json!({"metadata": {"name": "texts"}, "data": data}));
    let visit =
        Visit::to(fleet().hub, "/resources?type=cm&namespace=awkward&open=configmaps/awkward/texts&only=east&tab=yaml");
    visit.wait_for_text(".yaml", "kind: ConfigMap");
    let yaml = visit.evaluate("document.querySelector('.yaml').textContent");
    let file = scratch_file("texts.yaml", yaml.as_str().unwrap());
    assert_eq!(
        east.kubectl(&format!("create --dry-run=client -o json -f {}", file.display())).json()["data"],
        data,
        "{yaml}"
    );
}
