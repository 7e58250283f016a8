//! A hub and a member that one test at a time may install on, restart and break.

use std::ops::Deref;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use xtask::{Cluster, ClusterConfig, Hub, Server};

/// Dereferences to the hub, on which kubefan is not installed at first. It limits the lifetime of tokens, and no
/// controller fills in its token Secrets.
pub struct ExclusiveHub(MutexGuard<'static, (Hub, Cluster)>);

pub fn exclusive_hub() -> ExclusiveHub {
    static CLUSTERS: LazyLock<Mutex<(Hub, Cluster)>> = LazyLock::new(|| {
        let hub = ClusterConfig::new("spare").flags("--service-account-max-token-expiration=2h");
        let [hub, member] = Cluster::start_all([hub, ClusterConfig::new("real")]);
        Mutex::new((Hub::install(hub), member))
    });
    let exclusive = ExclusiveHub(CLUSTERS.lock().unwrap_or_else(PoisonError::into_inner));
    let binding = exclusive.get("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/kubefan").json();
    let namespace = binding["subjects"][0]["namespace"].as_str().unwrap_or("kubefan-system");
    exclusive.kubefan(&format!("uninstall -n {namespace}")).ok();
    exclusive.delete("/api/v1/namespaces/kubefan-system/secrets");
    exclusive
}

impl ExclusiveHub {
    /// A cluster called `real`.
    pub fn real(&self) -> &Cluster {
        &self.0.1
    }

    pub fn install(&self) {
        self.kubefan(&format!("install --external localhost:{}", self.registered_port())).ok();
    }

    pub fn install_and_serve(&self, flags: &str) -> Server {
        self.install();
        self.serve(flags)
    }
}

impl Deref for ExclusiveHub {
    type Target = Hub;

    fn deref(&self) -> &Hub {
        &self.0.0
    }
}
