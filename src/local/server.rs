//! Runs a local server in this process, and keeps its members as the user's files have them.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, timeout_at};

use super::settings::Settings;
use super::status::{MemberStatus, Status, Update};
use crate::api::names::FLEET_OF_ALL;
use crate::client::await_prompts;
use crate::client::kubeconfig::{HubEntries, View};
use crate::history::{History, build_cache};
use crate::members::{NamedFleet, Registry};
use crate::server::{LocalConfig, LocalServer, default_budget};
use crate::sources::local::{Contexts, LoadedContexts, SOURCE};
use crate::terminal::error_chain;

const FIRST_PROBES_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Besides the cache. A share of the machine would be too much, since it is the user's own and has other work.
const DEFAULT_MEMORY_BUDGET: usize = 256 << 20;

pub struct ContextsServer {
    pub server: LocalServer,
    pub updates: watch::Sender<Update>,
    registry: Arc<Registry>,
    history: Option<Arc<History>>,
    contexts: Contexts,
    /// The flag `--strict`.
    strict: Option<bool>,
    files: Mutex<Files>,
}

struct Files {
    loaded: LoadedContexts,
    changed_at: Instant,
}

impl ContextsServer {
    /// `ports` and `kubectl` are as in [`LocalConfig`].
    pub fn start(settings: Settings, ports: Vec<u16>, kubectl: String) -> anyhow::Result<Arc<Self>> {
        let Settings {
            contexts,
            port,
            member_timeout,
            cache,
            history,
            memory_budget,
            allow_writes,
            health_rules,
            strict,
        } = settings;
        let cache_memory = if cache.types.is_empty() { 0 } else { cache.memory };
        let memory_budget =
            memory_budget.unwrap_or_else(|| DEFAULT_MEMORY_BUDGET.min(default_budget()).saturating_add(cache_memory));

        let loaded = contexts.read()?;
        let history = history.map(History::new);
        history.iter().for_each(|history| drop(tokio::spawn(history.clone().maintain())));
        let registry = Registry::new(build_cache(cache, &health_rules, history.as_ref()));
        let config = LocalConfig {
            ports: port.map_or(ports, |port| vec![port]),
            member_timeout,
            memory_budget,
            allow_writes,
            health_rules,
            history: history.clone(),
            kubectl,
        };

        let server = LocalServer::start(config, registry.clone())?;
        publish_fleets(&registry, &loaded, strict);
        publish_members(&registry, &loaded);
        let updates = watch::Sender::new(Ok(kubeconfig(&server, &loaded)?));
        let this = Arc::new(Self {
            server,
            updates,
            registry,
            history,
            contexts,
            strict,
            files: Mutex::new(Files { loaded, changed_at: Instant::now() }),
        });

        tokio::spawn(this.clone().poll_files());
        tokio::spawn(this.clone().follow_health());
        Ok(this)
    }

    /// Returns once each member's first probe has finished or timed out.
    pub async fn status(&self) -> anyhow::Result<Status> {
        let mut deadline = self.files.lock().await.changed_at + FIRST_PROBES_TIMEOUT;
        // Time spent at a login prompt does not count towards the timeout.
        while timeout_at(deadline, self.registry.settled()).await.is_err() && await_prompts().await {
            deadline = Instant::now() + FIRST_PROBES_TIMEOUT;
        }

        let history_problem = match &self.history {
            Some(history) => history.wait_until_open().await.err(),
            None => None,
        };

        let loaded = &self.files.lock().await.loaded;
        publish_members(&self.registry, loaded);
        Ok(Status {
            kubeconfig: self.updates.borrow().clone().or_else(|_| kubeconfig(&self.server, loaded))?,
            members: self.registry.snapshot().members.iter().map(|member| MemberStatus::of(member)).collect(),
            warnings: loaded.warnings.iter().cloned().chain(history_problem).collect(),
        })
    }

    /// Reads the user's files again. On an error the members stay as they were.
    pub async fn reload(&self) -> anyhow::Result<()> {
        let Files { loaded, changed_at } = &mut *self.files.lock().await;
        let contexts = self.contexts.clone();
        let update = match tokio::task::spawn_blocking(move || contexts.read()).await? {
            Ok(read) if read == *loaded && self.updates.borrow().is_ok() => return Ok(()),
            Ok(read) => {
                if read.fleets != loaded.fleets || read.strict != loaded.strict {
                    publish_fleets(&self.registry, &read, self.strict);
                }
                publish_members(&self.registry, &read);
                *loaded = read;
                *changed_at = Instant::now();
                kubeconfig(&self.server, loaded)
            }
            Err(error) => Err(error),
        };

        let shown = update.as_ref().cloned().map_err(error_chain);
        self.updates.send_if_modified(|last| std::mem::replace(last, shown.clone()) != shown);
        update.map(drop)
    }

    /// A context that has just logged in may turn out to be an alias, whose objects must not show twice.
    async fn follow_health(self: Arc<Self>) {
        let mut changes = self.registry.changes();
        loop {
            publish_members(&self.registry, &self.files.lock().await.loaded);
            let Ok(()) = changes.changed().await else { return };
        }
    }

    async fn poll_files(self: Arc<Self>) {
        loop {
            sleep(POLL_INTERVAL).await;
            // The error has gone to `updates`.
            let _ = self.reload().await;
        }
    }
}

/// The flag, or else the key of `local.yaml`, holds for each fleet that has no setting of its own.
fn publish_fleets(registry: &Registry, loaded: &LoadedContexts, strict: Option<bool>) {
    let mut fleets = loaded.fleets.clone();
    fleets.push(NamedFleet::of_all());
    for definition in fleets.iter_mut().filter_map(|fleet| fleet.definition.as_mut().ok()) {
        definition.strict = definition.strict.or(strict).or(loaded.strict);
    }
    registry.publish_fleets(fleets);
}

/// Which contexts are aliases depends on their health, so this is repeated even if the files are unchanged.
fn publish_members(registry: &Registry, loaded: &LoadedContexts) {
    let snapshot = registry.snapshot();
    registry.publish(SOURCE, loaded.records(|name| snapshot.member(name).map(|member| member.health())));
}

fn kubeconfig(server: &LocalServer, loaded: &LoadedContexts) -> anyhow::Result<String> {
    let fleets = [FLEET_OF_ALL].into_iter().chain(loaded.fleets.iter().map(|fleet| fleet.name.as_str()));
    let fleets = fleets.map(|name| View::fleet(name).in_namespace(loaded.namespace.as_deref()));
    let members =
        loaded.namespaces.iter().map(|(name, namespace)| View::member(name).in_namespace(namespace.as_deref()));
    Ok(HubEntries::of_endpoint(&server.endpoint).kubeconfig(&fleets.chain(members).collect::<Vec<_>>())?)
}
