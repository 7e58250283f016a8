//! A workload's pod template, and how many pods it wants at once.

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::model::{Condition, PodTemplate};
use crate::workloads::group_kind::GroupKind;

pub struct Workload {
    pub template: PodTemplate,
    pub pods: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Object<Spec: Default, Status = IgnoredAny> {
    spec: Spec,
    status: Option<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReplicatedSpec {
    template: PodTemplate,
    replicas: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DaemonSetStatus {
    desired_number_scheduled: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobSpec {
    template: PodTemplate,
    parallelism: Option<u64>,
    completions: Option<u64>,
    suspend: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobStatus {
    succeeded: u64,
    conditions: Vec<Condition>,
}

type Job = Object<JobSpec, JobStatus>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CronJobSpec {
    job_template: Job,
    suspend: bool,
}

impl Workload {
    pub fn read<'de, D: Deserializer<'de>>(group_kind: GroupKind<'_>, object: D) -> Result<Self, D::Error> {
        Ok(match (group_kind.group, group_kind.kind) {
            ("apps", "DaemonSet") => {
                let Object::<ReplicatedSpec, DaemonSetStatus> { spec, status } = Object::deserialize(object)?;
                Self { template: spec.template, pods: status.unwrap_or_default().desired_number_scheduled }
            }
            ("batch", "Job") => Self::of_job(Job::deserialize(object)?),
            ("batch", "CronJob") => {
                let CronJobSpec { mut job_template, suspend } = Object::<CronJobSpec>::deserialize(object)?.spec;
                job_template.spec.suspend |= suspend;
                Self::of_job(job_template)
            }
            _ => {
                let ReplicatedSpec { template, replicas } = Object::<ReplicatedSpec>::deserialize(object)?.spec;
                Self { template, pods: replicas.unwrap_or(1) }
            }
        })
    }

    fn of_job(Job { spec, status }: Job) -> Self {
        let status = status.unwrap_or_default();
        let has_ended = |it: &Condition| matches!(it.r#type.as_str(), "Complete" | "Failed") && it.status == "True";
        let is_idle = spec.suspend || status.conditions.iter().any(has_ended);
        let still_to_run = spec.completions.map_or(u64::MAX, |wanted| wanted.saturating_sub(status.succeeded));
        let pods = if is_idle { 0 } else { spec.parallelism.unwrap_or(1).min(still_to_run) };
        Self { template: spec.template, pods }
    }
}
