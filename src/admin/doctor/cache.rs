//! Sums up each cached type over the members. What is not cached is read live, so nothing here is a fault.

use std::collections::BTreeMap;

use serde_json::Value;

use super::finding::{Finding, count};
use crate::admin::client::elements;
use crate::workloads::fields::Fields;

const CURRENT: &str = "Current";
const NOT_SERVED: &str = "NotServed";
const MAX_MEMBERS_NAMED: usize = 5;

/// An element of a `Cluster`'s `status.cache`.
struct Entry<'a> {
    cluster: &'a Value,
    status: &'a Value,
}

type ByState<'a> = BTreeMap<&'a str, Vec<Entry<'a>>>;

pub fn check(clusters: &[Value]) -> Vec<Finding> {
    let mut by_type = BTreeMap::<&str, ByState<'_>>::new();
    for cluster in clusters {
        for status in elements(cluster, "/status/cache") {
            let by_state = by_type.entry(status.text("/type")).or_default();
            by_state.entry(status.text("/state")).or_default().push(Entry { cluster, status });
        }
    }
    by_type.iter().flat_map(|(name, by_state)| check_type(name, by_state)).collect()
}

fn check_type(name: &str, by_state: &ByState<'_>) -> Vec<Finding> {
    let subject = format!("cache of {name}");
    let mut findings = Vec::new();
    let members = by_state.values().flatten().count();
    let not_served = by_state.get(NOT_SERVED).map_or(0, Vec::len);
    if let Some(current) = by_state.get(CURRENT) {
        let mut state = format!("current on {} of {}, {}", current.len(), count(members, "member"), size(current));
        state.extend((not_served > 0).then(|| format!("; {not_served} without this type")));
        findings.push(Finding::ok(&subject, state));
    }

    // A member that has never answered says nothing either way.
    if not_served > 0 && by_state.keys().all(|state| [NOT_SERVED, "Loading", "Failed"].contains(state)) {
        let remedy = "compare the name in --cache with `kubectl --context fleet api-resources`";
        findings.push(Finding::warning(&subject, "no member is known to serve this type", remedy));
    }
    let others = by_state.iter().filter(|(state, _)| ![CURRENT, NOT_SERVED].contains(state));
    findings.extend(others.map(|(state, entries)| not_current(&subject, name, state, entries)));
    findings
}

fn not_current(subject: &str, name: &str, state: &str, entries: &[Entry<'_>]) -> Finding {
    let (what, remedy) = match state {
        "Loading" => ("still loading".to_owned(), "wait, and run doctor again; reads are live until then".to_owned()),
        "LastKnown" => (
            format!("only the last known state ({})", size(entries)),
            "it is renewed once the member can be watched; until then, --last-known on find and where shows a viewer's"
                .to_owned(),
        ),
        "Forbidden" => ("not permitted".to_owned(), advice_on_rights(name, entries)),
        "DoesNotFit" => (
            "no room".to_owned(),
            "repeat `kubefan install` with a larger --cache-memory (in the chart: cache.memory), or cache fewer types"
                .to_owned(),
        ),
        "Unsupported" => ("not possible".to_owned(), format!("leave {name} out of --cache, or let it be read live")),
        _ => (
            "failed".to_owned(),
            "kubefan tries again by itself; if this lasts, check the member's API server".to_owned(),
        ),
    };

    let mut names: Vec<_> = entries.iter().take(MAX_MEMBERS_NAMED).map(|entry| entry.member().to_owned()).collect();
    names.extend((entries.len() > names.len()).then(|| format!("and {} more", entries.len() - names.len())));
    let mut description = format!("{what} on {}", names.join(", "));
    if let Some(entry) = entries.iter().find(|entry| !entry.message().is_empty()) {
        let is_common = entries.iter().all(|other| other.message() == entry.message());
        let whose = if is_common { String::new() } else { format!("{}: ", entry.member()) };
        description += &format!(" ({whose}{})", entry.message());
    }
    Finding::warning(subject, description, remedy)
}

fn advice_on_rights(name: &str, entries: &[Entry<'_>]) -> String {
    let grant = format!("on each, let kubefan's own account list and watch {name} in all namespaces");
    // Only a viewer's role is renewed by joining again.
    let is_renewable = |entry: &&Entry<'_>| {
        entry.cluster.text("/spec/access") == "viewer" && entry.cluster.text("/spec/source") == "joined"
    };
    match entries.iter().find(is_renewable).map(Entry::member) {
        Some(member) => format!("{grant}; for a viewer, `kubefan join {member}` does that"),
        None => grant,
    }
}

fn size(entries: &[Entry<'_>]) -> String {
    let sum = |key: &str| entries.iter().filter_map(|it| it.status[key].as_u64()).fold(0, u64::saturating_add);
    let objects = count(sum("objects").try_into().unwrap_or(usize::MAX), "object");
    match sum("bytes") {
        bytes @ ..0x10_0000 => format!("{objects} in {} KiB", bytes.div_ceil(1024)),
        bytes => format!("{objects} in {:.1} MiB", bytes as f64 / f64::from(1 << 20)),
    }
}

impl Entry<'_> {
    fn member(&self) -> &str {
        self.cluster.text("/metadata/name")
    }

    fn message(&self) -> &str {
        self.status.text("/message")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lines(states: impl IntoIterator<Item = (&'static str, &'static str)>) -> Vec<String> {
        let cluster = |(index, (state, message))| {
            let pods = json!({"type": "pods", "state": state, "message": message, "objects": 3, "bytes": 2048});
            json!({"metadata": {"name": format!("m{index}")}, "status": {"cache": [pods]}})
        };
        let clusters: Vec<_> = states.into_iter().enumerate().map(cluster).collect();
        check(&clusters).iter().map(Finding::to_string).collect()
    }

    #[test]
    fn a_thousand_members_take_one_line_for_each_state() {
        let few = [("Failed", "a"), ("Failed", "b"), ("LastKnown", ""), ("NotServed", "")];
        let states = few.into_iter().chain([("DoesNotFit", "full"); 228]).chain([("Current", ""); 768]);
        let wanted = [
            "ok    cache of pods: current on 768 of 1000 members, 2304 objects in 1.5 MiB; 1 without this type",
            "warn  cache of pods: no room on m4, m5, m6, m7, m8, and 223 more (full)",
            "warn  cache of pods: failed on m0, m1 (m0: a)",
            "warn  cache of pods: only the last known state (3 objects in 2 KiB) on m2",
        ];
        assert_eq!(lines(states), wanted);
    }

    #[test]
    fn a_type_is_suspected_only_if_no_member_has_it() {
        let is_suspected = |states: [&'static str; 2]| {
            lines(states.map(|state| (state, ""))).iter().any(|line| line.contains("no member is known to serve"))
        };
        assert!(is_suspected(["NotServed", "NotServed"]) && is_suspected(["NotServed", "Loading"]));
        assert!(!is_suspected(["NotServed", "Forbidden"]) && !is_suspected(["Loading", "Loading"]));
    }
}
