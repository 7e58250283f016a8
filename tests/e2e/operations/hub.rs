//! kubefan does the hub no harm, and leaves no trace.

use xtask::{Answer, Client, Record, Scripted, eventually_eq};

use crate::exclusive::exclusive_hub;

fn discovery(hub: &Client) -> (String, Vec<String>) {
    let index = hub.get("/openapi/v3").ok();
    let resources = hub.kubectl("api-resources -o wide");
    (resources.stdout + &resources.stderr, index["paths"].as_object().unwrap().keys().cloned().collect())
}

#[test]
fn a_namespace_is_deleted_while_all_members_hang_and_uninstall_restores_discovery() {
    let hub = exclusive_hub();
    eventually_eq(|| format!("{:?}", discovery(&hub)).contains("kubefan"), false);
    let before = discovery(&hub);
    // A request that waited for a member would make this test time out.
    let server = hub.install_and_serve("--member-timeout 5m");
    let known = Scripted::with_pods(&["web"]);
    let unknown = Scripted::start();
    server.add("known", &known);
    for member in [&known, &unknown] {
        member.on(|_| Some(Answer::never()));
    }
    server.write(&Record::new("unknown", &unknown));
    assert!(discovery(&hub).0.contains("fleet.kubefan.io"));

    let _controller = hub.run_controllers("namespace,garbagecollector,resourcequota");
    hub.create_namespace("doomed");
    hub.delete("/api/v1/namespaces/doomed");
    eventually_eq(|| hub.get("/api/v1/namespaces/doomed").status, 404);
    assert!(known.calls("/pods").is_empty(), "the hub's controllers read the mirror");
    let available = "get apiservices -l app.kubernetes.io/name=kubefan -o jsonpath={..conditions[*].status}";
    assert_eq!(hub.kubectl(available).clean(), "True True");

    hub.kubefan("uninstall").ok();
    eventually_eq(|| discovery(&hub), before);
}
