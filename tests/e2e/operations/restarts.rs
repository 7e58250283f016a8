//! Replicas stop and tokens change, and no request fails.

use std::sync::Arc;
use std::thread;

use serde_json::json;
use tokio::sync::Semaphore;
use xtask::{Scripted, Signal, eventually, eventually_eq};

use crate::writable::{clusters, server};

#[test]
fn on_sigterm_a_replica_turns_unready_serves_on_and_finishes_what_it_began() {
    let replica = clusters().hub.sandbox("--shutdown-delay-duration 3s --member-timeout 1m");
    let member = Scripted::with_pods(&["web"]);
    replica.add("slow", &member);
    let semaphore = Arc::new(Semaphore::new(0));
    let default_answer = member.default_answer();
    member.on_pods({
        let semaphore = semaphore.clone();
        move |call| {
            let semaphore = semaphore.clone();
            default_answer(call).after(async move { drop(semaphore.acquire().await) })
        }
    });
    let mut proxied_watch = replica.member("slow").stream("/api/v1/configmaps?watch=true");
    thread::scope(|scope| {
        let list = scope.spawn(|| replica.fleet().get("/api/v1/pods"));
        eventually("the list to reach the member", || !member.calls("/pods").is_empty());
        replica.process().signal(Signal::TERM);
        eventually("it to turn unready", || replica.get("/readyz").status >= 500);
        replica.fleet().get("/api/v1/configmaps").ok();

        assert_eq!(proxied_watch.line(), None);
        eventually("it to stop listening", || replica.try_get("/livez").is_err());
        semaphore.close();
        assert_eq!(list.join().unwrap().names(), ["web@slow"]);
    });
    replica.process().wait().ok();
}

#[test]
fn a_watch_ends_cleanly_on_sigterm_and_resumes_on_another_replica() {
    let other = server();
    let replica = clusters().hub.replica("");
    let east = &clusters().east;
    let collection = "/api/v1/namespaces/draining/configmaps";
    east.create_namespace("draining");
    ["east", "west"].into_iter().for_each(|member| drop(replica.wait_until_ready(member)));
    let watch_from = |object: &serde_json::Value| {
        format!("{collection}?watch=true&resourceVersion={}", object["metadata"]["resourceVersion"].as_str().unwrap())
    };
    let mut watch = replica.fleet().stream(&watch_from(&replica.fleet().get(collection).ok()));
    east.create(collection, &json!({"metadata": {"name": "before"}}));
    let last = watch.event();
    replica.process().signal(Signal::TERM);
    assert_eq!(watch.line(), None);
    replica.process().wait().ok();
    east.create(collection, &json!({"metadata": {"name": "between"}}));
    assert_eq!(other.fleet().stream(&watch_from(&last["object"])).change(), "ADDED between@east");
}

#[test]
fn no_request_fails_and_no_watch_ends_while_a_token_is_rotated() {
    let server = clusters().hub.sandbox("");
    let west = &clusters().west;
    let collection = "/api/v1/namespaces/rotating/configmaps";
    west.create_namespace("rotating");
    server.join(west, "");
    let mut watch = server.fleet().stream(&format!("{collection}?watch=true"));
    let rotate = format!("join west --rotate -n {} --member-kubeconfig", server.namespace());
    let rotation = clusters().hub.kubefan_command(&rotate).arg(west.kubeconfig()).spawn();
    eventually_eq(
        || {
            server.fleet().get(&format!("{collection}?strict=true")).ok();
            rotation.is_running()
        },
        false,
    );
    assert!(rotation.wait().ok().contains("Revoked the token"));
    west.create(collection, &json!({"metadata": {"name": "after"}}));
    assert_eq!(watch.change(), "ADDED after@west");
    assert_eq!(server.fleet().get(collection).names(), ["after@west"]);
}
