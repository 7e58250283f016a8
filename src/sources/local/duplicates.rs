//! Finds the contexts that lead to the same cluster, so that it counts once.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::client::{Credential, Endpoint, Sensitive};
use crate::members::Record;
use crate::members::health::Health;

/// The contexts that have one server and one user.
struct SameUser {
    server: String,
    /// Of the records, in their order.
    indices: Vec<usize>,
    /// The record that stands for them all, and its health.
    preferred: usize,
    health: Option<Arc<Health>>,
}

/// Behind one server, a gateway may choose the cluster by the user. So different users have the same cluster only if it
/// has told both the same identity.
#[derive(PartialEq, Eq, Hash)]
enum ClusterKey<'a> {
    Identified { server: &'a str, identity: &'a str },
    OfOneUser(usize),
}

/// Of the records that share a cluster, all but one become its aliases, and all get the labels of all. That one is the
/// first, unless another works better.
pub fn mark_aliases(records: &mut [Record], health_of: impl Fn(&str) -> Option<Arc<Health>>) {
    let users = group_by_user(records, &health_of);
    let mut clusters: HashMap<_, Vec<&SameUser>> = HashMap::new();
    for user in &users {
        let key = match user.health.as_ref().and_then(|health| health.cluster_identity.as_deref()) {
            Some(identity) => ClusterKey::Identified { server: &user.server, identity },
            None => ClusterKey::OfOneUser(user.preferred),
        };
        clusters.entry(key).or_default().push(user);
    }

    for users in clusters.into_values() {
        // An outage, which each user notices at another moment, must not change the cluster's name.
        let can_log_in = |user: &&SameUser| user.health.as_ref().is_none_or(|health| !health.has_failed_credential());
        let primary = records[users.iter().copied().find(can_log_in).unwrap_or(users[0]).preferred].name.clone();
        let mut indices: Vec<usize> = users.iter().flat_map(|user| user.indices.iter().copied()).collect();
        indices.sort_unstable();
        let labels: BTreeMap<_, _> = indices.iter().rev().flat_map(|index| records[*index].labels.clone()).collect();
        for index in indices {
            let record = &mut records[index];
            record.labels.clone_from(&labels);
            record.alias_of = Some(primary.clone()).filter(|primary| *primary != record.name);
        }
    }
}

/// In the order of each group's first record. Its records may differ in how they verify the server, so a way that is
/// known to work is preferred.
fn group_by_user(records: &[Record], health_of: &impl Fn(&str) -> Option<Arc<Health>>) -> Vec<SameUser> {
    let mut groups: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (index, record) in records.iter().enumerate() {
        if let Some(endpoint) = record.endpoint() {
            let key = [server_key(endpoint), user_key(endpoint)].map(|key| key.to_string());
            groups.entry(key).or_default().push(index);
        }
    }

    let is_ready = |index: &usize| health_of(&records[*index].name).is_some_and(|health| health.ready);
    let describe = |([server, _], indices): ([String; 2], Vec<usize>)| {
        let working = indices.iter().copied().find(is_ready).map(|index| trust(&records[index]));
        let preferred = indices.iter().copied().find(|index| Some(trust(&records[*index])) == working);
        let preferred = preferred.unwrap_or(indices[0]);
        SameUser { server, indices, preferred, health: health_of(&records[preferred].name) }
    };
    groups.into_iter().map(describe).collect()
}

fn trust(record: &Record) -> Option<(bool, Option<&[u8]>)> {
    record.endpoint().map(|endpoint| (endpoint.insecure, endpoint.ca_pem.as_deref()))
}

/// Equal for every spelling of one server. One address may lead to several clusters, by path, TLS name or proxy.
fn server_key(Endpoint { server, tls_server_name, proxy_url, .. }: &Endpoint) -> Value {
    let canonical = |host: &str| match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().to_string(),
        Err(_) if host.eq_ignore_ascii_case("localhost") => Ipv4Addr::LOCALHOST.to_string(),
        Err(_) => host.to_ascii_lowercase(),
    };
    let host = server.host().unwrap_or_default();
    let is_tls = server.scheme_str() == Some("https");
    let port = server.port_u16().unwrap_or(if is_tls { 443 } else { 80 });
    let path = server.path().trim_end_matches('/');
    let proxy = proxy_url.as_ref().map(|url| url.expose().trim_end_matches('/'));
    json!([is_tls, canonical(host), port, path, canonical(tls_server_name.as_deref().unwrap_or(host)), proxy])
}

/// Equal for one credential, whatever its entry is called. It holds secrets.
fn user_key(Endpoint { client_certificate, credential, impersonation, .. }: &Endpoint) -> Value {
    let credential = match credential {
        Credential::None => Value::Null,
        Credential::Token(token) => json!({"token": token.expose()}),
        Credential::TokenFile(path) => {
            json!({"file": path.canonicalize().unwrap_or_else(|_| path.clone()).to_string_lossy()})
        }
        Credential::Basic { username, password } => json!({"basic": [username, password.expose()]}),
        Credential::Exec(plugin) => {
            let args: Vec<_> = plugin.args.iter().map(Sensitive::expose).collect();
            let env: BTreeMap<_, _> = plugin.env.iter().map(|(name, value)| (name, value.expose())).collect();
            // The rest of the plugin's input describes the server.
            let input = plugin.cluster_info.as_ref().and_then(|it| serde_json::from_str::<Value>(it.expose()).ok());
            json!({"exec": [plugin.command.to_string_lossy(), args, env, input.unwrap_or_default()["config"]]})
        }
    };
    let certificate = client_certificate.as_ref().map(|it| String::from_utf8_lossy(it.certificate_pem.trim_ascii()));
    json!([certificate, credential, impersonation.as_ref().map(|it| (&it.user, &it.uid, &it.groups, &it.extra))])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sources::local::Contexts;

    /// Whether the second of two contexts, each a cluster and a user, is an alias of the first.
    fn is_alias(clusters: [Value; 2], users: [Value; 2]) -> bool {
        let records = records(clusters, users, |_| Health { ready: true, ..Health::unknown() });
        assert!(records.iter().all(|record| record.connection.is_ok()) && records[0].alias_of.is_none(), "{records:?}");
        records[1].alias_of.as_deref() == Some("a")
    }

    /// Of the contexts `a` and `b`.
    fn records(clusters: [Value; 2], users: [Value; 2], health_of: impl Fn(&str) -> Health) -> Vec<Record> {
        let entries = |kind: &str, [a, b]: [Value; 2]| json!([{"name": "a", kind: a}, {"name": "b", kind: b}]);
        let contexts =
            entries("context", ["a", "b"].map(|name| json!({"cluster": name, "user": name, "namespace": name})));
        let config =
            json!({"clusters": entries("cluster", clusters), "users": entries("user", users), "contexts": contexts});
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, config.to_string()).unwrap();
        let loaded = Contexts { file: Some(file.path().to_owned()), ..Contexts::default() }.read().unwrap();
        loaded.records(|name| Some(Arc::new(health_of(name))))
    }

    #[test]
    fn different_users_of_one_server_share_a_cluster_only_if_it_says_so() {
        let primaries = |second_server: &str, health: [(&str, &'static str); 2]| {
            let health_of = |name: &str| {
                let (identity, reason) = health[usize::from(name == "b")];
                let cluster_identity = Some(identity.to_owned()).filter(|it| !it.is_empty());
                Health { ready: reason == "Ready", reason, cluster_identity, ..Health::unknown() }
            };
            let clusters = ["https://east.test", second_server].map(|server| json!({"server": server}));
            let records = records(clusters, ["t", "u"].map(|token| json!({"token": token})), health_of);
            records.into_iter().map(|record| record.alias_of.unwrap_or(record.name)).collect::<String>()
        };
        for (second_server, health, wanted) in [
            ("https://east.test", [("1", "Ready"), ("1", "Ready")], "aa"),
            ("https://east.test", [("1", "ConnectionRefused"), ("1", "Ready")], "aa"),
            ("https://east.test", [("1", "Unauthorized"), ("1", "Ready")], "bb"),
            ("https://east.test", [("1", "Ready"), ("2", "Ready")], "ab"),
            ("https://east.test", [("1", "Ready"), ("", "TimedOut")], "ab"),
            ("https://east.test", [("", "Ready"), ("", "Ready")], "ab"),
            ("https://restored-copy.test", [("1", "Ready"), ("1", "Ready")], "ab"),
        ] {
            assert_eq!(primaries(second_server, health), wanted, "{second_server} {health:?}");
        }
    }

    #[test]
    fn a_server_is_the_same_however_it_is_spelt() {
        let same = |clusters| is_alias(clusters, [json!({"token": "t"}), json!({"token": "t"})]);
        let at = |server: &str| json!({"server": server});
        for (left, right, wanted) in [
            ("https://east.test", "HTTPS://East.Test:443/", true),
            ("https://east.test/k8s/c-1", "https://east.test/k8s/c-1/", true),
            ("https://localhost:6443", "https://127.0.0.1:6443", true),
            ("https://[::1]", "https://[0:0::0001]", true),
            ("https://east.test", "https://east.test:6443", false),
            ("https://east.test/k8s/c-1", "https://east.test/k8s/C-1", false),
        ] {
            assert_eq!(same([at(left), at(right)]), wanted, "{left} {right}");
        }
        for (key, value, wanted) in [
            ("tls-server-name", "east.test", true),
            ("tls-server-name", "west.test", false),
            ("proxy-url", "socks5://proxy.test", false),
        ] {
            assert_eq!(same([at("https://east.test"), json!({"server": "https://east.test", key: value})]), wanted);
        }
    }

    #[test]
    fn a_user_is_the_same_only_with_the_same_credential() {
        let same = |users| is_alias(["https://east.test", "https://east.test/"].map(|it| json!({"server": it})), users);
        let plugin = |profile: &str| {
            let version = "client.authentication.k8s.io/v1";
            let env = [json!({"name": "PROFILE", "value": profile})];
            json!({"exec": {"apiVersion": version, "command": "login", "env": env, "provideClusterInfo": true}})
        };
        assert!(same([plugin("dev"), plugin("dev")]));
        assert!(!same([plugin("dev"), plugin("admin")]));
        assert!(!same([json!({"token": "t"}), json!({"token": "u"})]));
        assert!(!same([json!({"token": "t"}), json!({"token": "t", "as": "bob"})]));
    }
}
