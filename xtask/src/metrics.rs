//! A fake metrics-server, registered on a real cluster.

use std::sync::{Arc, Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::{Answer, Cluster, HttpsServer, Protocol, ReceivedRequest};

const API_VERSION: &str = "metrics.k8s.io/v1beta1";

/// Like the real one, it has no watch, no paging and no resourceVersions.
pub struct MetricsApi {
    _server: HttpsServer,
    samples: Arc<Mutex<Vec<Value>>>,
}

impl MetricsApi {
    /// Returns once the cluster routes to it.
    pub fn start(cluster: &Cluster) -> MetricsApi {
        let samples = Arc::new(Mutex::new(Vec::new()));
        let server = HttpsServer::start(&cluster.authority().server(&["metrics.default.svc"]), Protocol::Http2, {
            let samples = samples.clone();
            move |call| answer(&samples.lock().unwrap_or_else(PoisonError::into_inner), call)
        });
        let service =
            json!({"metadata": {"name": "metrics"}, "spec": {"type": "ExternalName", "externalName": "localhost"}});
        cluster.create("/api/v1/namespaces/default/services", &service);
        let spec = json!({
            "group": "metrics.k8s.io",
            "version": "v1beta1",
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "caBundle": STANDARD.encode(cluster.authority_pem()),
            "service": {"namespace": "default", "name": "metrics", "port": server.port()},
        });
        let registration = json!({"metadata": {"name": "v1beta1.metrics.k8s.io"}, "spec": spec});
        cluster.create("/apis/apiregistration.k8s.io/v1/apiservices", &registration);
        cluster.wait_until_routing("metrics.k8s.io", "v1beta1");
        MetricsApi { _server: server, samples }
    }

    pub fn report_pod(&self, namespace: &str, name: &str, cpu: &str) {
        let container = json!({"name": "app", "usage": {"cpu": cpu, "memory": "64Mi"}});
        let metadata = json!({"namespace": namespace, "name": name});
        self.report(json!({"kind": "PodMetrics", "metadata": metadata, "containers": [container]}));
    }

    pub fn report_node(&self, name: &str, cpu: &str) {
        self.report(json!({"kind": "NodeMetrics", "metadata": {"name": name}, "usage": {"cpu": cpu, "memory": "1Gi"}}));
    }

    fn report(&self, mut sample: Value) {
        sample["apiVersion"] = API_VERSION.into();
        sample["timestamp"] = format!("{:.0}", jiff::Timestamp::now()).into();
        sample["window"] = "15s".into();
        self.samples.lock().unwrap_or_else(PoisonError::into_inner).push(sample);
    }
}

fn answer(samples: &[Value], call: &ReceivedRequest) -> Answer {
    let Some(rest) = call.path.strip_prefix(&format!("/apis/{API_VERSION}")) else { return Answer::not_found() };
    if call.is_watch() {
        return Answer::failure(405, "MethodNotAllowed", "watch is not supported");
    }
    let (kind, namespace, name) = match rest.split('/').skip(1).collect::<Vec<_>>()[..] {
        [] => return resources(),
        ["nodes"] => ("NodeMetrics", None, None),
        ["nodes", name] => ("NodeMetrics", None, Some(name)),
        ["pods"] => ("PodMetrics", None, None),
        ["namespaces", namespace, "pods"] => ("PodMetrics", Some(namespace), None),
        ["namespaces", namespace, "pods", name] => ("PodMetrics", Some(namespace), Some(name)),
        _ => return Answer::not_found(),
    };
    let mut found = samples.iter().filter(|sample| {
        let has = |field, wanted: Option<&str>| wanted.is_none_or(|wanted| sample["metadata"][field] == wanted);
        sample["kind"] == kind && has("namespace", namespace) && has("name", name)
    });
    if name.is_some() {
        return found.next().map_or_else(Answer::not_found, Answer::json);
    }
    let items: Vec<_> = found.collect();
    Answer::json(&json!({"kind": format!("{kind}List"), "apiVersion": API_VERSION, "metadata": {}, "items": items}))
}

fn resources() -> Answer {
    let resources = [("nodes", "NodeMetrics", false), ("pods", "PodMetrics", true)].map(|(name, kind, namespaced)| {
        json!({"name": name, "singularName": "", "kind": kind, "namespaced": namespaced, "verbs": ["get", "list"]})
    });
    Answer::json(
        &json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": API_VERSION, "resources": resources}),
    )
}
