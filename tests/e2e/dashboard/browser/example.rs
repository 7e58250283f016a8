//! The program that `docs/guides/clients.md` prints.

use xtask::{Command, free_port, scratch_file};

use crate::dashboard::{deploy_web, deployments, report_ready};
use crate::shared::{fleet, hub};

const MANUAL: &str = include_str!("../../../../docs/guides/clients.md");

#[test]
#[ignore = "run by `cargo xtask browser`"]
fn the_example_lists_then_watches_and_names_a_missing_member() {
    let server = hub().sandbox("");
    let east = &fleet().east;
    let west = xtask::Cluster::start("west");
    for member in [east, &west] {
        deploy_web(member, "example", "web:1", 3);
        server.add(member.name(), member);
    }
    let port = free_port();
    let proxy = server.kubectl_command(&format!("proxy --port {port}")).spawn();
    proxy.wait_for_output("Starting to serve");
    let program = MANUAL.split_once("```js\n").and_then(|(_, rest)| rest.split("```").next()).unwrap();
    let node = Command::new("node").arg(scratch_file("follow.mjs", program));
    let node = node.words(&format!("http://127.0.0.1:{port} example")).spawn();

    node.wait_for_output("web@east 3/3, web@west 3/3 (complete)\n");
    report_ready(&west, "example", 1);
    node.wait_for_output("web@east 3/3, web@west 1/3 (complete)\n");
    west.stop();
    node.wait_for_output("web@east 3/3 (unknown: west)\n");
    east.delete(&format!("{}/web", deployments("example")));
    node.wait_for_output("none (unknown: west)\n");
    west.restart();
    node.wait_for_output("\nweb@west 1/3 (complete)\n");
}
