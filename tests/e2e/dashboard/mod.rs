//! `kubefan find`, `where`, `capacity` and `ui`.

mod browser;
mod capacity;
mod contexts;
mod duplicates;
mod exit_status;
mod find;
mod find_faults;
mod incident;
mod page;
mod page_server;
mod release_gate;
mod retries;
mod where_;
mod where_filters;

use serde_json::{Value, json};
use xtask::{Client, Output, Scripted, Type};

pub use self::page::Page;

/// The standard output of a command that must have exited with the status of an incomplete answer.
#[track_caller]
pub fn incomplete(output: &Output) -> &str {
    assert_eq!(output.status.code(), Some(3), "{output:?}");
    &output.stdout
}

#[track_caller]
pub fn incomplete_json(output: &Output) -> Value {
    serde_json::from_str(incomplete(output)).unwrap()
}

/// Each line with single spaces, whatever the exit status.
fn lines(output: &Output) -> Vec<String> {
    output.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// The text at `pointer` in each element.
#[track_caller]
fn each(list: &Value, pointer: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|it| it.pointer(pointer).unwrap().as_str().unwrap().to_owned()).collect()
}

/// Each copy in the JSON of `where`, as in `east Healthy`.
#[track_caller]
fn copies(located: &Value) -> Vec<String> {
    let [clusters, health] = ["/cluster", "/health"].map(|field| each(&located["objects"][0]["copies"], field));
    clusters.iter().zip(health).map(|(cluster, health)| format!("{cluster} {health}")).collect()
}

/// The clusters in the JSON of `capacity`.
#[track_caller]
fn counted(capacity: &Value) -> Vec<String> {
    capacity["clusters"].as_object().unwrap().keys().cloned().collect()
}

/// One kubeconfig with a context of each name. The first is current.
fn kubeconfig(contexts: &[(&str, &Client)]) -> Value {
    let mut whole = contexts[0].1.kubeconfig_json(contexts[0].0);
    for list in ["clusters", "users", "contexts"] {
        whole[list] = contexts.iter().map(|(name, client)| client.kubeconfig_json(name)[list][0].take()).collect();
    }
    whole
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
