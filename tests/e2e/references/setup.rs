//! Two real members with the objects of `shop.yaml` under the same names, and the pods and endpoints that real
//! controllers made of them. Tests here change nothing in `shop`.

use std::sync::LazyLock;

use serde_json::json;
use xtask::{Client, Cluster, ClusterConfig, Kubelet, Record, Server, eventually, eventually_eq};

pub const PODS: &str = "/api/v1/namespaces/shop/pods";

pub struct Shops {
    pub server: Server,
    /// East and west.
    pub members: [Shop; 2],
}

pub struct Shop {
    pub cluster: Cluster,
    /// The real names of the Deployment's pod and of the Job's.
    pub web_pod: String,
    pub report_pod: String,
    /// The Deployment's pod has this address, which is reserved for documentation: Endpoints refuse loopback.
    pub web_address: &'static str,
    _kubelet: Kubelet,
}

pub fn shops() -> &'static Shops {
    static SHOPS: LazyLock<Shops> = LazyLock::new(|| {
        let member = |name| ClusterConfig::new(name).controllers("deployment,replicaset,job,endpoint,endpointslice");
        let [east, west] = Cluster::start_all([member("east"), member("west")]);
        let members = [Shop::populate(east, "192.0.2.1"), Shop::populate(west, "192.0.2.2")];
        let server = crate::shared::hub().sandbox("");
        for Shop { cluster, .. } in &members {
            server.write(&Record::new(cluster.name(), cluster).annotation("kubefan.io/with-secrets", "true"));
            server.wait_until_ready(cluster.name());
        }
        Shops { server, members }
    });
    &SHOPS
}

pub fn fleet() -> Client {
    shops().server.fleet()
}

impl Shop {
    fn populate(cluster: Cluster, web_address: &'static str) -> Shop {
        let kubelet = Kubelet::start(&cluster, "node");
        cluster.apply(&include_str!("shop.yaml").replace("CLUSTER", cluster.name()));
        eventually_eq(|| cluster.get(PODS).names().len(), 2);
        let [report_pod, web_pod] = cluster.get(PODS).names().try_into().unwrap();
        kubelet.run_pods("shop");
        let status = json!({"status": {"podIP": web_address, "podIPs": [{"ip": web_address}]}});
        cluster.patch(&format!("{PODS}/{web_pod}/status"), &status);
        for list in ["/api/v1/endpoints", "/apis/discovery.k8s.io/v1/endpointslices"] {
            eventually("the pod's endpoint", || cluster.get(list).text().contains(web_address));
        }
        Shop { cluster, web_pod, report_pod, web_address, _kubelet: kubelet }
    }

    pub fn qualified(&self, name: &str) -> String {
        format!("{name}@{}", self.cluster.name())
    }
}
