//! The demo's fleet: a shop whose copies differ in the ways that an operator looks for.

mod workload;

use self::workload::{Kind, Workload};
use crate::{Cluster, Kubelet};

/// `web` is older in west, the rollout of `checkout` is stuck in north, and north has no `search`.
///
/// Statuses are written here, so the clusters need no controller manager. Logs work until this is dropped.
pub struct Sample {
    _nodes: [Vec<Kubelet>; 3],
}

impl Sample {
    pub fn deploy([east, north, west]: [&Cluster; 3]) -> Sample {
        let web = Workload::new(Kind::Deployment, "shop", "web", "1.4.2").sized(3, "500m", "1Gi");
        let checkout = Workload::new(Kind::Deployment, "shop", "checkout", "2.1.0").sized(2, "750m", "2Gi");
        let search = Workload::new(Kind::Deployment, "shop", "search", "0.9.3").sized(1, "2", "6Gi");
        let orders = Workload::new(Kind::StatefulSet, "shop", "orders-db", "16.4").sized(1, "1", "8Gi");
        let stuck = Workload { replicas: 1, stuck_on: Some("2.2.0-rc1"), ..checkout };
        let nodes = [
            populate(east, 3, &[web, checkout, search, orders]),
            populate(north, 1, &[Workload { replicas: 2, ..web }, stuck, orders]),
            populate(west, 2, &[Workload { tag: "1.3.9", ..web }, checkout, search, orders]),
        ];
        Sample { _nodes: nodes }
    }
}

fn populate(cluster: &Cluster, node_count: usize, shop: &[Workload]) -> Vec<Kubelet> {
    let nodes: Vec<_> = (1..=node_count).map(|number| Kubelet::start(cluster, &format!("node-{number}"))).collect();
    let agent = Workload { replicas: node_count, ..Workload::new(Kind::DaemonSet, "ops", "log-agent", "3.2.0") };
    let backup = Workload::new(Kind::CronJob, "ops", "backup", "1.1.0");
    let mut in_turn = nodes.iter().cycle();
    shop.iter().chain([&agent, &backup]).for_each(|workload| workload.create(cluster, &mut in_turn));
    nodes
}
