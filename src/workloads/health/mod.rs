//! One word for how an object is doing, and the reason for it.

mod conditions;
mod jobs;
mod network;
mod pods;
mod rollouts;
mod storage;
#[cfg(test)]
mod tests;

use serde::Serialize;
use serde_json::Value;

use super::Kind;
use super::fields::{Fields, Malformed, UNREADABLE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Health {
    Healthy,
    Progressing,
    Suspended,
    Degraded,
    /// The object cannot be read, or its cluster could not be asked.
    Unknown,
    /// The cluster answered, and has no such object.
    Absent,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub health: Health,
    pub reason: String,
    #[serde(flatten)]
    pub readiness: Option<Readiness>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Readiness {
    pub ready: u64,
    pub desired: u64,
}

impl Health {
    pub fn because(self, reason: impl Into<String>) -> Verdict {
        Verdict { health: self, reason: reason.into(), readiness: None }
    }
}

impl Verdict {
    fn counting(self, ready: u64, desired: u64) -> Self {
        Self { readiness: Some(Readiness { ready, desired }), ..self }
    }
}

type Judged = Result<Verdict, Malformed>;

pub fn judge(kind: Kind, object: &Value) -> Verdict {
    if let Some(cause) = object[UNREADABLE].as_str() {
        return Health::Unknown.because(format!("malformed: {cause}"));
    }
    let judged = match (kind.group, kind.name) {
        ("apps", "Deployment") => rollouts::deployment(object),
        ("apps", "StatefulSet") => rollouts::stateful_set(object),
        ("apps", "DaemonSet") => rollouts::daemon_set(object),
        ("apps", "ReplicaSet") | ("", "ReplicationController") => rollouts::replica_set(object),
        ("batch", "Job") => jobs::job(object),
        ("batch", "CronJob") => jobs::cron_job(object),
        ("", "Pod") => pods::pod(object),
        ("", "Service") => network::service(object),
        ("networking.k8s.io", "Ingress") => network::ingress(object),
        ("", "PersistentVolume") => storage::volume(object),
        ("", "PersistentVolumeClaim") => storage::claim(object),
        _ => conditions::any(object),
    };
    match judged {
        Err(malformed) => Health::Unknown.because(format!("malformed: {malformed}")),
        Ok(verdict) if object["metadata"]["deletionTimestamp"].is_string() => {
            Verdict { readiness: verdict.readiness, ..Health::Progressing.because("being deleted") }
        }
        Ok(verdict) => verdict,
    }
}

/// The images that a pod, or a template of one, runs: containers first, each image once.
pub fn images(object: &Value) -> Vec<String> {
    let mut images = Vec::new();
    for pod in ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"] {
        for list in ["containers", "initContainers"] {
            for container in object.list(&format!("{pod}/{list}")).unwrap_or_default() {
                let image = container.text("/image").to_owned();
                if !image.is_empty() && !images.contains(&image) {
                    images.push(image);
                }
            }
        }
    }
    images
}

/// `REASON: MESSAGE` of a condition or a state, or as much of that as it has.
fn explain(state: &Value, otherwise: &str) -> String {
    match (state.text("/reason"), state.text("/message").trim()) {
        ("", "") => otherwise.to_owned(),
        (only, "") | ("", only) => only.to_owned(),
        (reason, message) => format!("{reason}: {message}"),
    }
}

const UNOBSERVED: &str = "its controller has not seen the latest change";

/// Whether the status describes an older spec.
fn is_stale(object: &Value) -> Result<bool, Malformed> {
    let observed = object.count("/status/observedGeneration")?.unwrap_or(0);
    Ok(observed < object.count("/metadata/generation")?.unwrap_or(0))
}
