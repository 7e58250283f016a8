//! A typo never reads as "nothing found", and a query widens nobody's access.

use super::setup::{ask, oncall, selecting};
use crate::fleet_view::setup::{MIRROR, pods};

#[test]
fn a_key_that_the_type_cannot_have_is_refused_with_the_nearest() {
    for (resource, selector, wanted) in [
        ("pods", "STATSU!=Running", "pods have no such column. Did you mean `STATUS`?"),
        ("pods", "status.phas=Running", "pods have no field `status.phas`. Did you mean `status.phase`?"),
        ("pods", "imgae=~web", "Did you mean `image`?"),
        ("pods", "phase=Running", "Did you mean `status.phase`?"),
        ("pods", "status=Running", "such as `status.phase`, or the printed column `STATUS`"),
        ("pods", "spec.containers.image=web", "Did you mean `spec.containers[*]`?"),
        ("pods", "spec.containers[*].imag=~web", "Did you mean `spec.containers[*].image`?"),
        ("pods", r#"status.conditions[?(@.typ=="Ready")].status=True"#, "Did you mean `status.conditions[*].type`?"),
        ("pods", "metadata.labels.app.kubernetes.io/name=web", "A key with dots is written ['a.example/b']"),
        ("pods", "..imagee=web", "have no field `imagee`"),
        ("pods", "status.startTime>2d", "is a time"),
        ("pods", "spec.hostPID=yes", "is true or false"),
        ("pods", "sortBy=restart,top=1", "Did you mean `restarts`?"),
        ("pods", "countBy=NODES", "Did you mean `NODE`?"),
        ("pods", "sortby=name", "Did you mean `sortBy`?"),
        ("pods", "image=~log4j(", "bad regular expression at `(`"),
        ("services", "image=web", "services have no pod template"),
        ("deployments", "restarts>1", "deployments.apps have no `restarts`: pods have"),
    ] {
        let error = ask(&format!("{resource}.fleet"), selector).failed();
        assert!(error.contains("BadRequest") && error.contains(wanted), "{selector}: {error}");
    }
}

#[test]
fn a_key_is_checked_where_there_are_no_objects_and_in_a_watch() {
    let view = oncall().hub.fleet();
    for selector in ["STATSU=Running", "status.phas=Running", "spec.nodeNam=~a"] {
        let path = selecting(&pods("no-such-namespace"), selector);
        let version = view.get(&pods("oncall")).ok()["metadata"]["resourceVersion"].take();
        for more in [
            String::new(),
            "&watch=true".to_owned(),
            format!("&watch=true&resourceVersion={}", version.as_str().unwrap()),
        ] {
            assert!(view.get(&format!("{path}{more}")).refused(400).contains("Did you mean"), "{selector}{more}");
        }
    }
    assert!(view.get(&selecting(&pods("oncall"), "CLUSTER=wets")).refused(404).contains("no cluster \"wets\""));
}

#[test]
fn the_right_to_one_name_is_not_widened_by_a_query() {
    let hub = oncall().hub;
    hub.create_namespace("oncall");
    hub.kubectl("create role one -n oncall --verb list --resource pods.fleet.kubefan.io --resource-name web-0 --resource-name ~web")
        .ok();
    hub.kubectl("create rolebinding one -n oncall --role one --user one-name").ok();
    hub.kubectl("create role own -n oncall --verb list --resource pods --resource-name web-0 --resource-name ~web")
        .ok();
    hub.kubectl("create rolebinding own -n oncall --role own --user one-name").ok();
    hub.kubectl("create clusterrolebinding one-name --clusterrole kubefan-reader --user one-name").ok();
    let user = hub.user("one-name");
    for (client, path) in [(user.fleet(), pods("oncall")), (user, format!("{MIRROR}/namespaces/oncall/pods"))] {
        let list = |selector| client.get(&selecting(&path, selector));
        xtask::eventually_eq(|| list("metadata.name=web-0,restarts=0").status, 200);
        assert_eq!(list("metadata.name=web-0,restarts=0").names().len(), 3);
        for selector in
            ["metadata.name=~web", r#"spec.containers[?(@.name=="a,metadata.name=web-0,b")].image!=c"#, "countBy=name"]
        {
            let reply = client.tables().get(&selecting(&path, selector));
            assert_eq!(reply.status, 403, "{selector}: {}", reply.text());
        }
    }
}
