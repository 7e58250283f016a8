//! Caller × route × door × access mode × verb.

use serde_json::{Value, json};
use xtask::{Client, Cluster};

use super::stage::{CALLERS, Caller, MIRROR, PLACES, origins, routes, stage};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Door {
    Cluster,
    Fleet,
    Mirror,
}

/// One way to one member.
struct Way {
    client: Client,
    door: Door,
    member: &'static Cluster,
    title: String,
}

fn ways(caller: &Caller) -> Vec<Way> {
    let mut ways = Vec::new();
    for (route, client) in ["the hub", "kubefan"].into_iter().zip(routes(caller.name)) {
        for member in [&stage().east, &stage().west] {
            for (door, client) in [
                (Door::Cluster, client.member(member.name()).at("/api/v1")),
                (Door::Fleet, client.fleet().at("/api/v1")),
                (Door::Mirror, client.at(MIRROR)),
            ] {
                let title = format!("{} to {} by the {door:?} door of {route}", caller.name, member.name());
                ways.push(Way { client, door, member, title });
            }
        }
    }
    ways
}

impl Way {
    fn name(&self, name: &str) -> String {
        if self.door == Door::Cluster { name.to_owned() } else { format!("{name}@{}", self.member.name()) }
    }

    fn selector(&self) -> String {
        let cluster = format!(",kubefan.io/cluster%3D{}", self.member.name());
        format!("labelSelector=staged%3Dyes{}", if self.door == Door::Cluster { "" } else { &cluster })
    }
}

#[test]
fn each_caller_reads_exactly_what_they_were_given() {
    for caller in CALLERS {
        for way in ways(&caller) {
            for (namespace, plural) in PLACES {
                let origin = format!("{}/{namespace}/{plural}", way.member.name());
                let is_offered = (way.door, plural) != (Door::Mirror, "secrets");
                let wanted = Vec::from_iter((is_offered && caller.reads.contains(&&*origin)).then_some(origin));
                let collection = format!("/namespaces/{namespace}/{plural}");
                for path in [
                    format!("{collection}/{}", way.name("note")),
                    format!("{collection}?{}", way.selector()),
                    format!("{collection}?{}&watch=true&timeoutSeconds=1", way.selector()),
                ] {
                    let mut answer = way.client.stream(&path);
                    let first_line = answer.line().unwrap_or_default();
                    let case = format!("{}: {path} gave {} {first_line}", way.title, answer.status);
                    assert_eq!(origins(&first_line), wanted, "{case}");
                    // A member that the caller may not use is as one that does not exist.
                    let is_hidden = (caller.name, way.member.name()) == ("eastbound", "west");
                    let codes: &[u16] = match (wanted.is_empty(), is_offered) {
                        (false, _) => &[200],
                        (true, true) if is_hidden && way.door != Door::Cluster => &[200, 403, 404],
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
fn only_an_impersonate_members_own_door_takes_writes_and_only_with_the_grant() {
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
    let mut before = [reset(&stage().east), reset(&stage().west)];
    for caller in CALLERS {
        for way in ways(&caller) {
            let (target, change) = (format!("{collection}/{}", way.name("target")), json!({"by": caller.name}));
            let may = caller.writes && (way.door, way.member.name()) == (Door::Cluster, "west");
            for (method, path, format, body) in [
                ("POST", collection, "json", object("another", change.clone()).to_string()),
                ("PUT", &target, "json", object("target", change.clone()).to_string()),
                ("PATCH", &target, "merge-patch+json", json!({"data": change}).to_string()),
                ("DELETE", &target, "json", String::new()),
            ] {
                let client = way.client.with_header("content-type", &format!("application/{format}"));
                let reply = client.send(method, path, body);
                let before = &mut before[usize::from(way.member.name() == "west")];
                assert_eq!(state(way.member) != *before, may, "{}: {reply:?}", way.title);
                if may {
                    reply.ok();
                    *before = reset(way.member);
                } else {
                    assert!([401, 403, 405].contains(&reply.status), "{}: {reply:?}", way.title);
                }
            }
        }
    }
}

#[test]
fn a_list_of_the_whole_fleet_holds_the_callers_share_and_names_no_hidden_member() {
    for caller in CALLERS {
        for client in routes(caller.name) {
            for door in [client.fleet().at("/api/v1"), client.at(MIRROR)] {
                let reply = door.get("/namespaces/shop/configmaps");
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
