//! Custom resources, whose schemas, columns and selectable fields differ between members.

use serde_json::{Value, json};
use xtask::{Client, eventually_eq};

use super::setup::selecting;
use crate::fleet_view::setup::{column, serving};
use crate::shared::fleet;

const JOBS: &str = "/apis/queries.example.com/v1/namespaces/default/trainings";

fn define(member: &Client, is_newer: bool) {
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let mut spec = json!({"colour": {"type": "string"}, "interval": {"type": "string"}, "workers": open});
    let mut version = json!({"name": "v1", "served": true, "storage": true, "additionalPrinterColumns": [
        {"name": "Made At", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
    ]});
    if is_newer {
        spec["size"] = json!({"type": "integer"});
        version["selectableFields"] = json!([{"jsonPath": ".spec.colour"}]);
        let size = json!({"name": "Size", "type": "integer", "jsonPath": ".spec.size"});
        version["additionalPrinterColumns"].as_array_mut().unwrap().insert(0, size);
    }
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": spec}}});
    version["schema"] = json!({"openAPIV3Schema": schema});
    let names = json!({"plural": "trainings", "kind": "Training"});
    let spec = json!({"group": "queries.example.com", "scope": "Namespaced", "names": names, "versions": [version]});
    let definition = json!({"metadata": {"name": "trainings.queries.example.com"}, "spec": spec});
    member.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
    eventually_eq(|| member.get(JOBS).status, 200);
    eventually_eq(|| member.get("/openapi/v3").ok()["paths"]["apis/queries.example.com/v1"].is_object(), true);
}

fn create(member: &Client, name: &str, spec: Value) {
    let object =
        json!({"apiVersion": "queries.example.com/v1", "kind": "Training", "metadata": {"name": name}, "spec": spec});
    member.create(JOBS, &object);
}

#[test]
fn a_custom_type_is_queried_by_what_any_member_knows_of_it() {
    let old = &fleet().east;
    let new = &fleet().west;
    define(old, false);
    define(new, true);
    let pod = json!({"template": {"spec": {"containers": [{"image": "torch:2"}]}}});
    create(old, "a", json!({"colour": "blue", "interval": "10m", "workers": {"gpu": pod}}));
    create(
        old,
        "b",
        json!({"colour": "red", "interval": "1h", "workers": {"gpu": {"template": {"spec": {"containers": 7}}}}}),
    );
    create(new, "c", json!({"colour": "blue", "interval": "90s", "size": 10}));
    create(new, "d", json!({"size": 9}));
    let server = serving(&[("new", new), ("old", old)]);
    let list = |selector| server.fleet().get(&selecting(JOBS, selector));
    for (selector, wanted) in [
        ("spec.colour=blue", &["c@new", "a@old"][..]),
        ("spec.colour!=blue", &["d@new", "b@old"]),
        ("spec.size>9", &["c@new"]),
        ("spec.interval>=5m", &["a@old", "b@old"]),
        ("image=torch:2", &["a@old"]),
        ("spec.workers.anything.at.all=1", &[]),
        ("MADE_AT<1h,sortBy=-spec.interval,top=9", &["b@old", "a@old", "c@new", "d@new"]),
    ] {
        let reply = list(selector);
        assert_eq!(
            (reply.names(), reply.header("warning")),
            (wanted.iter().map(|it| it.to_string()).collect(), String::new()),
            "{selector}"
        );
        assert_eq!(reply.ok()["kind"], "TrainingList");
    }
    let by_column = list("SIZE<10");
    assert_eq!(by_column.names(), ["d@new"]);
    assert!(by_column.header("warning").contains("the column SIZE has no value in old"), "{by_column:?}");
    assert!(list("spec.color=blue").refused(400).contains("Did you mean `spec.colour`?"));
    let counts = server.fleet().tables().get(&selecting(JOBS, "countBy=spec.colour")).ok();
    assert_eq!(
        (column(&counts, "spec.colour"), column(&counts, "Count")),
        (["blue", "<none>", "red"].map(Value::from).into(), [2, 1, 1].map(Value::from).into())
    );
    let watch = server.fleet().get(&format!("{}&watch=true", selecting(JOBS, "MADE_AT<1h")));
    assert!(watch.refused(400).contains("cannot be watched"));
}
