//! `join` and `unjoin`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use xtask::{Client, eventually_eq, free_port};

use super::membership::{ACCOUNT_PARTS, Membership, kubeconfig_of};
use super::relay::relayed;
use crate::writable::{clusters, grant, rule};

const FIXTURE: &str = include_str!("../../fixtures/member-secret.yaml");

fn on_east(name: &'static str) -> Membership {
    Membership::new(&clusters().hub, &clusters().east, name)
}

fn may(account: &Client, verb: &str, resource: &str) -> bool {
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let attributes = json!({"verb": verb, "resource": resource, "subresource": subresource});
    let review = json!({"spec": {"resourceAttributes": attributes}});
    account.create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review)["status"]["allowed"] == true
}

#[test]
fn a_viewers_account_only_reads_and_a_repeat_keeps_what_it_does_not_name() {
    let east = on_east("viewing");
    let first = east.join("--label env=prod --label tier=gold");
    let token = east.token();
    let account = east.account();
    assert!(first.ok().starts_with("Joined viewing (viewer, env=prod, tier=gold)"), "{first:?}");
    assert!(!format!("{first:?}").contains(&token));
    assert!(may(&account, "watch", "pods") && may(&account, "get", "pods/log"));
    for (verb, resource) in [
        ("get", "secrets"),
        ("get", "pods/exec"),
        ("get", "nodes/proxy"),
        ("create", "pods"),
        ("create", "serviceaccounts/token"),
        ("impersonate", "users"),
    ] {
        assert!(!may(&account, verb, resource), "{verb} {resource}");
    }

    east.join("--with-secrets --label tier-").ok();
    eventually_eq(|| may(&account, "list", "secrets"), true);
    let version = east.record()["metadata"]["resourceVersion"].take();
    assert!(east.join("").ok().starts_with("Joined viewing (viewer with Secrets, env=prod)"));
    assert_eq!(east.record()["metadata"]["resourceVersion"], version);
    east.join("--with-secrets=false").ok();
    eventually_eq(|| may(&account, "list", "secrets"), false);

    assert!(east.is_bound_to_view());
    assert!(east.join("--access impersonate").stderr.contains("is cluster-admin on viewing"));
    assert!(!east.is_bound_to_view());
    eventually_eq(|| [may(&account, "impersonate", "users"), may(&account, "list", "pods")], [true, false]);
    assert!(east.join("--with-secrets").failed().contains("is for viewers"));
    assert!(east.token() == token && east.counts() == [1; 4]);

    east.join("--access viewer").ok();
    assert!(east.unjoin().ok().contains("Removed the account"));
    assert!(!east.has_record() && east.counts() == [0; 4] && !east.is_bound_to_view());
    assert!(east.unjoin().ok().contains("has no account"));
}

/// The fixture, with the values that `record` holds.
fn fixture_like(record: &Value, member: &Client) -> Value {
    let note = |key: &str| record["metadata"]["annotations"][format!("kubefan.io/{key}")].as_str().unwrap();
    let filled = FIXTURE
        .replace("CLUSTER_UID", note("cluster-uid"))
        .replace("ACCOUNT_ID", note("account"))
        .replace("ANCHOR_NAME", note("token-secret"))
        .replace("SERVER_URL", &member.url())
        .replace("AUTHORITY", &STANDARD.encode(member.authority_pem()))
        .replace("BEARER_TOKEN", kubeconfig_of(record)["users"][0]["user"]["token"].as_str().unwrap());
    serde_saphyr::from_str(&filled).unwrap()
}

#[test]
fn the_record_has_the_form_of_the_fixture_and_the_fixture_is_taken_for_a_record() {
    let east = on_east("east");
    east.join("--label env=prod --with-secrets").ok();
    let written = east.record();
    let token = east.token();
    east.hub.delete(&east.record_path());
    east.hub.create("/api/v1/namespaces/east/secrets", &fixture_like(&written, &east.member));
    let opened = east.record();
    for part in ["/type", "/metadata/labels", "/metadata/annotations"] {
        assert_eq!(written.pointer(part), opened.pointer(part));
    }
    assert!(kubeconfig_of(&written) == kubeconfig_of(&opened));
    assert!(east.join("").ok().starts_with("Joined east (viewer with Secrets, env=prod)"));
    assert!(east.token() == token);
}

#[test]
fn a_name_is_never_taken_from_another_cluster_or_another_author() {
    let east = on_east("taken");
    let west = Membership { member: Client::clone(&clusters().west), ..east.clone() };
    east.join("").ok();
    assert!(west.join("").failed().contains("joined to a different cluster"));
    assert!(west.unjoin().failed().contains("a different cluster"));
    assert!(east.has_record() && east.counts() == [1; 4] && west.counts() == [0; 4]);

    let note = |key: &str, value: Value| json!({"metadata": {"annotations": {format!("kubefan.io/{key}"): value}}});
    east.hub.patch(&east.record_path(), &note("cluster-uid", Value::Null));
    assert!(east.join("").failed().contains("which join did not write"));
    east.hub.patch(&east.record_path(), &note("format", "2".into()));
    assert!(east.join("").failed().contains("a format that this kubefan does not know"));
}

#[test]
fn a_failed_join_undoes_its_own_changes_and_no_others() {
    let hub = &clusters().hub;
    let admin = on_east("undone");
    grant(hub, "onlooker", None, &[rule("get,list", "namespaces,secrets", "")]);
    let onlooker = Membership { hub: hub.user("onlooker"), ..admin.clone() };
    let complaint = onlooker.join("").failed();
    assert!(complaint.contains("cannot store its record") && complaint.contains("were undone"), "{complaint}");
    assert_eq!(admin.counts(), [0; 4]);

    let no_tokens = [rule("*", "*.rbac.authorization.k8s.io", ""), rule("*", "namespaces,secrets,serviceaccounts", "")];
    grant(&admin.member, "deputy", None, &no_tokens);
    let complaint = Membership { member: clusters().east.user("deputy"), ..admin.clone() }.join("").failed();
    assert!(complaint.contains("cannot get a token") && complaint.contains("were undone"), "{complaint}");
    assert!(!admin.has_record() && admin.counts() == [0; 4]);

    admin.join("").ok();
    let record = admin.record();
    onlooker.join("--access impersonate --rotate").failed();
    assert!(admin.record() == record && admin.counts() == [1; 4]);
    let account = admin.account();
    eventually_eq(|| [may(&account, "impersonate", "users"), may(&account, "list", "pods")], [false, true]);
}

#[test]
fn a_join_killed_after_any_of_its_writes_is_completed_by_the_next() {
    let west = Membership::new(&clusters().hub, &clusters().west, "killed");
    for writes in 1..=ACCOUNT_PARTS.len() + 1 {
        let caught = Arc::new(AtomicBool::new(false));
        let holds = {
            let west = west.clone();
            let caught = caught.clone();
            move || {
                let written = ACCOUNT_PARTS.get(writes - 1).map_or_else(|| west.has_record(), |it| west.count(it) > 0);
                written && !caught.swap(true, Ordering::SeqCst)
            }
        };
        let doomed = match writes <= ACCOUNT_PARTS.len() {
            true => Membership { member: relayed(&west.member, holds), ..west.clone() },
            false => Membership { hub: relayed(&west.hub, holds), ..west.clone() },
        };
        let process = doomed.command("join", "--access impersonate").spawn();
        process.wait_until("make its write", || caught.load(Ordering::SeqCst));
        process.kill();
        assert_eq!(west.counts().iter().sum::<usize>() + usize::from(west.has_record()), writes);

        west.join("--access impersonate").ok();
        assert!(may(&west.account(), "impersonate", "users"), "after {writes} writes");
        assert_eq!(west.counts(), [1; 4], "after {writes} writes");
        west.unjoin().ok();
    }
}

#[test]
fn unjoin_works_when_the_member_is_gone_and_finds_the_account_when_it_returns() {
    let east = on_east("gone");
    east.join("--member-namespace default").ok();
    let nowhere = Client::new(free_port(), east.member.authority_pem());
    let said = Membership { member: nowhere, ..east.clone() }.unjoin();
    assert!(said.status.success() && said.stderr.contains("left on gone"), "{said:?}");
    // The record still led to the member, so the token deleted its ServiceAccount.
    assert!(!east.has_record() && east.counts() == [1, 1, 0, 1]);
    assert!(east.unjoin().ok().contains("Removed the account default/kubefan-gone-"));
    assert_eq!(east.counts(), [0; 4]);
}

#[test]
fn the_server_opens_the_fixture() {
    let east = on_east("stored");
    let server = clusters().hub.sandbox("");
    east.join("--with-secrets").ok();
    let secrets = format!("/api/v1/namespaces/{}/secrets", server.namespace());
    east.hub.create(&secrets, &fixture_like(&east.record(), &east.member));
    let cluster = server.wait_until_ready("east");
    assert_eq!(cluster["metadata"]["labels"]["env"], "prod");
    assert_eq!((&cluster["spec"]["access"], &cluster["spec"]["withSecrets"]), (&json!("viewer"), &json!(true)));
    server.member("east").get("/api/v1/namespaces/default/secrets").ok();
}
