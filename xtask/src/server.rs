//! A running `kubefan serve`, and its members.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::{Agent, Client, Cluster, Process, eventually_eq, free_port, wait_for};

/// Dereferences to a [`Client`] that calls it directly, as the hub's administrator.
pub struct Server {
    process: Process,
    namespace: String,
    flags: String,
    hub: Client,
    direct: Client,
    /// Whether the hub routes to it.
    pub(crate) is_routed: bool,
    agents: Mutex<BTreeMap<String, Process>>,
}

impl Server {
    #[track_caller]
    pub(crate) fn start(hub: &Cluster, namespace: &str, port: u16, flags: &str) -> Server {
        let words = format!("serve --namespace {namespace} --bind-address 127.0.0.1 --secure-port {port} {flags}");
        let process = hub.service_account("kubefan-system", "kubefan").kubefan_command(&words).spawn();
        let mut direct = Client::new(port, "").with_user_of(hub);
        process.wait_until("become ready", || {
            let secret = hub.get(&format!("/api/v1/namespaces/{namespace}/secrets/kubefan-tls")).json();
            let own = STANDARD.decode(secret["data"]["ca.crt"].as_str().unwrap_or_default()).unwrap_or_default();
            direct = direct.with_authority(&format!("{}{}", hub.authority_pem(), String::from_utf8_lossy(&own)));
            direct.try_get("/readyz").is_ok_and(|reply| reply.status == 200)
        });
        let namespace = namespace.to_owned();
        let flags = flags.to_owned();
        let hub = Client::clone(hub);
        Server { process, namespace, flags, hub, direct, is_routed: false, agents: Mutex::default() }
    }

    /// Another replica with the same namespace and flags, which only direct calls reach.
    #[track_caller]
    pub fn start_replica(&self, hub: &Cluster) -> Server {
        self.start_replica_with(hub, "")
    }

    #[track_caller]
    pub fn start_replica_with(&self, hub: &Cluster, more_flags: &str) -> Server {
        Server::start(hub, &self.namespace, free_port(), &format!("{} {more_flags}", self.flags))
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    pub fn log(&self) -> String {
        self.process.stderr()
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Runs `kubefan join` with these further flags, and waits until the member is ready. With `KUBEFAN_TEST_AGENT` set, the
    /// member is joined through an agent.
    #[track_caller]
    pub fn join(&self, member: &Cluster, flags: &str) {
        if std::env::var_os("KUBEFAN_TEST_AGENT").is_some() {
            let flags = format!(
                "{flags} --member-namespace kube-system --member-kubeconfig '{}'",
                member.kubeconfig().display()
            );
            let process = self.run_agent(&self.join_agent(member.name(), member, &flags));
            self.agents.lock().unwrap_or_else(PoisonError::into_inner).insert(member.name().to_owned(), process);
            return drop(self.wait_until_ready(member.name()));
        }
        let words = format!("join {} --namespace {} {flags} --member-kubeconfig", member.name(), self.namespace);
        self.hub.kubefan_command(&words).arg(member.kubeconfig()).run().ok();
        self.wait_until_ready(member.name());
    }

    /// Joins with `--agent --print` and these further flags, and applies the manifests. The agent does not run yet.
    #[track_caller]
    pub fn join_agent(&self, name: &str, member: &Cluster, flags: &str) -> Agent {
        Agent::join(&self.hub, member, &format!("{name} --namespace {} {flags}", self.namespace))
    }

    /// The agent dials the hub if that routes to this server, and else the server itself.
    pub fn run_agent(&self, agent: &Agent) -> Process {
        agent.spawn_dialing(if self.is_routed { &self.hub } else { &self.direct })
    }

    /// Writes or replaces a member Secret by hand. Does not wait.
    #[track_caller]
    pub fn write(&self, record: &Record) {
        let secrets = format!("/api/v1/namespaces/{}/secrets", self.namespace);
        if self.hub.post(&secrets, &record.secret).status != 201 {
            let json = self.hub.with_header("content-type", "application/json");
            json.send("PUT", &format!("{secrets}/{}", record.name), record.secret.to_string()).ok();
        }
    }

    /// Writes a plain record with this client's credential, and waits until the member is ready.
    #[track_caller]
    pub fn add(&self, name: &str, member: &Client) {
        self.write(&Record::new(name, member));
        self.wait_until_ready(name);
    }

    /// Runs `kubefan unjoin`, and waits until the server has noticed.
    #[track_caller]
    pub fn unjoin(&self, name: &str) {
        self.hub.kubefan(&format!("unjoin {name} --namespace {}", self.namespace)).ok();
        eventually_eq(|| self.get(&cluster_path(name)).status, 404);
    }

    /// Returns the `Cluster`.
    #[track_caller]
    pub fn wait_until_ready(&self, name: &str) -> Value {
        wait_for(&format!("{name} to be ready"), || {
            let cluster = self.get(&cluster_path(name)).json();
            if ready_condition(&cluster)["status"] == "True" { Ok(cluster) } else { Err(cluster.to_string()) }
        })
    }

    /// Returns the `Ready` condition, once it is false.
    #[track_caller]
    pub fn wait_until_down(&self, name: &str) -> Value {
        wait_for(&format!("{name} to be down"), || {
            let condition = ready_condition(&self.get(&cluster_path(name)).json());
            if condition["status"] == "False" { Ok(condition) } else { Err(condition.to_string()) }
        })
    }
}

fn cluster_path(name: &str) -> String {
    format!("/apis/proxy.kubefan.io/v1alpha1/clusters/{name}")
}

fn ready_condition(cluster: &Value) -> Value {
    let mut conditions = cluster["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Ready").cloned().unwrap_or_default()
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.direct
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The end of kubefan's log:\n{}", self.process.tail());
        }
    }
}

/// A member Secret as a person would write it.
#[must_use]
pub struct Record {
    name: String,
    secret: Value,
}

impl Record {
    pub fn new(name: &str, member: &Client) -> Record {
        Record::with_kubeconfig(name, member.kubeconfig_json(name).to_string())
    }

    pub fn with_kubeconfig(name: &str, kubeconfig: impl AsRef<[u8]>) -> Record {
        let metadata =
            json!({"name": name, "labels": {"kubefan.io/member": name}, "annotations": {"kubefan.io/format": "1"}});
        let secret = json!({"metadata": metadata, "data": {"kubeconfig": STANDARD.encode(kubeconfig)}});
        Record { name: name.to_owned(), secret }
    }

    pub fn into_secret(self) -> Value {
        self.secret
    }

    pub fn label(mut self, key: &str, value: &str) -> Record {
        self.secret["metadata"]["labels"][key] = value.into();
        self
    }

    pub fn annotation(mut self, key: &str, value: &str) -> Record {
        self.secret["metadata"]["annotations"][key] = value.into();
        self
    }
}
