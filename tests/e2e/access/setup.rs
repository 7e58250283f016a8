//! The callers, their rights, and objects whose data says where they came from.

use std::sync::Once;

use serde_json::json;
use xtask::{Client, Cluster};

use crate::writable::{Clusters, clusters, grant, grant_reader, rule, server};

pub const MIRROR: &str = "/apis/fleet.kubefan.io/v1alpha1";

/// Each member has one object called `note` in each of these places.
pub const PLACES: [(&str, &str); 3] = [("shop", "configmaps"), ("shop", "secrets"), ("vault", "configmaps")];

pub struct Caller {
    pub name: &'static str,
    /// As `MEMBER/NAMESPACE/TYPE`.
    pub reads: &'static [&'static str],
    /// Whether they may change ConfigMaps in `shop` on west, through its per-cluster URL.
    pub writes: bool,
}

const EAST_SHOP: &str = "east/shop/configmaps";
const EAST_VAULT: &str = "east/vault/configmaps";
const WEST_SHOP: &str = "west/shop/configmaps";
const WEST_SECRETS: &str = "west/shop/secrets";
const WEST_VAULT: &str = "west/vault/configmaps";

pub const SHOPPER: Caller = Caller { name: "shopper", reads: &[EAST_SHOP], writes: false };
pub const EASTBOUND: Caller = Caller { name: "eastbound", reads: &[EAST_SHOP, EAST_VAULT], writes: false };
pub const WESTERNER: Caller = Caller { name: "westerner", reads: &[WEST_SHOP, WEST_SECRETS], writes: false };
pub const CALLERS: [Caller; 8] = [
    Caller { name: "anonymous", reads: &[], writes: false },
    Caller { name: "outsider", reads: &[], writes: false },
    Caller { name: "reader", reads: &[], writes: false },
    SHOPPER,
    EASTBOUND,
    WESTERNER,
    Caller { name: "writer", reads: &[EAST_SHOP, WEST_SHOP], writes: true },
    Caller { name: "admin", reads: &[EAST_SHOP, EAST_VAULT, WEST_SHOP, WEST_SECRETS, WEST_VAULT], writes: true },
];

fn give_rights(hub: &Client, west: &Client) {
    let all = |types| [rule("*", types, "")];
    for user in ["reader", "shopper", "westerner", "writer"] {
        grant_reader(hub, user);
    }
    for user in ["outsider", "eastbound"] {
        grant(hub, user, None, &all("configmaps,secrets"));
        grant(west, user, None, &all("configmaps,secrets"));
    }
    let endpoints_of_east = [
        rule("*", "clusters/proxy,clusters/write.proxy.kubefan.io", "east"),
        rule("*", "fleets/proxy.proxy.kubefan.io", ""),
        rule("*", "*.fleet.kubefan.io", ""),
    ];
    grant(hub, "eastbound", None, &endpoints_of_east);
    grant(hub, "shopper", Some("shop"), &all("configmaps,secrets"));
    grant(west, "westerner", Some("shop"), &all("configmaps,secrets"));
    grant(hub, "westerner", None, &all("clusters/proxy,clusters/connect.proxy.kubefan.io"));
    grant(hub, "writer", None, &all("clusters/proxy,clusters/write,fleets/proxy.proxy.kubefan.io"));
    for cluster in [hub, west] {
        grant(cluster, "writer", Some("shop"), &all("configmaps"));
    }
}

pub fn prepared_clusters() -> &'static Clusters {
    static SET: Once = Once::new();
    let Clusters { hub, east, west } = clusters();
    SET.call_once(|| {
        server();
        for cluster in [hub, east, west] {
            populate(cluster);
        }
        give_rights(hub, west);
    });
    clusters()
}

fn populate(cluster: &Cluster) {
    for (namespace, plural) in PLACES {
        cluster.create_namespace(namespace);
        let annotations = json!({"origin": format!("{}/{namespace}/{plural}", cluster.name())});
        let note = json!({"metadata": {"name": "note", "labels": {"staged": "yes"}, "annotations": annotations}});
        cluster.create(&format!("/api/v1/namespaces/{namespace}/{plural}"), &note);
    }
}

/// Where the `note` objects in an answer came from, the hub included.
pub fn origins(answer: &str) -> Vec<String> {
    let of = |cluster| PLACES.map(|(namespace, plural)| format!("{cluster}/{namespace}/{plural}"));
    let all = ["east", "hub", "west"].into_iter().flat_map(of);
    all.filter(|origin| answer.contains(origin)).collect()
}

/// This user's clients of the hub and of kubefan itself.
pub fn routes(user: &str) -> [Client; 2] {
    let hub = &prepared_clusters().hub;
    let through_hub = match user {
        "anonymous" => hub.anonymous(),
        "admin" => Client::clone(hub),
        _ => hub.user(user),
    };
    let direct = server().with_user_of(&through_hub);
    [through_hub, direct]
}
