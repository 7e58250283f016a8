//! Members that are down, slow or broken.

use xtask::{Answer, Authority, Client, Cluster, ClusterConfig, Hub, Record, Scripted, eventually_eq, free_port};

use super::setup::*;

type Fault = fn() -> Answer;

#[test]
fn a_frozen_member_costs_only_itself_and_a_dead_fleet_does_not_harm_the_hub() {
    let [hub, east, west] = Cluster::start_all(["hub", "east", "west"].map(ClusterConfig::new));
    let hub = Hub::install(hub);
    let server = hub.serve("");
    for member in [&east, &west] {
        create_pods(member, "shop", ["web"]);
        server.join(member, "");
    }

    west.freeze();
    let partial = hub.kubectl("get pods.fleet -A -o name");
    assert_eq!(partial.lines(), ["pod.fleet.kubefan.io/web@east"]);
    assert_mentions(&partial.stderr, &["Warning: cluster west is left out"]);
    assert_eq!(hub.fleet().get(PARTIAL_PODS).header(MISSING), "west");
    assert_mentions(&hub.fleet().get(&format!("{SHOP_PODS}?strict=true")).refused(503), &["west"]);
    assert_mentions(&hub.get(&format!("{MIRROR}/pods?strict=true")).refused(503), &["west"]);

    east.stop();
    ["east", "west"].into_iter().for_each(|name| _ = server.wait_until_down(name));
    hub.fleet().get(PARTIAL_PODS).refused(503);
    assert_mentions(&hub.kubectl("get pods.fleet -A").failed(), &["east"]);
    assert_mentions(&hub.kubectl("api-resources").clean(), &["fleet.kubefan.io", "proxy.kubefan.io"]);
    assert_mentions(&hub.fleet().kubectl("api-resources").clean(), &["deployments"]);
    assert_eq!(server.get("/readyz").status, 200);

    west.thaw();
    server.wait_until_ready("west");
    assert_eq!(hub.fleet().get(PARTIAL_PODS).names(), ["web@west"]);
}

#[test]
fn a_silent_member_is_waited_for_only_once() {
    let (server, east, west) = scripted_pair(&["a"], &["b"]);
    west.on(|_| Some(Answer::never()));
    for _ in 0..2 {
        let reply = server.fleet().get(PARTIAL_PODS);
        assert_eq!((reply.names(), reply.header(MISSING)), (vec!["a@east".to_owned()], "west".to_owned()));
        assert_mentions(&reply.header("warning"), &["299", "west"]);
    }
    assert_eq!(west.calls("/pods").len(), 1, "the second list asked the silent member again");

    let mut watch = server.fleet().stream(&format!("{PARTIAL_PODS}&watch=true"));
    assert_mentions(&watch.header("warning"), &["west"]);
    east.put_pod("c");
    assert_eq!(watch.changes(2), ["ADDED a@east", "ADDED c@east"]);
    west.clear_fault();
    assert_eq!(watch.change(), "ADDED b@west");
}

#[test]
fn a_member_that_was_just_added_is_waited_for_and_is_not_missing() {
    let [east, west] = [["a"], ["b"]].map(|pods| Scripted::with_pods(&pods));
    let server = serving(&[("east", &east)]);
    let (release, released) = tokio::sync::watch::channel(false);
    west.on(move |call| {
        let mut released = released.clone();
        let release = async move { _ = released.wait_for(|is_released| *is_released).await };
        (call.path == "/readyz").then(|| Answer::bytes(200, "text/plain", "ok").after(release))
    });
    server.write(&Record::new("west", &west));
    eventually_eq(|| server.get("/apis/proxy.kubefan.io/v1alpha1/clusters/west").status, 200);

    std::thread::scope(|threads| {
        let proxied = threads.spawn(|| server.member("west").get(SHOP_PODS).names());
        let merged = threads.spawn(|| server.fleet().get(SHOP_PODS).names());
        eventually_eq(|| east.calls("/pods").len(), 1);
        release.send_replace(true);
        assert_eq!(merged.join().unwrap(), ["a@east", "b@west"]);
        assert_eq!(proxied.join().unwrap(), ["b"]);
    });
}

#[test]
fn each_member_that_never_syncs_names_its_own_cause_and_holds_up_nothing() {
    let [good, silent, locked] = [(); 3].map(|()| Scripted::with_pods(&["web"]));
    silent.on(|_| Some(Answer::never()));
    locked.on(|_| Some(Answer::failure(401, "Unauthorized", "Unauthorized")));
    let first = serving(&[]);
    let causes = [
        (Record::new("a", &Client::with_port(&good, free_port())), "a", "refused"),
        (Record::new("b", &silent), "b", "time"),
        (Record::new("c", &good.with_authority(&Authority::new("other").pem())), "c", "certificate"),
        (Record::new("d", &locked), "d", "unauthorized"),
        (Record::with_kubeconfig("e", "token: hunter2\n\t{{ garbage"), "e", "kubeconfig"),
    ];
    causes.iter().for_each(|(record, ..)| first.write(record));
    first.add("good", &good);

    let server = first.start_replica(crate::shared::hub());
    server.wait_until_ready("good");
    let mut reasons = std::collections::BTreeSet::new();
    for (_, name, cause) in &causes {
        let condition = xtask::wait_for(cause, || {
            let condition = server.wait_until_down(name);
            if condition.to_string().to_lowercase().contains(cause) { Ok(condition) } else { Err(condition) }
        });
        assert_omits(&condition.to_string(), &["hunter2", "scripted-token"]);
        reasons.insert(text(&condition["reason"]).to_owned());
    }
    assert_eq!(reasons.len(), causes.len(), "{reasons:?}");
    let reply = server.fleet().get(PARTIAL_PODS);
    assert_eq!(reply.names(), ["web@good"]);
    assert_eq!(reply.header(MISSING).replace(' ', ""), "a,b,c,d,e");
    assert_mentions(&server.member("a").get(SHOP_PODS).refused(503), &["refused"]);
}

#[test]
fn a_member_that_fails_before_its_first_item_is_left_out() {
    let faults: [Fault; 7] = [
        || Answer::bytes(200, "text/html", "<html>Sign in</html>"),
        || Answer::bytes(200, "application/json", ""),
        || Answer::bytes(200, "application/json", r#"{"kind":"PodList","items":[{"metadata":"#),
        || Answer::bytes(200, "application/json", r#"{"kind":"PodList","items":["#).then_cut(),
        || Answer::bytes(200, "application/json", r#"{"message":"not a list"}"#),
        || Answer::bytes(502, "text/html", "<html>Bad gateway</html>"),
        || Answer::failure(403, "Forbidden", "a \"quoted\"\nrefusal"),
    ];
    let (server, east, _west) = scripted_pair(&["a"], &["b"]);
    for (number, fault) in faults.into_iter().enumerate() {
        east.on_pods(move |_| fault());
        let reply = server.fleet().get(PARTIAL_PODS);
        assert_eq!(reply.names(), ["b@west"], "fault {number}");
        assert_eq!(reply.header(MISSING), "east", "fault {number}");
        east.clear_fault();
        eventually_eq(|| server.fleet().get(PARTIAL_PODS).names(), ["a@east", "b@west"]);
    }
}

#[test]
fn a_member_that_fails_after_its_first_item_never_leaves_a_list_that_looks_whole() {
    const BEGUN: &str =
        r#"{"kind":"PodList","apiVersion":"v1","metadata":{"resourceVersion":"1"},"items":[{"metadata":{"name":"a"}},"#;
    let faults: [Fault; 4] = [
        || Answer::bytes(200, "application/json", BEGUN),
        || Answer::bytes(200, "application/json", BEGUN).then_cut(),
        || Answer::bytes(200, "application/json", format!("{BEGUN}<html>")),
        || Answer::bytes(200, "application/json", BEGUN).then_hang(),
    ];
    let (server, east, _west) = scripted_pair(&[], &["b"]);
    for (number, fault) in faults.into_iter().enumerate() {
        server.wait_until_ready("east");
        east.on_pods(move |_| fault());
        for view in [server.fleet(), server.fleet().with_http2()].iter().take(if number < 3 { 2 } else { 1 }) {
            // If the fault shows before anything is sent, a partial answer that names the member is correct too.
            match view.try_get(SHOP_PODS) {
                Ok(reply) => {
                    assert_eq!((reply.names().concat(), reply.header(MISSING)), ("b@west".into(), "east".into()))
                }
                Err(error) => assert_omits(&format!("{error:#}"), &["silent", "no answer"]),
            }
        }
    }
}

#[test]
fn when_every_member_refuses_their_error_is_the_answer() {
    let (server, east, west) = scripted_pair(&["a"], &["b"]);
    for member in [&east, &west] {
        member.on_pods(|_| Answer::failure(403, "Forbidden", "not for you"));
    }
    assert_mentions(&server.fleet().get(SHOP_PODS).refused(403), &["not for you"]);
}
