//! Several grants, to a user and to her groups, give exactly their own pairs of fleet and namespace.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use xtask::{Client, Cluster, eventually_eq};

use super::setup::{Company, PROXY};
use crate::cache::setup::wait_for_state;
use crate::configuration::setup::fleet;
use crate::writable::{grant, rule};

const MIRROR: &str = "/apis/fleet.kubefan.io/v1alpha1";
const NAMESPACES: [&str; 2] = ["team-shop", "team-pay"];
const TYPES: [&str; 3] = ["configmaps", "secrets", "serviceaccounts"];
/// Each member, and its fleet.
const MEMBERS: [(&str, &str); 4] = [("east", "prod"), ("north", "dev"), ("real", "prod"), ("west", "prod")];

/// Each member has an object `note` of each type in each namespace, which says where it is.
fn populate(cluster: &Cluster) {
    for namespace in NAMESPACES {
        cluster.create_namespace(namespace);
        for plural in TYPES {
            let annotations = json!({"origin": format!("{}/{namespace}/{plural}", cluster.name())});
            let note = json!({"metadata": {"name": "note", "annotations": annotations}});
            cluster.create(&format!("/api/v1/namespaces/{namespace}/{plural}"), &note);
        }
    }
}

fn origins(answer: &str) -> BTreeSet<String> {
    let marked = answer.split("\"origin\":\"").skip(1);
    marked.filter_map(|rest| rest.split('"').next()).map(str::to_owned).collect()
}

fn acting_as(hub: &Client, user: &str, groups: &[&str]) -> Client {
    let user = hub.with_header("impersonate-user", user);
    groups.iter().fold(user, |client, group| client.with_header("impersonate-group", group))
}

/// What alice's three grants give, as `MEMBER/NAMESPACE/TYPE`.
fn is_granted_to_alice(member: &str, namespace: &str, plural: &str) -> bool {
    is_granted_to_the_team(member, namespace, plural)
        || (member == "north" && (namespace == "team-pay" || plural == "serviceaccounts"))
}

fn is_granted_to_the_team(member: &str, namespace: &str, plural: &str) -> bool {
    member != "north" && namespace == "team-shop" && plural != "secrets"
}

/// Reads each type in each namespace by every route, and compares each answer with what is granted.
fn check_every_route(user: &Client, is_granted: fn(&str, &str, &str) -> bool) {
    for (namespace, plural) in NAMESPACES.into_iter().flat_map(|namespace| TYPES.map(|plural| (namespace, plural))) {
        let expected = |reaches: &dyn Fn(&str, &str) -> bool| -> BTreeSet<String> {
            let members =
                MEMBERS.iter().filter(|(name, fleet)| reaches(name, fleet) && is_granted(name, namespace, plural));
            members.map(|(name, _)| format!("{name}/{namespace}/{plural}")).collect()
        };
        let collection = format!("/namespaces/{namespace}/{plural}");
        let read = |api: &Client, path: String| origins(&api.get(&path).text());

        for query in ["", "?live=true", "?watch=true&timeoutSeconds=1&fieldSelector=metadata.name%3Dnote"] {
            // Watches wait for their timeout, so only one type is watched.
            if query.contains("watch") && plural != "configmaps" {
                continue;
            }
            let what = format!("{collection}{query}");
            for fleet in ["prod", "dev"] {
                let found = read(&user.named_fleet(fleet), format!("/api/v1{what}"));
                assert_eq!(found, expected(&|_, own| own == fleet), "{what} of {fleet}");
            }
            assert_eq!(read(&user.fleet(), format!("/api/v1{what}")), BTreeSet::new(), "{what} of all");
            let on_mirror = expected(&|_, _| plural != "secrets");
            assert_eq!(read(user, format!("{MIRROR}{what}")), on_mirror, "{what} on the mirror");
        }
        for (member, fleet) in MEMBERS {
            let wanted = expected(&|name, _| name == member);
            let own_url = user.named_fleet(fleet).at(&format!("/members/{member}"));
            let note = format!("/api/v1{collection}/note");
            assert_eq!(read(&own_url, format!("/api/v1{collection}")), wanted, "{collection} on {member}");
            assert_eq!(read(&own_url, note.clone()), wanted, "{note} on {member}");
            assert_eq!(read(&user.named_fleet(fleet), format!("{note}@{member}")), wanted, "{note}@{member}");

            let asked = json!({"verb": "list", "namespace": namespace, "resource": plural});
            let review = json!({"spec": {"resourceAttributes": asked}});
            let answer = own_url.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review).json();
            assert_eq!(answer["status"]["allowed"] == true, !wanted.is_empty(), "{asked} on {member}: {answer}");
        }
    }
}

#[test]
fn a_user_with_several_grants_reads_exactly_their_pairs_and_nothing_on_the_hub() {
    let company = Company::serving("--cache configmaps,serviceaccounts --allow-writes");
    let hub = &company.hub;
    company.add_impersonated("prod");
    for cluster in fleet().members().into_iter().chain([hub.real(), hub]) {
        populate(cluster);
    }
    // On the impersonate member, only the grants hold them back.
    for user in ["alice", "bob"] {
        grant(hub.real(), user, None, &[rule("*", "*", ""), json!({"verbs": ["*"], "nonResourceURLs": ["*"]})]);
    }
    // Bob's rights on the hub have nothing to do with the fleet.
    grant(hub, "bob", Some("team-pay"), &[rule("*", "*", "")]);
    let role =
        json!({"metadata": {"name": "account-reader"}, "rules": [rule("get,list,watch", "serviceaccounts", "")]});
    hub.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", &role);

    hub.kubefan("grant --group shop-team --fleet prod -n team-shop").ok();
    hub.kubefan("grant --user alice --fleet dev -n team-pay --role edit").clean();
    hub.kubefan("grant --group auditors --fleet dev --role account-reader").clean();
    hub.kubefan("grant --user zoe --fleet dev -n not-on-the-hub").clean();
    hub.get("/api/v1/namespaces/not-on-the-hub").refused(404);
    for (member, _) in MEMBERS {
        wait_for_state(&company.server, member, "Current");
    }
    let zoe = acting_as(hub, "zoe", &[]).named_fleet("dev");
    eventually_eq(|| zoe.get("/api/v1/namespaces/not-on-the-hub/pods").status, 200);

    let alice = acting_as(hub, "alice", &["shop-team", "auditors"]);
    let bob = acting_as(hub, "bob", &["shop-team"]);
    let cached = alice.named_fleet("prod").get("/api/v1/namespaces/team-shop/configmaps");
    assert_eq!(cached.header("kubefan-cached-clusters"), "3");
    std::thread::scope(|threads| {
        threads.spawn(|| check_every_route(&alice, is_granted_to_alice));
        threads.spawn(|| check_every_route(&bob, is_granted_to_the_team));
        check_every_route(&acting_as(hub, "eve", &[]), |_, _, _| false);
    });

    for plural in TYPES {
        alice.named_fleet("prod").get(&format!("/api/v1/{plural}")).refused(403);
        let everywhere = origins(&alice.get(&format!("{MIRROR}/{plural}")).text());
        let of_auditors = NAMESPACES.map(|namespace| format!("north/{namespace}/serviceaccounts"));
        assert_eq!(everywhere, of_auditors.into_iter().filter(|_| plural == "serviceaccounts").collect());
    }
    alice.named_fleet("dev").get("/api/v1/nodes").ok();
    alice.named_fleet("prod").get("/api/v1/nodes").refused(403);
    let on_real = alice.named_fleet("prod").at("/members/real");
    on_real.get("/metrics").refused(403);
    on_real.send("DELETE", "/api/v1/namespaces/team-shop/configmaps/note?dryRun=All", "").refused(403);
    alice
        .named_fleet("dev")
        .at("/members/north")
        .post("/api/v1/namespaces/team-pay/configmaps", &json!({}))
        .refused(403);

    // On kubefan's own port a member's first URL is open too, and gives the same.
    let direct = company.server.with_user_of(&company.teammate("bob"));
    direct.member("west").get("/api/v1/namespaces/team-shop/configmaps").ok();
    direct.member("west").get("/api/v1/namespaces/team-pay/configmaps").refused(403);
    direct.member("north").get("/version").refused(403);

    let hub_rules = |user: &Client, namespace: &str| -> BTreeSet<String> {
        let review = json!({"spec": {"namespace": namespace}});
        let status = user.create("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", &review)["status"].take();
        let is_ours = |rule: &&Value| rule["apiGroups"][0].as_str().unwrap().ends_with(".kubefan.io");
        status["resourceRules"].as_array().unwrap().iter().filter(|rule| !is_ours(rule)).map(Value::to_string).collect()
    };
    for namespace in NAMESPACES {
        assert_eq!(hub_rules(&alice, namespace), hub_rules(&acting_as(hub, "eve", &[]), namespace));
        alice.get(&format!("/api/v1/namespaces/{namespace}/configmaps")).refused(403);
    }
    alice.get("/api/v1/nodes").refused(403);
    alice.get(&format!("{PROXY}/clusters")).refused(403);
}

#[test]
fn a_grant_follows_its_role_and_no_wildcard_written_by_hand_stands_for_one() {
    let company = Company::new();
    let hub = &company.hub;
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    hub.create(roles, &json!({"metadata": {"name": "growing"}, "rules": [rule("list", "services", "")]}));
    hub.kubefan("grant --user gil --fleet prod -n trust --role growing").clean();
    let getter = json!({"verbs": ["get"], "apiGroups": ["*"], "resources": ["*"]});
    grant(hub, "wilma", None, &[rule("*", "*.proxy.kubefan.io", ""), getter]);
    grant(hub, "finn", None, &[rule("get", "fleets/proxy,fleets/members.proxy.kubefan.io", "prod")]);
    grant(hub, "finn", Some("default"), &[rule("list", "pods", "")]);

    let status =
        |user: &str, path: &str| hub.user(user).named_fleet("prod").get(&format!("/api/v1/namespaces/{path}")).status;
    eventually_eq(|| [status("gil", "trust/services"), status("gil", "trust/pods")], [200, 403]);
    assert_eq!(status("wilma", "trust/services"), 403);
    assert_eq!([status("finn", "default/pods"), status("finn", "trust/services")], [200, 403]);
    assert_eq!(hub.user("finn").get(&format!("{PROXY}/fleets/prod/members")).names(), ["east", "west"]);

    hub.patch(&format!("{roles}/growing"), &json!({"rules": [rule("list", "pods", "")]}));
    eventually_eq(|| [status("gil", "trust/services"), status("gil", "trust/pods")], [403, 200]);
    hub.delete(&format!("{roles}/growing"));
    eventually_eq(|| status("gil", "trust/pods"), 403);
}
