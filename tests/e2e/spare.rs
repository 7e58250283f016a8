//! A cluster on loan to one test at a time, for installing on, restarting and breaking.

use std::ops::Deref;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use xtask::{Cluster, Plan};

/// It has no kubefan when it is lent. Like a managed cluster it caps tokens, and no controller fills token Secrets.
pub struct Spare(MutexGuard<'static, Cluster>);

pub fn spare() -> Spare {
    static SPARE: LazyLock<Mutex<Cluster>> =
        LazyLock::new(|| Mutex::new(Plan::new("spare").flags("--service-account-max-token-expiration=2h").start()));
    let cluster = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
    let registration = cluster.get("/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.proxy.kubefan.io").json();
    if let Some(namespace) = registration["spec"]["service"]["namespace"].as_str() {
        cluster.kubefan(&format!("uninstall -n {namespace}")).ok();
    }
    Spare(cluster)
}

impl Deref for Spare {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.0
    }
}
