//! `kubefan where`, `capacity` and `ui`.

mod browser;
mod capacity;
mod page_server;
mod where_;

use serde_json::{Value, json};
use xtask::{Client, Command, Process, Scripted, Type};

/// A running `kubefan ui`.
struct Page {
    origin: String,
    token: String,
    process: Process,
}

impl Page {
    fn through(client: &Client) -> Page {
        Page::from(client.kubefan_command("ui --no-open"))
    }

    fn from(command: Command) -> Page {
        let process = command.spawn();
        process.wait_for_output("Ctrl-C");
        let printed = process.stdout();
        let address = printed.lines().next().and_then(|line| line.strip_prefix("Dashboard: ")).unwrap();
        let (origin, token) = address.split_once("/#token=").unwrap();
        Page { origin: origin.to_owned(), token: token.to_owned(), process }
    }
}

fn deployments(namespace: &str) -> String {
    format!("/apis/apps/v1/namespaces/{namespace}/deployments")
}

/// The Deployment `web`, of three replicas, fully rolled out.
fn deploy_web(cluster: &Client, namespace: &str, image: &str, ready: u32) {
    cluster.create_namespace(namespace);
    let labels = json!({"app": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": image}]}});
    let spec = json!({"replicas": 3, "selector": {"matchLabels": labels}, "template": template});
    cluster.create(&deployments(namespace), &json!({"metadata": {"name": "web", "labels": labels}, "spec": spec}));
    report_ready(cluster, namespace, ready);
}

fn report_ready(cluster: &Client, namespace: &str, ready: u32) {
    let status = json!({
        "observedGeneration": 1, "replicas": 3, "updatedReplicas": 3, "readyReplicas": ready, "availableReplicas": ready,
    });
    cluster.patch(&format!("{}/web/status", deployments(namespace)), &json!({"status": status}));
}

/// A member that holds a Deployment which no real one would accept.
fn member_with(deployment: Value) -> Scripted {
    let member = Scripted::start();
    member.offer(Type::namespaced("apps/v1", "deployments", "Deployment"));
    member.put("deployments", deployment);
    member
}
