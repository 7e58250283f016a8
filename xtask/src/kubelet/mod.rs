//! A fake kubelet, so that pods have a node, a running state, logs and tunnels.

mod logs;
mod spdy;
mod tunnels;

use serde_json::{Value, json};

use self::logs::Logs;
use crate::{Answer, Client, Cluster, HttpsServer, Protocol, ReceivedRequest};

/// Everything that it sends names the cluster, so that a wrong route shows. Each log reads `CLUSTER says hello from POD`.
pub struct Kubelet {
    server: HttpsServer,
    cluster: Client,
    node: String,
    logs: Logs,
}

impl Kubelet {
    /// Registers a ready Node of this name.
    pub fn start(cluster: &Cluster, node: &str) -> Kubelet {
        let logs = Logs::new(cluster.name());
        let server = HttpsServer::start(&cluster.authority().server(&[]), Protocol::Http1, {
            let name = cluster.name().to_owned();
            let logs = logs.clone();
            move |call| answer(&name, &logs, call)
        });
        let capacity = json!({"cpu": "4", "memory": "16Gi", "pods": "110"});
        let status = json!({
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": server.port()}},
            "conditions": [{"type": "Ready", "status": "True"}],
            "capacity": capacity,
            "allocatable": capacity,
        });
        cluster.create("/api/v1/nodes", &json!({"metadata": {"name": node}, "status": status}));
        // Admission taints a new Node as not ready, and no controller is there to lift that.
        cluster.patch(&format!("/api/v1/nodes/{node}"), &json!({"spec": {"taints": null}}));
        Kubelet { server, cluster: Client::clone(cluster), node: node.to_owned(), logs }
    }

    /// Binds the namespace's unscheduled pods to this node, and reports them running and ready.
    pub fn run_pods(&self, namespace: &str) {
        let unscheduled =
            self.cluster.get(&format!("/api/v1/namespaces/{namespace}/pods?fieldSelector=spec.nodeName="));
        unscheduled.ok()["items"].as_array().into_iter().flatten().for_each(|pod| self.run_pod(pod));
    }

    pub fn run_pod(&self, pod: &Value) {
        self.bind_pod(pod, &running(pod));
    }

    /// Binds the pod, and reports that its first container's image cannot be pulled.
    pub fn fail_to_pull(&self, pod: &Value) {
        let metadata = &pod["metadata"];
        let container = &pod["spec"]["containers"][0];
        let since = &metadata["creationTimestamp"];
        let message = format!("Back-off pulling image {}", container["image"]);
        let waiting = json!({
            "name": container["name"],
            "image": container["image"],
            "state": {"waiting": {"reason": "ImagePullBackOff", "message": message}},
        });
        let unready = json!({"type": "Ready", "status": "False", "reason": "ContainersNotReady"});
        self.bind_pod(pod, &json!({"phase": "Pending", "conditions": [unready], "containerStatuses": [waiting]}));
        let (namespace, name) = identity(pod);
        let event = json!({
            "metadata": {"generateName": format!("{name}.")},
            "involvedObject": {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name, "uid": metadata["uid"]},
            "type": "Warning",
            "reason": "BackOff",
            "message": message,
            "source": {"component": "kubelet", "host": self.node},
            "count": 1,
            "firstTimestamp": since,
            "lastTimestamp": since,
        });
        self.cluster.create(&format!("/api/v1/namespaces/{namespace}/events"), &event);
    }

    fn bind_pod(&self, pod: &Value, status: &Value) {
        let (namespace, name) = identity(pod);
        let path = format!("/api/v1/namespaces/{namespace}/pods/{name}");
        let binding = json!({"metadata": {"name": name}, "target": {"kind": "Node", "name": self.node}});
        self.cluster.create(&format!("{path}/binding"), &binding);
        self.cluster.patch(&format!("{path}/status"), &json!({"status": status}));
    }

    /// Every request so far.
    pub fn calls(&self) -> Vec<ReceivedRequest> {
        self.server.calls()
    }

    /// Gives `POD` or `POD/CONTAINER` this log in place of the one that it had.
    pub fn write_log(&self, source: &str, is_previous: bool, text: &str) {
        self.logs.write(source, is_previous, text);
    }

    /// Sends `CLUSTER says TEXT from POD` to everyone who follows a log.
    pub fn say(&self, text: &str) {
        self.logs.say(text);
    }
}

fn identity(pod: &Value) -> (&str, &str) {
    ["namespace", "name"].map(|field| pod["metadata"][field].as_str().unwrap_or_default()).into()
}

fn running(pod: &Value) -> Value {
    let started = &pod["metadata"]["creationTimestamp"];
    let container = |spec: &Value| {
        json!({
            "name": spec["name"],
            "image": spec["image"],
            "imageID": "",
            "containerID": format!("lab://{}", pod["metadata"]["uid"].as_str().unwrap_or_default()),
            "ready": true,
            "restartCount": 0,
            "state": {"running": {"startedAt": started}},
        })
    };
    let containers: Vec<_> = pod["spec"]["containers"].as_array().into_iter().flatten().map(container).collect();
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": started});
    json!({"phase": "Running", "startTime": started, "conditions": [ready], "containerStatuses": containers})
}

fn answer(cluster: &str, logs: &Logs, call: &ReceivedRequest) -> Answer {
    match call.path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["containerLogs", _namespace, pod, container] => logs.answer(pod, container, call),
        ["exec" | "attach", _namespace, pod, _container] => tunnels::exec(cluster, pod, call),
        ["portForward", _namespace, _pod] => tunnels::port_forward(cluster),
        _ => Answer::not_found(),
    }
}
