//! Two real members in which everything has the same name, so that any mix-up shows. Tests here change nothing in `shop`.
//!
//! Each has the Node `node`, and in `shop` the Pod `solo` and the Deployment and Service `web`, with one pod that a real
//! controller manager made. Images, addresses, events, logs and metrics tell the two apart.

use std::sync::LazyLock;

use serde_json::{Value, json};
use xtask::{Client, Cluster, ClusterConfig, Hub, Kubelet, MetricsApi, Server, eventually_eq};

use super::setup::{pod, pods};

pub const WIDGETS: &str = "/apis/example.com/v1/namespaces/shop/widgets";

pub struct RealPair {
    pub hub: Hub,
    pub server: Server,
    /// Labelled `env=prod`. Only this member has Gadgets.
    pub east: RealMember,
    /// Labelled `env=dev`, and joined with its Secrets.
    pub west: RealMember,
}

pub struct RealMember {
    pub cluster: Cluster,
    pub kubelet: Kubelet,
    /// The real name of the Deployment's pod.
    pub web_pod: String,
    _metrics: MetricsApi,
}

pub fn real_pair() -> &'static RealPair {
    static PAIR: LazyLock<RealPair> = LazyLock::new(|| {
        let member = |name| ClusterConfig::new(name).controllers("deployment,replicaset");
        let [hub, east, west] = Cluster::start_all([ClusterConfig::new("hub"), member("east"), member("west")]);
        define(&hub, "Widget", &[]);
        define(&east, "Widget", &["Colour", "Size"]);
        define(&west, "Widget", &["Weight", "Colour"]);
        define(&east, "Gadget", &[]);
        let east = RealMember::populate(east, 1, &json!({"colour": "red", "size": "large"}));
        let west = RealMember::populate(west, 2, &json!({"colour": "blue", "weight": "heavy"}));
        let hub = Hub::install(hub);
        let server = hub.serve("--mirror gadgets.example.com");
        server.join(&east.cluster, "--label env=prod --label example.com/tier=gold");
        server.join(&west.cluster, "--label env=dev --with-secrets");
        RealPair { hub, server, east, west }
    });
    &PAIR
}

/// The fleet view, through the hub.
pub fn view() -> Client {
    real_pair().hub.fleet()
}

impl RealMember {
    fn populate(cluster: Cluster, number: u8, widget: &Value) -> RealMember {
        let name = cluster.name();
        let kubelet = Kubelet::start(&cluster, "node");
        let metrics = MetricsApi::start(&cluster);
        cluster.create_namespace("shop");
        cluster.kubectl(&format!("create deployment web -n shop --image {name}-image")).ok();
        let service =
            json!({"selector": {"app": "web"}, "ports": [{"port": 80}], "clusterIP": format!("127.77.9.{number}")});
        cluster.create("/api/v1/namespaces/shop/services", &json!({"metadata": {"name": "web"}, "spec": service}));
        eventually_eq(|| cluster.get(&pods("shop")).names().len(), 1);
        let web_pod = cluster.get(&pods("shop")).names().remove(0);

        let mut solo = pod("solo");
        solo["metadata"]["labels"] = json!({"app": "solo"});
        solo["spec"]["containers"][0]["image"] = format!("{name}-image").into();
        solo["spec"]["activeDeadlineSeconds"] = (9000 - u32::from(number)).into();
        let uid = cluster.create(&pods("shop"), &solo)["metadata"]["uid"].take();
        kubelet.run_pods("shop");
        record_event(&cluster, "shop", &json!({"kind": "Pod", "namespace": "shop", "name": "solo", "uid": uid}));
        record_event(&cluster, "default", &json!({"kind": "Node", "name": "node", "uid": "node"}));
        metrics.report_pod("shop", "solo", &format!("{number}0m"));
        metrics.report_node("node", &format!("{number}00m"));
        let widget =
            json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": widget});
        cluster.create(WIDGETS, &widget);
        RealMember { cluster, kubelet, web_pod, _metrics: metrics }
    }
}

fn record_event(cluster: &Cluster, namespace: &str, about: &Value) {
    let mut event = json!({
        "metadata": {"name": "seen"},
        "involvedObject": about,
        "type": "Normal",
        "reason": "Seen",
        "message": format!("noticed in {}", cluster.name()),
    });
    event["involvedObject"]["apiVersion"] = "v1".into();
    cluster.create(&format!("/api/v1/namespaces/{namespace}/events"), &event);
}

/// Defines a namespaced kind in `example.com/v1` that takes any fields, with a printer column for each heading.
pub fn define(cluster: &Client, kind: &str, headings: &[&str]) {
    let plural = format!("{}s", kind.to_lowercase());
    let column =
        |name: &&str| json!({"name": name, "type": "string", "jsonPath": format!(".spec.{}", name.to_lowercase())});
    let version = json!({
        "name": "v1",
        "served": true,
        "storage": true,
        "schema": {"openAPIV3Schema": {"type": "object", "description": format!("A {kind} for tests."), "x-kubernetes-preserve-unknown-fields": true}},
        "additionalPrinterColumns": headings.iter().map(column).collect::<Vec<_>>(),
    });
    let names = json!({"plural": plural, "kind": kind});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]});
    let definition = json!({"metadata": {"name": format!("{plural}.example.com")}, "spec": spec});
    cluster.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
    eventually_eq(|| cluster.get(&format!("/apis/example.com/v1/{plural}")).status, 200);
}
