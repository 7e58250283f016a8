//! Where the hub's kube-apiserver finds the pods. The chart's `deployment.yaml` applies the same rules.

use anyhow::ensure;

/// The one port above 1023 that a private GKE control plane reaches with no firewall rule.
const KUBELET_PORT: u16 = 10250;

#[derive(Clone, Copy)]
pub struct PodNetwork {
    pub port: u16,
    pub host_network: bool,
}

impl PodNetwork {
    pub fn validate(&self) -> anyhow::Result<()> {
        ensure!(
            !(self.host_network && self.port == KUBELET_PORT),
            "with --host-network, port {KUBELET_PORT} is the kubelet's: choose another --port"
        );
        Ok(())
    }

    /// What to do when the hub cannot connect.
    pub fn remedy(&self) -> String {
        let port = self.port;
        let mut remedy = format!("Open TCP port {port} from the hub's control plane to its nodes and pods");
        if self.host_network {
            return remedy + ", or pass a --port that is open";
        }
        if port != KUBELET_PORT {
            remedy += &format!("; or, on a private GKE hub, pass --port {KUBELET_PORT}");
        }
        remedy + "; or, if the control plane has no route to pods, as on EKS with another CNI, pass --host-network"
    }
}
