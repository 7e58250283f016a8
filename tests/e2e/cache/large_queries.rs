//! A query on many cached objects takes replicas together and uses several processors. Its answer is that of one pass.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::{Value, json};
use xtask::{Client, Reply, Scripted};

use super::setup::{CACHED, caching};
use crate::fleet_view::setup::{entries, escaped, pages};

/// Enough that the last sixteen are searched in parts.
const MEMBERS: usize = 31;
const PODS: usize = 1400;

struct Pod {
    /// As the fleet view has it.
    name: String,
    namespace: String,
    team: String,
    restarts: usize,
    millicores: usize,
}

impl Pod {
    /// Each value changes after a run of another length.
    fn new(member: usize, index: usize) -> Self {
        let variant = variant_of(member);
        Self {
            name: format!("p{index:04}@m{member:02}"),
            namespace: format!("n{}", index / 330),
            team: format!("t{}", index / 45 % 5 + variant),
            restarts: if index % 97 < 3 { index / 97 + variant } else { 0 },
            millicores: 100 * (1 + index / 70 % 3),
        }
    }

    fn to_json(&self) -> Value {
        let name = self.name.split('@').next();
        let requests = json!({"cpu": format!("{}m", self.millicores)});
        json!({
            "metadata": {"namespace": self.namespace, "name": name, "labels": {"team": self.team}},
            "spec": {"containers": [{"name": "main", "resources": {"requests": requests}}]},
            "status": {"containerStatuses": [{"name": "main", "restartCount": self.restarts}]},
        })
    }
}

/// Members of one variant are one server.
fn variant_of(member: usize) -> usize {
    member / 12
}

fn ask(view: &Client, selector: &str, limit: usize) -> Vec<Reply> {
    let replies = pages(view, &format!("/api/v1/pods?limit={limit}&fieldSelector={}", escaped(selector)));
    assert_eq!(replies[0].header(CACHED), MEMBERS.to_string(), "{selector}");
    replies
}

fn check_names<'a>(view: &Client, selector: &str, limit: usize, expected: impl IntoIterator<Item = &'a Pod>) {
    let expected: Vec<&str> = expected.into_iter().map(|pod| pod.name.as_str()).collect();
    let names: Vec<String> = ask(view, selector, limit).iter().flat_map(Reply::names).collect();
    assert!(!expected.is_empty());
    assert_eq!(names, expected, "{selector}");
}

fn check_count(view: &Client, key: &str, pods: &[Pod], value: fn(&Pod) -> String) {
    let mut expected = BTreeMap::<String, [usize; 2]>::new();
    for pod in pods {
        let [count, millicores] = expected.entry(value(pod)).or_default();
        *count += 1;
        *millicores += pod.millicores;
    }

    let answer = ask(view, &format!("countBy={key},sum=requests.cpu"), 0)[0].ok();
    let read_group = |group: &Value| {
        let millicores = (group["sums"]["requests.cpu"].as_f64().unwrap() * 1000.0).round() as usize;
        (group["values"][key].as_str().unwrap().to_owned(), [group["count"].as_u64().unwrap() as usize, millicores])
    };
    assert_eq!(BTreeMap::from_iter(entries(&answer["groups"]).iter().map(read_group)), expected, "{key}");
}

#[test]
fn counts_sorts_and_filters_miss_no_object_and_keep_the_order() {
    let start = |member| {
        let server = Scripted::start();
        server.use_real_tokens();
        (0..PODS).for_each(|index| server.put("pods", Pod::new(member, index).to_json()));
        server
    };
    let servers = [0, 12, 24].map(start);
    let names: Vec<String> = (0..MEMBERS).map(|member| format!("m{member:02}")).collect();
    let members: Vec<(&str, &Client)> =
        names.iter().enumerate().map(|(member, name)| (name.as_str(), &*servers[variant_of(member)])).collect();
    let server = caching("pods", &members);
    let view = &server.fleet();
    let pods: Vec<Pod> = (0..MEMBERS * PODS).map(|index| Pod::new(index / PODS, index % PODS)).collect();

    check_count(view, "metadata.labels.team", &pods, |pod| pod.team.clone());
    check_count(view, "metadata.namespace", &pods, |pod| pod.namespace.clone());
    check_count(view, "restarts", &pods, |pod| pod.restarts.to_string());

    for limit in [0, 7] {
        check_names(view, "restarts>14", limit, pods.iter().filter(|pod| pod.restarts > 14));
        check_names(view, "name=~1399$", limit, pods.iter().filter(|pod| pod.name.contains("1399")));
    }
    let is_wanted = |pod: &&Pod| pod.team == "t6" && pod.namespace == "n2";
    check_names(view, "metadata.labels.team=~6,metadata.namespace=~2", 100, pods.iter().filter(is_wanted));

    let mut by_restarts: Vec<&Pod> = pods.iter().collect();
    by_restarts.sort_by_key(|pod| Reverse(pod.restarts));
    check_names(view, "sortBy=-restarts,top=100", 0, by_restarts[..100].iter().copied());
    check_names(view, "restarts>12,sortBy=-restarts", 100, by_restarts.into_iter().filter(|pod| pod.restarts > 12));
    let first_page = view.get("/api/v1/pods?limit=10&fieldSelector=sortBy=-restarts").ok();
    assert_eq!(first_page["metadata"]["remainingItemCount"], pods.len() - 10);
}
