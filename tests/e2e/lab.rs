//! The lab's own promises, on which the other suites rest.

use xtask::Plan;

#[test]
fn a_control_plane_keeps_its_data_across_a_restart_and_forgets_its_history_on_compaction() {
    let cluster = Plan::new("alone").flags("--watch-cache=false").controllers("serviceaccount").start();
    cluster.create_namespace("kept");
    xtask::eventually_eq(|| cluster.get("/api/v1/namespaces/kept/serviceaccounts").names(), ["default"]);
    cluster.service_account("kept", "default").get("/api/v1/pods").refused(403);
    let version = cluster.get("/api/v1/pods").ok()["metadata"]["resourceVersion"].take();
    cluster.stop();
    assert!(cluster.try_get("/readyz").is_err());
    cluster.restart();
    assert_eq!(cluster.kubectl("get namespace kept -o name").lines(), ["namespace/kept"]);
    cluster.compact();
    let exact = format!("/api/v1/pods?resourceVersionMatch=Exact&resourceVersion={}", version.as_str().unwrap());
    cluster.with_http2().get(&exact).refused(410);
}
