//! Which replicas run. Once a member has an agent, each replica holds a Lease and follows those of the others.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::{DeleteParams, Patch, PatchParams};
use kube::core::DeserializeGuard;
use kube::runtime::watcher;
use kube::{Api, ResourceExt};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::api::names::REPLICA_LABEL;
use crate::client::tunnel::protocol::Replicas;
use crate::members::Registry;
use crate::sources::informer;

const RENEW_INTERVAL: Duration = Duration::from_secs(5);
const LEASE_DURATION: Duration = Duration::from_secs(15);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(1);
/// All agents together then dial at most about 500 times a second.
const REDIAL_MILLISECONDS_PER_AGENT: u32 = 2;

/// Each Lease's resource version, and when that was first seen here. The times in a Lease are from another clock.
type Observed = BTreeMap<String, (Option<String>, Instant)>;

/// This process among the replicas.
pub struct Replica {
    pub name: String,
    all: watch::Sender<Replicas>,
}

impl Default for Replica {
    fn default() -> Self {
        let name = format!("kubefan-replica-{:012x}", fastrand::u64(..1 << 48));
        Self { all: watch::Sender::new(Replicas { names: [name.clone()].into(), ..Replicas::default() }), name }
    }
}

impl Replica {
    pub fn all(&self) -> watch::Receiver<Replicas> {
        self.all.subscribe()
    }

    /// Returns when `stop` is cancelled, and the Lease has been given up.
    pub async fn hold_lease(
        &self,
        hub: kube::Client,
        namespace: &str,
        registry: &Arc<Registry>,
        stop: CancellationToken,
    ) {
        let mut changes = registry.membership_changes();
        if stop.run_until_cancelled(changes.wait_for(|()| count_agents(registry) > 0)).await.is_none() {
            return;
        }
        let observed = observe(Api::namespaced(hub.clone(), namespace));
        let api = Api::namespaced(hub, namespace);
        stop.run_until_cancelled(self.run(&api, registry, observed)).await;
        let _ = timeout(RELEASE_TIMEOUT, api.delete(&self.name, &DeleteParams::default())).await;
    }

    async fn run(&self, api: &Api<Lease>, registry: &Registry, mut observed: watch::Receiver<Observed>) {
        let mut renewals = tokio::time::interval(RENEW_INTERVAL);
        renewals.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut is_failing = false;
        loop {
            let is_due = tokio::select! {
                _ = renewals.tick() => true,
                Ok(()) = observed.changed() => false,
            };

            let leases = observed.borrow().clone();
            let (live, expired): (Vec<_>, Vec<_>) =
                leases.into_iter().partition(|(_, (_, seen))| seen.elapsed() < LEASE_DURATION);
            let live = live.into_iter().map(|(name, _)| name);

            // Its own Lease shows that the others can be seen too.
            let is_complete = live.clone().any(|name| name == self.name);
            // Rounded, so that not every join sends a message through every tunnel.
            let agents = u32::try_from(count_agents(registry).next_multiple_of(50)).unwrap_or(u32::MAX);
            let redial_milliseconds = agents.saturating_mul(REDIAL_MILLISECONDS_PER_AGENT);
            let now = Replicas { names: live.chain([self.name.clone()]).collect(), is_complete, redial_milliseconds };
            self.all.send_if_modified(|all| std::mem::replace(all, now.clone()) != now);
            if is_due {
                let expired = expired.into_iter().map(|(name, _)| name).filter(|_| is_complete);
                let renewed = timeout(RENEW_INTERVAL, self.renew(api, expired)).await;
                let error =
                    renewed.map_or_else(|late| Some(late.to_string()), |it| it.err().map(|error| error.to_string()));
                if let Some(error) = error.as_ref().filter(|_| !is_failing) {
                    tracing::warn!(error, "cannot renew this replica's Lease, so agents may be slow to reach it");
                }
                is_failing = error.is_some();
            }
        }
    }

    async fn renew(&self, api: &Api<Lease>, expired: impl Iterator<Item = String>) -> kube::Result<()> {
        let lease = json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": self.name, "labels": {REPLICA_LABEL: ""}},
            "spec": {
                "holderIdentity": self.name,
                "leaseDurationSeconds": LEASE_DURATION.as_secs(),
                "renewTime": format!("{:.6}", Timestamp::now()),
            },
        });

        api.patch(&self.name, &PatchParams::apply("kubefan"), &Patch::Apply(lease)).await?;
        for name in expired {
            // Another replica may have been first. One that was only slow makes its Lease again.
            let _ = api.delete(&name, &DeleteParams::default()).await;
        }
        Ok(())
    }
}

fn observe(api: Api<DeserializeGuard<Lease>>) -> watch::Receiver<Observed> {
    let (sender, receiver) = watch::channel(Observed::new());
    informer::spawn(api, watcher::Config::default().labels(REPLICA_LABEL), move |leases| {
        sender.send_modify(|observed| {
            let mut earlier = std::mem::take(observed);
            for lease in leases {
                let name = lease.name_any();
                let version = lease.resource_version();
                let unchanged = earlier.remove(&name).filter(|(earlier, _)| *earlier == version);
                observed.insert(name, unchanged.unwrap_or((version, Instant::now())));
            }
        });
    });
    receiver
}

fn count_agents(registry: &Registry) -> usize {
    registry.snapshot().members.iter().filter(|member| member.agent.is_some()).count()
}
