//! What the cases share: a hub, a reader who is no administrator, and the simulator.

use std::collections::HashMap;
use std::env;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use xtask::{Client, Cluster, ClusterConfig, Hub, Process, Record, Server, block_on, eventually_eq, scratch_file};

use super::fetch::{ListRequest, read};
use super::objects::{self, PODS};
use super::simulator::Recording;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
pub const CLUSTERS: &str = "/apis/proxy.kubefan.io/v1alpha1/clusters";

pub struct Setup {
    is_short: bool,
    pub hub: Hub,
    pub simulator: Client,
    _simulator_process: Process,
}

/// Simulated members that are all alike.
#[derive(Clone, Copy)]
pub struct Simulated {
    pub members: usize,
    pub objects: usize,
    pub delay_ms: usize,
}

impl Setup {
    pub fn new(is_short: bool) -> Setup {
        let cluster = ClusterConfig::new("hub").untuned().start();
        let recording = scratch_file("recording", serde_json::to_string(&record(&cluster)).expect("JSON"));
        let process = xtask::Command::new(env::current_exe().expect("the path of this program"))
            .arg("simulate")
            .arg(recording)
            .spawn();
        process.wait_for_output("\n");
        let address: Value = serde_json::from_str(&process.stdout()).expect("the simulator's address");
        let port = address["port"].as_u64().and_then(|port| port.try_into().ok()).expect("a port");
        let simulator = Client::new(port, address["authority"].as_str().expect("a CA")).with_token("simulated");
        let hub = Hub::install(cluster);
        hub.kubectl("create clusterrole bench --verb get,list,watch --resource pods,configmaps").ok();
        for role in ["bench", "kubefan-reader"] {
            hub.kubectl(&format!(
                "create clusterrolebinding bench-{role} --clusterrole {role} --user alice --user bob"
            ))
            .ok();
        }
        Setup { is_short, hub, simulator, _simulator_process: process }
    }

    /// The server that the hub routes to, without the members of earlier cases.
    pub fn routed_server(&self) -> Server {
        self.hub.delete("/api/v1/namespaces/kubefan-system/secrets?labelSelector=kubefan.io/member");
        self.hub.serve("")
    }

    pub fn size(&self, full: usize, short: usize) -> usize {
        if self.is_short { short } else { full }
    }

    /// The caller in every case. The hub authenticates and authorizes each request.
    pub fn reader(&self, of: &Client) -> Client {
        of.with_token("alice")
    }

    /// A server that has just started, so that its peak memory is that of one case.
    pub fn server(&self, simulated: Simulated) -> Result<Server> {
        self.server_with("", simulated)
    }

    pub fn server_with(&self, flags: &str, simulated: Simulated) -> Result<Server> {
        let first = self.hub.sandbox(flags);
        self.register(first.namespace(), simulated)?;
        let server = first.start_replica(&self.hub);
        simulated.wait_until_ready(&server);
        Ok(server)
    }

    /// A server whose namespace has these members' records.
    pub fn registered(&self, simulated: Simulated) -> Result<Server> {
        let server = self.hub.sandbox("");
        self.register(server.namespace(), simulated).map(|()| server)
    }

    pub fn register(&self, namespace: &str, simulated: Simulated) -> Result<()> {
        self.register_all(namespace, simulated.names().map(|name| (name.clone(), simulated.member(self, &name))))
    }

    pub fn register_all(&self, namespace: &str, members: impl Iterator<Item = (String, Client)>) -> Result<()> {
        let secrets = members.map(|(name, member)| Record::new(&name, &member).into_secret());
        create_all(&self.hub, &format!("/api/v1/namespaces/{namespace}/secrets"), secrets)
    }
}

impl Simulated {
    pub fn names(self) -> impl Iterator<Item = String> {
        (0..self.members).map(member_name)
    }

    pub fn member(self, setup: &Setup, name: &str) -> Client {
        setup.simulator.at(&format!("/{name}/{}/{}", self.objects, self.delay_ms))
    }

    pub fn wait_until_ready(self, server: &Client) {
        let ready = || server.get("/apis/proxy.kubefan.io/v1alpha1/fleets/all").ok()["status"]["readyMembers"].as_u64();
        eventually_eq(ready, Some(self.members as u64));
    }

    pub fn merged(self, reader: &Client, path: &str) -> Result<ListRequest> {
        let expected = self.names().map(|name| (format!("@{name}"), self.objects)).collect();
        Ok(ListRequest {
            connection: reader.fleet().connect()?,
            path: path.to_owned(),
            limit: None,
            expected,
            cached_members: 0,
        })
    }

    pub fn direct(self, setup: &Setup, path: &str) -> Result<Vec<ListRequest>> {
        self.names().map(|name| direct(&gzip(&self.member(setup, &name)), path, self.objects)).collect()
    }
}

pub fn member_name(index: usize) -> String {
    format!("member-{index:04}")
}

pub fn direct(member: &Client, path: &str, objects: usize) -> Result<ListRequest> {
    Ok(ListRequest {
        connection: member.connect()?,
        path: path.to_owned(),
        limit: None,
        expected: vec![(String::new(), objects)],
        cached_members: 0,
    })
}

/// client-go sends this header.
pub fn gzip(client: &Client) -> Client {
    client.with_header("accept-encoding", "gzip")
}

pub fn create_all(cluster: &Client, path: &str, objects: impl Iterator<Item = Value>) -> Result<()> {
    let connection = &cluster.with_header("content-type", "application/json").connect()?;
    let create = |object: Value| async move {
        read(connection.send("POST", path, object.to_string()).await?, &mut std::io::sink()).await
    };
    block_on(stream::iter(objects).map(create).buffer_unordered(16).try_collect())
}

fn record(cluster: &Cluster) -> Recording {
    let asking = cluster.with_header("accept", &format!("{AGGREGATED},application/json"));
    let documents: HashMap<String, String> =
        ["/api", "/apis", "/version"].map(|path| (path.to_owned(), asking.get(path).text())).into();
    let mut pod = cluster.create(PODS, &objects::pod(0));
    pod.as_object_mut().expect("a pod").retain(|key, _| key != "kind" && key != "apiVersion");
    let pod_columns = cluster.tables().get(PODS).ok()["columnDefinitions"].to_string();
    Recording { documents, pod, pod_columns }
}
