//! A hub and a member on loan to one test at a time, for installing on, restarting and breaking.

use std::ops::Deref;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use xtask::{Cluster, Hub, Plan, Server};

/// Dereferences to the hub, which has no kubefan when it is lent. Like a managed cluster it caps tokens, and no
/// controller fills its token Secrets.
pub struct Spare(MutexGuard<'static, (Hub, Cluster)>);

pub fn spare() -> Spare {
    static SPARE: LazyLock<Mutex<(Hub, Cluster)>> = LazyLock::new(|| {
        let hub = Plan::new("spare").flags("--service-account-max-token-expiration=2h");
        let [hub, member] = Cluster::start_all([hub, Plan::new("real")]);
        Mutex::new((Hub::install(hub), member))
    });
    let spare = Spare(SPARE.lock().unwrap_or_else(PoisonError::into_inner));
    let registration = spare.get("/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.proxy.kubefan.io").json();
    let namespace = registration["spec"]["service"]["namespace"].as_str().unwrap_or("kubefan-system");
    spare.kubefan(&format!("uninstall -n {namespace}")).ok();
    spare.delete("/api/v1/namespaces/kubefan-system/secrets");
    spare
}

impl Spare {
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

impl Deref for Spare {
    type Target = Hub;

    fn deref(&self) -> &Hub {
        &self.0.0
    }
}
