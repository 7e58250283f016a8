//! Today's rights decide who reads the past.

use xtask::{Cluster, eventually_eq};

use super::setup::{
    changes, config_map, config_maps, fleet_at, history_flags, moment, new_file, recording, shared_recorder, summary,
};
use crate::access::setup::{CALLERS, MIRROR, origins, prepared_clusters, routes};
use crate::cache::setup::{let_kubefan_read, wait_for_state};
use crate::fleet_view::setup::{assert_mentions, assert_omits, escaped};
use crate::shared::{fleet, hub};
use crate::writable::{grant, grant_reader, rule};

/// The callers and the members of the suite `access`.
#[test]
fn each_caller_reads_of_the_past_and_of_its_changes_exactly_what_they_may_read_now() {
    let clusters = prepared_clusters();
    let server = clusters.hub.sandbox(&history_flags("configmaps", &new_file()));
    server.add("east", &clusters.east);
    server.join(&clusters.west, "--access impersonate");
    let_kubefan_read(&clusters.west, "configmaps");
    wait_for_state(&server, "west", "Current");
    moment(&server, "/api/v1/namespaces/vault/configmaps");
    for member in [&clusters.east, &clusters.west] {
        member.kubectl("annotate configmaps -A -l staged=yes --overwrite recorded=yes").ok();
    }
    let then = moment(&server, "/api/v1/namespaces/vault/configmaps");

    for caller in CALLERS {
        let client = server.with_user_of(&routes(caller.name)[0]);
        for endpoint in [client.fleet().at("/api/v1"), client.at(MIRROR)] {
            for scope in ["/namespaces/shop", "/namespaces/vault", ""] {
                let path = format!("{scope}/configmaps");
                let live = endpoint.get(&format!("{path}?strict=false"));
                let mut allowed = origins(&live.text());
                assert!(allowed.iter().all(|origin| caller.reads.contains(&origin.as_str())), "{}", caller.name);
                assert!(caller.name != "admin" || allowed.len() >= 2, "{live:?}");

                for parameters in [format!("at={then}"), "changesSince=1h&withObjects=true&outcome=true".to_owned()] {
                    let reply = endpoint.get(&format!("{path}?strict=false&{parameters}"));
                    let case = format!("{} asks for {path}?{parameters}: {reply:?}", caller.name);
                    assert_eq!((reply.status, origins(&reply.text())), (live.status, allowed.clone()), "{case}");
                    // Neither a name, nor a gap, nor the name of a member that she may not use.
                    for member in
                        ["east", "west"].iter().filter(|it| !allowed.iter().any(|origin| origin.starts_with(*it)))
                    {
                        assert_omits(&reply.text(), &[&format!(r#""cluster":"{member}""#)]);
                    }
                    assert!(caller.name != "eastbound" || !reply.text().contains("west"), "{case}");
                }

                for member in ["east", "west"].iter().filter(|_| !scope.is_empty()) {
                    let reply = endpoint.get(&format!("{path}/note@{member}?at={then}"));
                    let own = Vec::from_iter(allowed.extract_if(.., |origin| origin.starts_with(member)));
                    assert_eq!(origins(&reply.text()), own, "{} gets {path}: {reply:?}", caller.name);
                }
            }
        }
    }
}

#[test]
fn a_right_that_is_taken_away_takes_the_past_with_it() {
    let west = Cluster::start("west");
    let server = recording("configmaps", &new_file());
    let path = config_maps("shop");
    west.create_namespace("shop");
    server.join(&west, "--access impersonate");
    let_kubefan_read(&west, "configmaps");
    grant_reader(hub(), "past-caller");
    grant(&west, "past-caller", Some("shop"), &[rule("list", "configmaps", "hers")]);
    // The hub's administrator is nobody there.
    grant(&west, "past-admin", None, &[rule("list", "configmaps", "")]);
    grant_reader(hub(), "past-admin");
    let admin = server.with_user_of(&hub().user("past-admin"));
    wait_for_state(&server, "west", "Current");
    moment(&admin, &path);
    ["hers", "theirs"].iter().for_each(|name| _ = west.create(&path, &config_map(name, "1")));
    let then = moment(&admin, &path);

    let caller = server.with_user_of(&hub().user("past-caller"));
    let by_name = |name: &str| format!("{path}?fieldSelector={}", escaped(&format!("metadata.name={name}")));
    let [hers, her_changes] =
        [format!("at={then}"), "changesSince=1h".to_owned()].map(|it| format!("{}&{it}", by_name("hers")));
    assert_eq!(caller.fleet().get(&hers).names(), ["hers"]);
    assert_mentions(&caller.fleet().get(&her_changes).text(), &["hers"]);
    assert_omits(&caller.fleet().get(&her_changes).text(), &["theirs"]);
    for forbidden in [by_name("theirs"), format!("{path}?"), format!("{path}/hers?")] {
        caller.fleet().get(&format!("{forbidden}&at={then}")).refused(403);
    }
    caller.fleet().get(&format!("{path}?changesSince=1h")).refused(403);

    west.kubectl("delete rolebindings --all -n shop").ok();
    for path in [&hers, &her_changes] {
        eventually_eq(|| caller.fleet().get(path).status, 403);
    }

    // With the member down, nobody can say what she may see.
    west.stop();
    server.wait_until_down("west");
    assert_mentions(&fleet_at(&admin, then).get(&path).refused(503), &["cannot say whether you may read its past"]);
}

#[test]
fn changes_tell_nothing_of_another_name_or_of_a_namespace_with_the_same_checksum() {
    let server = shared_recorder();
    for namespace in ["plumless", "buckeroo"] {
        fleet().east.create_namespace(namespace);
        fleet().east.create(&config_maps(namespace), &config_map(namespace, "1"));
        moment(server, &config_maps(namespace));
    }
    assert_eq!(summary(&changes(server, "cm -n plumless").0), ["Created plumless@east"]);

    // Whoever may read one name in every namespace gets no token with the time of another object's change.
    let by_name =
        server.fleet().get("/api/v1/configmaps?changesSince=1h&limit=1&fieldSelector=metadata.name=plumless").ok();
    assert_eq!((summary(&by_name), by_name.get("continue")), (vec!["Created plumless@east".to_owned()], None));
}

#[test]
fn a_revoked_credential_closes_the_past_of_a_viewer_member() {
    let west = Cluster::start("west");
    let server = recording("configmaps", &new_file());
    server.join(&west, "");
    let past = fleet_at(&server, moment(&server, "/api/v1/configmaps"));
    west.kubectl("delete secrets --all -n kube-system").ok();
    server.wait_until_down("west");
    past.get("/api/v1/configmaps").refused(503);
    server.fleet().get("/api/v1/configmaps?changesSince=1h").refused(503);
    server.fleet().get("/api/v1/configmaps?lastKnown=true").refused(503);
}
