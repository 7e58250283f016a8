//! A workload, with the objects and statuses that its controllers would have written.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use crate::{Cluster, Kubelet};

type Nodes<'a> = dyn Iterator<Item = &'a Kubelet> + 'a;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Deployment,
    StatefulSet,
    DaemonSet,
    CronJob,
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub kind: Kind,
    pub namespace: &'static str,
    pub name: &'static str,
    pub tag: &'static str,
    pub replicas: usize,
    /// The tag of a newer image that cannot be pulled.
    pub stuck_on: Option<&'static str>,
    /// CPU and memory.
    pub requests: [&'static str; 2],
}

impl Workload {
    pub fn new(kind: Kind, namespace: &'static str, name: &'static str, tag: &'static str) -> Workload {
        Workload { kind, namespace, name, tag, replicas: 1, stuck_on: None, requests: ["100m", "128Mi"] }
    }

    pub fn sized(self, replicas: usize, cpu: &'static str, memory: &'static str) -> Workload {
        Workload { replicas, requests: [cpu, memory], ..self }
    }

    pub fn create(&self, cluster: &Cluster, nodes: &mut Nodes) {
        cluster.create_namespace(self.namespace);
        match self.kind {
            Kind::Deployment => self.create_deployment(cluster, nodes),
            Kind::StatefulSet => self.create_stateful_set(cluster, nodes),
            Kind::DaemonSet => return self.create_daemon_set(cluster, nodes),
            Kind::CronJob => return self.create_cron_job(cluster),
        }
        let spec = json!({"selector": {"app": self.name}, "ports": [{"port": 80}]});
        let service = json!({"metadata": {"name": self.name, "labels": {"app": self.name}}, "spec": spec});
        cluster.create(&format!("/api/v1/namespaces/{}/services", self.namespace), &service);
    }

    fn create_cron_job(&self, cluster: &Cluster) {
        let mut job = self.object(self.name, self.tag, 0);
        let mut template = job["spec"]["template"].take();
        template["spec"]["restartPolicy"] = "Never".into();
        job["spec"] = json!({"schedule": "0 3 * * *", "jobTemplate": {"spec": {"template": template}}});
        cluster.create(&format!("/apis/batch/v1/namespaces/{}/cronjobs", self.namespace), &job);
    }

    fn create_daemon_set(&self, cluster: &Cluster, nodes: &mut Nodes) {
        let status = json!({
            "observedGeneration": 1,
            "desiredNumberScheduled": self.replicas,
            "currentNumberScheduled": self.replicas,
            "updatedNumberScheduled": self.replicas,
            "numberReady": self.replicas,
            "numberAvailable": self.replicas,
        });
        let set = create_with_status(cluster, "daemonsets", &self.object(self.name, self.tag, 0), &status);
        self.run_pods(cluster, &set, nodes);
    }

    fn run_pods(&self, cluster: &Cluster, owner: &Value, nodes: &mut Nodes) {
        for (number, node) in nodes.take(self.replicas).enumerate() {
            node.run_pod(&create_pod(cluster, owner, &suffix((cluster.name(), self.name, number))));
        }
    }

    fn create_stateful_set(&self, cluster: &Cluster, nodes: &mut Nodes) {
        let mut set = self.object(self.name, self.tag, self.replicas);
        set["spec"]["serviceName"] = self.name.into();
        let mut status = counts(self.replicas, self.replicas);
        for count in ["currentReplicas", "updatedReplicas"] {
            status[count] = self.replicas.into();
        }
        let set = create_with_status(cluster, "statefulsets", &set, &status);
        for (ordinal, node) in nodes.take(self.replicas).enumerate() {
            node.run_pod(&create_pod(cluster, &set, &ordinal.to_string()));
        }
    }

    fn create_deployment(&self, cluster: &Cluster, nodes: &mut Nodes) {
        let (mut status, progressing) = match self.stuck_on {
            None => (counts(self.replicas, self.replicas), condition("Progressing", "True", "NewReplicaSetAvailable")),
            Some(_) => (
                counts(self.replicas + 1, self.replicas),
                condition("Progressing", "False", "ProgressDeadlineExceeded"),
            ),
        };
        status["updatedReplicas"] = self.stuck_on.map_or(self.replicas, |_| 1).into();
        status["conditions"] = json!([condition("Available", "True", "MinimumReplicasAvailable"), progressing]);
        let deployment = self.object(self.name, self.stuck_on.unwrap_or(self.tag), self.replicas);
        let deployment = create_with_status(cluster, "deployments", &deployment, &status);

        let running = self.create_replica_set(cluster, &deployment, self.tag, self.replicas, self.replicas);
        self.run_pods(cluster, &running, nodes);
        if let Some(tag) = self.stuck_on {
            let stuck = self.create_replica_set(cluster, &deployment, tag, 1, 0);
            let pod = create_pod(cluster, &stuck, &suffix((cluster.name(), tag)));
            nodes.next().expect("a node").fail_to_pull(&pod);
        }
    }

    fn create_replica_set(&self, cluster: &Cluster, owner: &Value, tag: &str, replicas: usize, ready: usize) -> Value {
        let hash = suffix((self.name, tag));
        let mut set = self.object(&format!("{}-{hash}", self.name), tag, replicas);
        set["metadata"]["ownerReferences"] = owned_by(owner);
        set["spec"]["selector"]["matchLabels"]["pod-template-hash"] = hash.as_str().into();
        set["spec"]["template"]["metadata"]["labels"]["pod-template-hash"] = hash.into();
        create_with_status(cluster, "replicasets", &set, &counts(replicas, ready))
    }

    fn object(&self, name: &str, tag: &str, replicas: usize) -> Value {
        let labels = json!({"app": self.name});
        let [cpu, memory] = self.requests;
        let container = json!({
            "name": self.name,
            "image": format!("example.com/{}/{}:{tag}", self.namespace, self.name),
            "resources": {"requests": {"cpu": cpu, "memory": memory}},
        });
        let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
        let spec = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
        json!({"metadata": {"namespace": self.namespace, "name": name, "labels": labels}, "spec": spec})
    }
}

fn create_with_status(cluster: &Cluster, plural: &str, object: &Value, status: &Value) -> Value {
    let path = format!("/apis/apps/v1/namespaces/{}/{plural}", namespace_of(object));
    cluster.create(&path, object);
    cluster.patch(&format!("{path}/{}/status", name_of(object)), &json!({"status": status}))
}

fn create_pod(cluster: &Cluster, owner: &Value, suffix: &str) -> Value {
    let mut pod = owner["spec"]["template"].clone();
    pod["metadata"]["name"] = format!("{}-{suffix}", name_of(owner)).into();
    pod["metadata"]["ownerReferences"] = owned_by(owner);
    cluster.create(&format!("/api/v1/namespaces/{}/pods", namespace_of(owner)), &pod)
}

fn counts(replicas: usize, ready: usize) -> Value {
    json!({"observedGeneration": 1, "replicas": replicas, "readyReplicas": ready, "availableReplicas": ready})
}

fn condition(kind: &str, status: &str, reason: &str) -> Value {
    let now = format!("{:.0}", jiff::Timestamp::now());
    json!({"type": kind, "status": status, "reason": reason, "lastUpdateTime": now, "lastTransitionTime": now})
}

fn owned_by(owner: &Value) -> Value {
    let kind = &owner["kind"];
    let name = name_of(owner);
    let uid = &owner["metadata"]["uid"];
    json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid, "controller": true}])
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn namespace_of(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().unwrap_or_default()
}

fn suffix(seed: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    format!("{:05x}", hasher.finish() & 0xf_ffff)
}
