//! Caller × route × endpoint × access mode × verb.

use serde_json::{Value, json};
use xtask::{Client, Cluster};

use super::setup::{CALLERS, Caller, MIRROR, PLACES, origins, prepared_clusters, routes};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Endpoint {
    Cluster,
    Fleet,
    Mirror,
}

/// One member, reached by one route and one endpoint.
struct MemberPath {
    client: Client,
    endpoint: Endpoint,
    member: &'static Cluster,
    title: String,
}

fn member_paths(caller: &Caller) -> Vec<MemberPath> {
    let mut member_paths = Vec::new();
    for (route, client) in ["the hub", "kubefan"].into_iter().zip(routes(caller.name)) {
        for member in [&prepared_clusters().east, &prepared_clusters().west] {
            for (endpoint, client) in [
                (Endpoint::Cluster, client.member(member.name()).at("/api/v1")),
                (Endpoint::Fleet, client.fleet().at("/api/v1")),
                (Endpoint::Mirror, client.at(MIRROR)),
            ] {
                let title = format!("{} to {} by the {endpoint:?} endpoint of {route}", caller.name, member.name());
                member_paths.push(MemberPath { client, endpoint, member, title });
            }
        }
    }
    member_paths
}

impl MemberPath {
    fn name(&self, name: &str) -> String {
        if self.endpoint == Endpoint::Cluster { name.to_owned() } else { format!("{name}@{}", self.member.name()) }
    }

    fn selector(&self) -> String {
        let cluster = format!(",kubefan.io/cluster%3D{}", self.member.name());
        format!("labelSelector=staged%3Dyes{}", if self.endpoint == Endpoint::Cluster { "" } else { &cluster })
    }
}

#[test]
fn each_caller_reads_exactly_what_they_were_given() {
    for caller in CALLERS {
        for member_path in member_paths(&caller) {
            for (namespace, plural) in PLACES {
                let origin = format!("{}/{namespace}/{plural}", member_path.member.name());
                let is_offered = (member_path.endpoint, plural) != (Endpoint::Mirror, "secrets");
                let wanted = Vec::from_iter((is_offered && caller.reads.contains(&&*origin)).then_some(origin));
                let collection = format!("/namespaces/{namespace}/{plural}");
                for path in [
                    format!("{collection}/{}", member_path.name("note")),
                    format!("{collection}?{}", member_path.selector()),
                    format!("{collection}?{}&watch=true&timeoutSeconds=1", member_path.selector()),
                ] {
                    let mut answer = member_path.client.stream(&path);
                    let first_line = answer.line().unwrap_or_default();
                    let case = format!("{}: {path} gave {} {first_line}", member_path.title, answer.status);
                    assert_eq!(origins(&first_line), wanted, "{case}");
                    // A member that the caller may not use looks the same as one that does not exist.
                    let is_hidden = (caller.name, member_path.member.name()) == ("eastbound", "west");
                    let codes: &[u16] = match (wanted.is_empty(), is_offered) {
                        (false, _) => &[200],
                        (true, true) if is_hidden && member_path.endpoint != Endpoint::Cluster => &[200, 403, 404],
                        (true, true) => &[401, 403],
                        (true, false) => &[401, 403, 404],
                    };
                    assert!(codes.contains(&answer.status), "{case}");
                }
            }
        }
    }
}

#[test]
fn only_an_impersonate_member_takes_writes_and_only_with_the_grant() {
    let collection = "/namespaces/shop/configmaps";
    let state =
        |member: &Cluster| member.get(&format!("/api/v1{collection}?labelSelector=target")).ok()["items"].take();
    let object = |name: &str, data: Value| {
        let metadata = json!({"name": name, "labels": {"target": "yes"}});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    };
    let reset = |member: &Cluster| {
        member.delete(&format!("/api/v1{collection}?labelSelector=target"));
        member.create(&format!("/api/v1{collection}"), &object("target", json!({})));
        state(member)
    };
    let mut before = [reset(&prepared_clusters().east), reset(&prepared_clusters().west)];
    for caller in CALLERS {
        for member_path in member_paths(&caller) {
            let target = format!("{collection}/{}", member_path.name("target"));
            let change = json!({"by": caller.name});
            for (method, path, format, body) in [
                ("POST", collection, "json", object("another", change.clone()).to_string()),
                ("PUT", &target, "json", object("target", change.clone()).to_string()),
                ("PATCH", &target, "merge-patch+json", json!({"data": change}).to_string()),
                ("DELETE", &target, "json", String::new()),
            ] {
                let is_offered = member_path.endpoint == Endpoint::Cluster
                    || member_path.endpoint == Endpoint::Fleet && method != "POST";
                let may = caller.writes && is_offered && member_path.member.name() == "west";
                let client = member_path.client.with_header("content-type", &format!("application/{format}"));
                let reply = client.send(method, path, body);
                let before = &mut before[usize::from(member_path.member.name() == "west")];
                assert_eq!(state(member_path.member) != *before, may, "{}: {reply:?}", member_path.title);
                if may {
                    reply.ok();
                    *before = reset(member_path.member);
                } else {
                    let is_hidden = reply.status == 404 && reply.text().contains("that you may use");
                    assert!([401, 403, 405].contains(&reply.status) || is_hidden, "{}: {reply:?}", member_path.title);
                }
            }
        }
    }
}

#[test]
fn a_list_of_the_whole_fleet_holds_the_callers_share_and_names_no_hidden_member() {
    for caller in CALLERS {
        for client in routes(caller.name) {
            for endpoint in [client.fleet().at("/api/v1"), client.at(MIRROR)] {
                let reply = endpoint.get("/namespaces/shop/configmaps");
                let share = caller.reads.iter().filter(|origin| origin.ends_with("/shop/configmaps"));
                assert_eq!(origins(&reply.text()), Vec::from_iter(share.copied()), "{}: {reply:?}", caller.name);
                let missing = match caller.name {
                    "shopper" => "west",
                    "westerner" => "east",
                    _ => "",
                };
                if reply.status == 200 {
                    assert_eq!(reply.header("kubefan-missing-clusters"), missing, "{}: {reply:?}", caller.name);
                    assert_eq!(reply.header("warning").is_empty(), missing.is_empty(), "{}: {reply:?}", caller.name);
                }
            }
        }
    }
}
