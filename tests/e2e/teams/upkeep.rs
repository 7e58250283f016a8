//! New types and labels, with no member's kubeconfig.

use serde_json::json;
use xtask::{ClusterConfig, eventually, eventually_eq};

use crate::shared::hub;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[test]
fn a_viewer_reads_a_new_type_that_is_aggregated_into_view_or_with_all_types_any() {
    let server = hub().sandbox("");
    let member = ClusterConfig::new("edge").controllers("clusterrole-aggregation").start();
    server.join(&member, "");
    for plural in ["widgets", "gadgets"] {
        let version =
            json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
        let spec = json!({"group": "new.test", "scope": "Cluster", "names": {"plural": plural, "kind": &plural[..6]}, "versions": [version]});
        member.create(CRDS, &json!({"metadata": {"name": format!("{plural}.new.test")}, "spec": spec}));
    }
    let labels = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let rules = [crate::writable::rule("get,list,watch", "widgets.new.test", "")];
    member.create(
        "/apis/rbac.authorization.k8s.io/v1/clusterroles",
        &json!({"metadata": {"name": "widgets", "labels": labels}, "rules": rules}),
    );
    let status = |plural: &str| server.fleet().get(&format!("/apis/new.test/v1/{plural}")).status;
    eventually_eq(|| [status("widgets"), status("gadgets")], [200, 403]);

    // The advised command finds the member by its server, in the user's own kubeconfig.
    let refusal = server.fleet().get("/apis/new.test/v1/gadgets").refused(403);
    let advised = refusal.split('`').nth(1).unwrap().strip_prefix("kubefan ").unwrap();
    let own = crate::configuration::setup::kubeconfig(&[("hub", hub()), ("edge-admin", &member)]);
    let join = |flags: &str| {
        let command = xtask::kubefan(&format!("{advised} -n {} {flags}", server.namespace()));
        command.env("KUBECONFIG", xtask::scratch_file("config", own.to_string())).run()
    };
    join("").ok();
    eventually_eq(|| status("gadgets"), 200);

    let output = join("--all-types");
    assert!(output.status.success() && output.stderr.contains("can read the Secrets of edge"), "{output:?}");
    join("").ok();
    let mut later = member.get(&format!("{CRDS}/gadgets.new.test")).ok()["spec"].take();
    later["names"] = json!({"plural": "gizmos", "kind": "Gizmo"});
    member.create(CRDS, &json!({"metadata": {"name": "gizmos.new.test"}, "spec": later}));
    eventually_eq(|| status("gizmos"), 200);
    for api in [server.fleet(), server.member("edge")] {
        api.get("/api/v1/secrets").refused(403);
        assert!([403, 405].contains(&api.get("/api/v1/nodes/any/proxy/pods").status));
    }

    join("--all-types=false").ok();
    let role = member.kubectl("get clusterroles -l kubefan.io/account -o jsonpath={..resources}").ok();
    assert!(role.contains("gizmos") && !role.contains('*') && !role.contains("secrets"), "{role}");
    hub()
        .kubefan_command(&format!("unjoin edge -n {} --member-kubeconfig", server.namespace()))
        .arg(member.kubeconfig())
        .run()
        .ok();
    eventually("no binding", || {
        member.kubectl("get clusterrolebindings -l kubefan.io/account -o name").ok().is_empty()
    });
}

#[test]
fn label_needs_only_the_hub_and_says_why_it_cannot() {
    let server = hub().sandbox("");
    let member = xtask::Scripted::start();
    server.add("east", &member);
    let label = |words: &str| hub().kubefan(&format!("label -n {} {words}", server.namespace()));
    assert_eq!(label("east env=prod region=eu").ok(), "east has env=prod, region=eu\n");
    assert_eq!(label("east env=dev region-").ok(), "east has env=dev\n");
    eventually_eq(|| server.get("/apis/proxy.kubefan.io/v1alpha1/clusters?labelSelector=env%3Ddev").names(), ["east"]);
    assert!(label("south env=prod").failed().contains("no record of south"));
    assert!(label("east kubefan.io/member=west").failed().contains("kubefan's own"));
}
