//! The memory budget: who is refused, who is shed, and that all is released. The benchmark measures real sizes.

use serde_json::json;
use xtask::{Answer, Client, Scripted, Server, Stream, eventually, eventually_eq, kubefan};

use crate::writable::{clusters, grant, grant_reader, rule};

const PODS: &str = "/api/v1/namespaces/shop/pods";
const MEMBERS: usize = 20;

/// Every member is the one scripted server, whose lists and watches with the selector `endless` never end.
fn busy_fleet(budget: &str) -> (Server, Scripted) {
    let server = clusters().hub.sandbox(&format!("--memory-budget {budget} --member-timeout 1m"));
    let member = Scripted::with_pods(&["web"]);
    let pod = json!({"metadata": {"name": "a", "resourceVersion": "2"}, "data": "x".repeat(4000)});
    let usual = member.default_answer();
    member.on_pods(move |call| {
        let (head, item) = match (call.parameter("labelSelector"), call.is_watch()) {
            ("endless", true) => ("", json!({"type": "MODIFIED", "object": pod}).to_string()),
            ("endless", false) => (r#"{"metadata":{"resourceVersion":"1"},"items":["#, format!("{pod},")),
            _ => return usual(call),
        };
        Answer::bytes(200, "application/json", head).then(futures::stream::iter(std::iter::repeat_n(item, 100_000)))
    });
    (0..MEMBERS).for_each(|index| server.add(&format!("m{index}"), &member));
    (server, member)
}

fn reader(server: &Server, name: &str) -> Client {
    let hub = &clusters().hub;
    grant_reader(hub, name);
    grant(hub, name, None, &[rule("list,watch", "pods", "")]);
    server.with_user_of(&hub.user(name)).fleet()
}

fn metric(server: &Server, name: &str) -> usize {
    let metrics = server.get("/metrics").text();
    metrics.lines().find_map(|line| line.strip_prefix(&format!("kubefan_{name} "))).unwrap().parse().unwrap()
}

/// Opens requests and reads none, until one is refused.
fn open_until_refused(user: &Client, path: &str) -> Vec<Stream> {
    let mut unread = Vec::new();
    loop {
        let stream = user.stream(path);
        if stream.status != 200 {
            let refusal = stream.finish().unwrap();
            assert!(
                refusal.refused(429).contains("--memory-budget") && refusal.header("retry-after") == "1",
                "{refusal:?}"
            );
            return unread;
        }
        unread.push(stream);
        assert!(unread.len() < 150, "no request was refused");
    }
}

#[test]
fn a_reader_who_leaves_lists_unread_is_refused_while_others_are_served_and_all_is_released() {
    let (server, _member) = busy_fleet("128Mi");
    let greedy = reader(&server, "hoarder");
    let other = reader(&server, "neighbour");
    for client in [greedy.clone(), greedy.with_http2()] {
        let unread = open_until_refused(&client, &format!("{PODS}?labelSelector=endless"));
        assert!(unread.len() > 1);
        assert_eq!(other.get(PODS).names().len(), MEMBERS);
        for path in ["/livez", "/apis/fleet.kubefan.io/v1alpha1"] {
            assert_eq!(server.with_user_of(&greedy).get(path).status, 200, "{path}");
        }
        drop(unread);
        // The scrape's own connection is charged.
        eventually("every charge to be released", || metric(&server, "memory_charged_bytes") <= 32 << 10);
        assert_eq!(greedy.get(PODS).names().len(), MEMBERS);
    }
}

#[test]
fn stalled_watches_that_outgrow_their_users_share_are_cut_off() {
    let (server, _member) = busy_fleet("64Mi");
    let watcher = reader(&server, "sleeper");
    let version = watcher.get(PODS).ok()["metadata"]["resourceVersion"].take();
    let path = format!("{PODS}?watch=true&labelSelector=endless&resourceVersion={}", version.as_str().unwrap());
    let unread: Vec<_> = (0..30).map(|_| watcher.stream(&path)).filter(|watch| watch.status == 200).collect();
    eventually("a watch to be shed", || {
        // Each is charged for little until its members' events begin to wait.
        metric(&server, "shed_requests_total") > 0 || watcher.stream(&path).status == 429
    });
    let share = metric(&server, "memory_budget_bytes") / 2;
    eventually("the user to be within her share", || metric(&server, "memory_charged_bytes") <= share);
    drop(unread);
    eventually_eq(|| metric(&server, "open_watches"), 0);
}

#[test]
fn a_budget_that_cannot_be_read_or_used_is_refused() {
    for (budget, cause) in [("lots", "512Mi"), ("512", "at least 32Mi"), ("512m", "at least 32Mi")] {
        let complaint = kubefan(&format!("serve --memory-budget {budget}")).run().failed();
        assert!(complaint.contains(cause), "{budget}: {complaint}");
    }
}
