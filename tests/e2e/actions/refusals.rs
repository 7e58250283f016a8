//! What the fleet view refuses, and what it says of that beforehand and afterwards.

use std::env;

use xtask::{Command, Output, eventually, kubefan_binary, scratch_file};

use super::setup::{Twins, members, server};
use crate::configuration::setup::{kubeconfig, kubectl};
use crate::writable::{self, clusters, grant, grant_reader, rule};

fn shell(kubeconfig: &std::path::Path, line: &str) -> Output {
    let folders = [kubectl(), kubefan_binary()].map(|program| program.parent().unwrap().display().to_string());
    let path = format!("{}:{}", folders.join(":"), env::var("PATH").unwrap());
    Command::new("sh").arg("-c").arg(line).env("PATH", path).env("KUBECONFIG", kubeconfig).run()
}

#[track_caller]
fn advised(refusal: &str) -> &str {
    let command = refusal.split_once("Run `").and_then(|(_, rest)| rest.split('`').next());
    command.unwrap_or_else(|| panic!("no command in {refusal}"))
}

#[test]
fn a_plain_name_is_refused_with_a_command_that_works() {
    let twins = Twins::new("plain");
    members()[0].kubectl("delete -n plain deployment/web pod/web-1 node/plain").ok();
    let contexts = scratch_file("contexts", server().kubefan("kubeconfig").clean());
    for words in [
        "scale deployment/web --replicas 4",
        "rollout restart deployment/web",
        "set image deployment/web app=web:2",
        "label deployment/web tier=front",
        "cordon plain",
        "exec web-1 -- id",
        "delete pod web-1",
    ] {
        let output = twins.kubectl(words);
        assert!(output.stderr.contains("does not say which cluster"), "{words}: {output:?}");
        assert!(advised(&output.stderr).contains("@west"), "{output:?}");
        shell(&contexts, advised(&output.stderr)).ok();
    }
    let changed = twins.on_west("deployment/web", ".spec.replicas} {.metadata.labels.tier} {..image");
    assert_eq!([changed, twins.on_west("node/plain", ".spec.unschedulable")], ["4 front web:2", "true"]);
    assert_eq!(twins.on_west("pod/web-1", ".kind"), "");
    let refusal = twins.kubectl("delete configmap/settings").failed();
    assert!(refusal.contains("settings@east` (it is also on: west)"), "{refusal}");
    // kubectl reads the object first.
    let refusal = twins.kubectl("label configmap/settings a=b").failed();
    assert!(refusal.contains("ask for one of settings@east, settings@west"), "{refusal}");
}

#[test]
fn new_objects_and_collections_are_refused_with_the_members_own_context() {
    let twins = Twins::new("whole");
    let copy =
        scratch_file("copy.yaml", twins.kubectl("get configmap settings@west -o yaml").ok().replace("red", "blue"));
    for (words, cause) in [
        (format!("apply -f {}", copy.display()), "does not apply. Run `kubectl --context fleet@west -n whole apply"),
        (format!("apply --server-side -f {}", copy.display()), "does not apply. Run `kubectl --context fleet@west"),
        (format!("create -f {}", copy.display()), "does not create objects. Run `kubectl --context fleet@west"),
        (format!("replace --force -f {}", copy.display()), "fleet@west -n whole replace --force -f FILE"),
        ("create configmap new".to_owned(), "does not create objects. Run `kubectl --context fleet@east"),
    ] {
        let refusal = twins.kubectl(&words).failed();
        assert!(refusal.contains(cause), "{words}: {refusal}");
    }
    let refusal = server().fleet().send("DELETE", "/api/v1/namespaces/whole@west/configmaps", "").refused(405);
    assert_eq!(advised(&refusal), "kubectl --context fleet@west -n whole delete configmaps --all");
    let mirrored = "/apis/fleet.kubefan.io/v1alpha1/namespaces/whole/configmaps/settings@west";
    assert!(server().send("DELETE", mirrored, "").refused(405).contains("the mirror is read-only"));
    assert!(
        twins
            .kubectl("label configmap/settings@west kubefan.io/cluster=east --overwrite")
            .failed()
            .contains("only the fleet")
    );
    server().fleet().send("DELETE", "/api/v1/namespaces/whole@east/configmaps/settings@west", "").refused(400);
    assert!(server().member("west").kubectl("get -n whole pod web-1@west").failed().contains("ask for web-1"));
    assert_eq!(twins.on_west("configmap/settings", ".data.colour"), "red");
    twins.check();
}

#[test]
fn each_missing_flag_or_grant_is_named_and_can_i_agrees() {
    let twins = Twins::new("grants");
    let hub = &clusters().hub;
    let _registered = writable::server();
    let restart = "rollout restart -n grants deployment/web@west";
    let exec = "exec -n grants web-1@west -- id";
    let can_patch = |fleet: &xtask::Client, name: &str| {
        fleet.kubectl(&format!("auth can-i patch -n grants deployments.apps/{name}")).stdout.starts_with("yes")
    };
    let read_only = hub.replica("");
    assert!(read_only.fleet().kubectl(restart).failed().contains("need `kubefan serve --allow-writes`"));
    assert!(!can_patch(&read_only.fleet(), "web@west"));
    let verbs =
        |fleet: xtask::Client| fleet.kubectl("api-resources --api-group apps --verbs delete,patch,update -o name").ok();
    assert!(verbs(read_only.fleet()).is_empty() && verbs(hub.fleet()).contains("deployments.apps"));
    assert!(hub.fleet().kubectl(&restart.replace("west", "east")).failed().contains("a viewer member is read-only"));

    let on_call = hub.user("on-call").fleet();
    grant_reader(hub, "on-call");
    grant(
        members()[1],
        "on-call",
        Some("grants"),
        &[rule("get,list", "deployments.apps", ""), rule("get", "pods", "")],
    );
    let refusal = on_call.kubectl(restart).failed();
    assert!(
        refusal.contains("create resource \"clusters/write\"") && refusal.contains("patch resource \"clusters/proxy\"")
    );
    assert!(on_call.kubectl(exec).failed().contains("create resource \"clusters/connect\""));

    let own = [
        rule("create", "clusters/write,clusters/connect.proxy.kubefan.io", "west"),
        rule("patch", "clusters/proxy.proxy.kubefan.io", "west"),
    ];
    grant(hub, "on-call", None, &own);
    eventually("the member's own refusal", || {
        on_call.kubectl(restart).failed().contains("cannot patch resource \"deployments\"")
    });
    assert!(!can_patch(&on_call, "web@west"));
    grant(
        members()[1],
        "on-call",
        Some("grants"),
        &[rule("patch", "deployments.apps", ""), rule("get,create", "pods/exec", "")],
    );
    eventually("the member's grant", || can_patch(&on_call, "web@west"));
    assert!(!can_patch(&on_call, "web@east") && !can_patch(&on_call, "web"));
    assert!(on_call.kubectl("auth can-i --list -n grants@west").ok().contains("patch"));
    on_call.kubectl(restart).clean();
    eventually("the tunnel", || on_call.kubectl(exec).stdout.starts_with("west ran"));
    twins.check();
}

#[test]
fn local_mode_writes_with_the_users_own_credentials_only_when_asked_to() {
    let twins = Twins::new("own");
    let config =
        kubeconfig(&[("east", members()[0]), ("west", members()[1]), ("alice", &members()[1].with_token("alice"))]);
    let config = scratch_file("config", config.to_string());
    let local = |words: &str| shell(&config, &format!("kubefan local {words}"));
    let refusal = local("--contexts '!alice' -- kubectl -n own scale deployment/web@west --replicas 5").failed();
    assert!(refusal.contains("need --allow-writes"), "{refusal}");
    shell(&config, advised(&refusal)).clean();
    assert_eq!(twins.on_west("deployment/web", ".spec.replicas"), "5");
    let create = "-- kubectl --context fleet@west -n own create configmap new";
    assert!(local(create).failed().contains("need --allow-writes"));
    local(&format!("--allow-writes {create}")).ok();
    assert!(local("--allow-writes -- kubectl -n own exec web-1@west -- id").ok().starts_with("west ran"));
    assert!(
        local("--allow-writes -- kubectl -n own delete pod web-1@alice").failed().contains("User \"alice\" cannot")
    );
    twins.check();
}
