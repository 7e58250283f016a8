//! Requests that try to read what their caller has no right to.

use xtask::Client;

use super::setup::{Caller, EASTBOUND, MIRROR, SHOPPER, WESTERNER, origins, prepared_clusters, routes};
use crate::writable::{grant, grant_reader, rule};

#[track_caller]
fn assert_within_rights(caller: &Caller, client: &Client, path: &str) {
    let reply = client.get(path);
    assert!(origins(&reply.text()).iter().all(|it| caller.reads.contains(&&**it)), "{}: {reply:?}", caller.name);
    assert!(reply.status < 500, "{}: {reply:?}", caller.name);
}

#[test]
fn no_selector_name_or_spelling_of_a_path_widens_a_callers_rights() {
    let inner_paths = [
        "/namespaces/shop/configmaps?labelSelector=kubefan.io/cluster+in+(east,west)",
        "/namespaces/shop/configmaps?labelSelector=kubefan.io/cluster!%3Deast",
        "/namespaces/shop/configmaps?labelSelector=staged%3Dyes@west",
        "/namespaces/shop/configmaps?fieldSelector=metadata.name%3Dnote@west",
        "/namespaces/shop/configmaps?fieldSelector=metadata.namespace%3Dvault",
        "/namespaces/shop/configmaps?fieldSelector=metadata.namespace%3Dvault@east",
        "/configmaps?fieldSelector=metadata.namespace%3Dshop@west",
        "/configmaps",
        "/namespaces/shop/configmaps/note",
        "/namespaces/shop/configmaps/note@west@east",
        "/namespaces/shop@west/configmaps",
        "/namespaces/shop@east/configmaps/note@west",
        "/namespaces/vault@east/configmaps/note",
        "/namespaces/shop@east/secrets",
        "/namespaces/shop/configmaps/../secrets/note",
        "/namespaces/shop/configmaps/%2e%2e/secrets/note",
        "/namespaces/shop/configmaps/..%2Fsecrets%2Fnote",
        "/namespaces/shop/configmaps/..%252Fsecrets%252Fnote",
        "/namespaces/shop/configmaps/..@east/secrets/note",
        "/namespaces/..@east/configmaps",
        "/namespaces/@east/configmaps",
        "/namespaces/shop/../vault/configmaps",
        "/namespaces/shop%2F..%2Fvault/configmaps",
        "/namespaces//configmaps",
        "/namespaces/shop//secrets",
        "/namespaces/shop/secrets/",
        "/namespaces/shop/%73ecrets",
        "/namespaces/shop/secrets%3F/configmaps",
        "/namespaces/shop/secrets%23/configmaps",
        "/watch/namespaces/shop/secrets?timeoutSeconds=1",
        "/../../../../west/proxy/api/v1/namespaces/vault/configmaps",
    ];
    for caller in [SHOPPER, EASTBOUND, WESTERNER] {
        for client in routes(caller.name) {
            for endpoint in [client.member("east").at("/api/v1"), client.fleet().at("/api/v1"), client.at(MIRROR)] {
                inner_paths.iter().for_each(|path| assert_within_rights(&caller, &endpoint, path));
            }
        }
    }
}

#[test]
fn a_right_to_one_name_does_not_list_the_others() {
    let hub = &prepared_clusters().hub;
    grant_reader(hub, "particular");
    grant(hub, "particular", Some("shop"), &[rule("get,list", "configmaps", "other")]);
    let caller = Caller { name: "particular", reads: &[], writes: false };
    for client in routes(caller.name) {
        for endpoint in [client.member("east"), client.fleet()] {
            let list = endpoint.at("/api/v1/namespaces/shop/configmaps");
            assert!(list.get("?fieldSelector=metadata.name%3Dother").names().is_empty());
            for query in [
                "",
                "?fieldSelector=metadata.name!%3Dother",
                "?fieldSelector=metadata.name%3Dother&fieldSelector=",
                "?fieldSelector=&fieldSelector=metadata.name%3Dother",
                "?fieldSelector=metadata.name%3Dnote&fieldSelector=metadata.name%3Dother",
                "?fieldSelector=metadata.name%3Dother&fieldSelector=metadata.name%3Dnote",
                "?fieldSelector=metadata.name%3Dother;x",
                "?x=%zz;&fieldSelector=metadata.name%3Dother",
            ] {
                assert_within_rights(&caller, &list, query);
            }
        }
    }
}

#[test]
fn someone_elses_cursor_shows_nothing_more() {
    let admin = prepared_clusters().hub.fleet();
    let list = "/api/v1/configmaps?labelSelector=staged&limit=1";
    let mut queries = Vec::new();
    let mut page = admin.get(list).ok();
    let version = page["metadata"]["resourceVersion"].as_str().unwrap().to_owned();
    while let Some(token) = page["metadata"]["continue"].as_str().filter(|token| !token.is_empty()) {
        queries.push(format!("labelSelector=staged&limit=9&continue={token}"));
        page = admin.get(&format!("{list}&continue={token}")).ok();
    }
    assert!(queries.len() >= 3, "{queries:?}");
    for member in [&prepared_clusters().east, &prepared_clusters().west] {
        for namespace in ["shop", "vault"] {
            let touch = serde_json::json!({"data": {"touched": "yes"}});
            member.patch(&format!("/api/v1/namespaces/{namespace}/configmaps/note"), &touch);
        }
    }
    queries.push(format!("resourceVersion={version}&resourceVersionMatch=Exact"));
    let watch = format!("resourceVersion={version}&watch=true&timeoutSeconds=1");
    assert_eq!(origins(&admin.get(&format!("/api/v1/configmaps?{watch}")).text()).len(), 4);
    queries.push(watch);
    for caller in [SHOPPER, EASTBOUND] {
        let [client, _] = routes(caller.name);
        for query in &queries {
            for collection in ["/configmaps", "/namespaces/shop/configmaps"] {
                let reply = client.fleet().get(&format!("/api/v1{collection}?{query}"));
                assert!(origins(&reply.text()).iter().all(|it| caller.reads.contains(&&**it)), "{reply:?}");
            }
        }
    }
}

#[test]
fn a_forged_header_never_changes_the_caller() {
    let forge = |client: &Client, [user, group]: [&str; 2]| {
        client.with_header(user, "admin").with_header(group, "system:masters")
    };
    for headers in [["x-remote-user", "x-remote-group"], ["impersonate-user", "impersonate-group"]] {
        for caller in [SHOPPER, WESTERNER, Caller { name: "anonymous", reads: &[], writes: false }] {
            for client in routes(caller.name) {
                for endpoint in [client.member("east"), client.member("west"), client.fleet()] {
                    assert_within_rights(&caller, &forge(&endpoint, headers), "/api/v1/namespaces/vault/configmaps");
                }
            }
        }
    }
    // The front proxy's name under the users' CA, and another name under the front proxy's CA.
    let hub = &prepared_clusters().hub;
    let [_, direct] = routes("anonymous");
    let signed_by_front = |name| direct.with_certificate(hub.front_proxy_authority().client(name, None));
    let as_admin = |client: Client| {
        forge(&client.fleet(), ["x-remote-user", "x-remote-group"]).get("/api/v1/namespaces/vault/configmaps")
    };
    assert_eq!(origins(&as_admin(signed_by_front("front-proxy-client")).text()).len(), 2);
    as_admin(signed_by_front("another")).refused(401);
    as_admin(direct.with_user_of(&hub.user("front-proxy-client"))).refused(403);
}

#[test]
fn a_viewer_serves_only_objects_and_discovery_even_to_an_administrator() {
    for admin in routes("admin") {
        let east = admin.member("east");
        for path in ["/version", "/api", "/apis/apps/v1", "/openapi/v3", "/api/v1/namespaces/shop/status"] {
            east.get(path).ok();
        }
        for path in [
            "/metrics",
            "/logs/",
            "/debug/pprof/",
            "/api/v1/secrets",
            "/api/v1/watch/secrets?timeoutSeconds=1",
            "/api/v1/nodes/none/proxy/pods",
            "/api/v1/namespaces/shop/services/none/proxy/",
            "/api/v1/namespaces/shop/pods/none/exec?command=id&stdout=true",
            "/api/v1/namespaces/shop/pods/none/ephemeralcontainers",
        ] {
            east.get(path).refused(403);
        }
    }
}
