//! A hub and a member that a test has to itself, to install on, restart and break. The next test gets them afterwards.

use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use xtask::{Cluster, ClusterConfig, Hub, Server};

/// An idle control plane takes CPU time too.
const MAX_UNUSED: usize = 2;

struct Clusters {
    hub: Hub,
    real: OnceLock<Cluster>,
}

/// Dereferences to the hub, on which kubefan is not installed at first. It limits the lifetime of tokens, and no
/// controller fills in its token Secrets.
pub struct ExclusiveHub(Option<Clusters>);

fn unused_clusters() -> MutexGuard<'static, Vec<Clusters>> {
    static UNUSED: Mutex<Vec<Clusters>> = Mutex::new(Vec::new());
    UNUSED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn start_clusters() -> Clusters {
    let hub = ClusterConfig::new("spare").flags("--service-account-max-token-expiration=2h");
    Clusters { hub: Hub::install(hub.start()), real: OnceLock::new() }
}

pub fn exclusive_hub() -> ExclusiveHub {
    let unused = unused_clusters().pop();
    let exclusive = ExclusiveHub(Some(unused.unwrap_or_else(start_clusters)));

    let binding = exclusive.get("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/kubefan").json();
    let namespace = binding["subjects"][0]["namespace"].as_str().unwrap_or("kubefan-system");
    exclusive.kubefan(&format!("uninstall -n {namespace}")).ok();
    exclusive.delete("/api/v1/namespaces/kubefan-system/secrets");
    exclusive
}

impl ExclusiveHub {
    fn clusters(&self) -> &Clusters {
        self.0.as_ref().expect("clusters until it is dropped")
    }

    /// A cluster called `real`.
    pub fn real(&self) -> &Cluster {
        self.clusters().real.get_or_init(|| Cluster::start("real"))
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
        &self.clusters().hub
    }
}

impl Drop for ExclusiveHub {
    fn drop(&mut self) {
        let mut unused = unused_clusters();
        // A test that failed may have left them stopped.
        if !std::thread::panicking() && unused.len() < MAX_UNUSED {
            unused.extend(self.0.take());
        }
    }
}
