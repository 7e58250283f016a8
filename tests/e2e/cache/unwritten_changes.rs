//! What a member answers may change although no object is written.

use serde_json::{Value, json};
use xtask::{Cluster, ClusterConfig, eventually, eventually_eq};

use super::setup::{CACHED, caching};
use crate::fleet_view::setup::{column, version_of};
use crate::writable::{grant, rule};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const GADGETS: &str = "/apis/a.example/v1/gadgets";

fn versions_with(colour: &Value) -> Value {
    let schema = json!({"type": "object", "properties": {"colour": colour}});
    json!([{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}])
}

#[test]
fn a_new_default_is_shown_although_kubefan_may_not_get_the_crd() {
    let member = Cluster::start("east");
    let names = json!({"plural": "gadgets", "kind": "Gadget"});
    let versions = versions_with(&json!({"type": "string"}));
    let spec = json!({"group": "a.example", "scope": "Cluster", "names": names, "versions": versions});
    member.create(CRDS, &json!({"metadata": {"name": "gadgets.a.example"}, "spec": spec}));
    let gadget = json!({"apiVersion": "a.example/v1", "kind": "Gadget", "metadata": {"name": "g"}});
    eventually("the CRD to be served", || member.post(GADGETS, &gadget).status == 201);
    grant(&member, "alice", None, &[rule("list,watch", "gadgets.a.example", "")]);
    let server = caching("gadgets", &[("east", &member.with_token("alice"))]);
    let view = server.fleet();
    let mut watch =
        view.stream(&format!("{GADGETS}?watch=true&resourceVersion={}", version_of(&view.get(GADGETS).ok())));

    let versions = versions_with(&json!({"type": "string", "default": "red"}));
    member.patch(&format!("{CRDS}/gadgets.a.example"), &json!({"spec": {"versions": versions}}));
    let cached_colour = || {
        let reply = view.get(GADGETS);
        json!([reply.header(CACHED), reply.ok()["items"][0]["colour"]])
    };
    eventually_eq(cached_colour, json!(["1", "red"]));
    assert_eq!(watch.change(), "ERROR 410");
}

#[test]
fn the_time_since_a_device_taint_was_added_moves() {
    let flags = "--feature-gates=DRADeviceTaints=true --runtime-config=resource.k8s.io/v1alpha3=true";
    let member = ClusterConfig::new("east").flags(flags).start();
    let rules = "/apis/resource.k8s.io/v1alpha3/devicetaintrules";
    let taint = json!({"key": "a.example/hot", "effect": "NoSchedule"});
    member.create(rules, &json!({"metadata": {"name": "hot"}, "spec": {"taint": taint}}));
    let server = caching("devicetaintrules", &[("east", &member)]);

    let cached_cell = || {
        let reply = server.fleet().tables().get(rules);
        assert_eq!(reply.header(CACHED), "1");
        column(&reply.ok(), "TimeAdded")
    };
    let first = cached_cell();
    eventually("the cell to move as the member's does", || {
        let cell = cached_cell();
        cell != first && cell == column(&member.tables().get(rules).ok(), "TimeAdded")
    });
}
