//! The fields of a pod that decide its resources.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::api::discovery::catalog::nullable;
use crate::api::json_shape::Shape::{self, Each, Fields, Whole};

/// The fields of `Pod`.
pub const POD_FIELDS: Shape = Fields(&[
    (
        "spec",
        Fields(&[
            ("containers", CONTAINERS),
            ("initContainers", CONTAINERS),
            ("overhead", Whole),
            ("resources", Whole),
        ]),
    ),
    (
        "status",
        Fields(&[
            ("phase", Whole),
            ("conditions", Each(&Fields(&[("type", Whole), ("status", Whole), ("reason", Whole)]))),
            ("resize", Whole),
            ("containerStatuses", CONTAINERS),
            ("initContainerStatuses", CONTAINERS),
            ("allocatedResources", Whole),
            ("resources", Whole),
        ]),
    ),
]);
const CONTAINERS: Shape =
    Each(&Fields(&[("name", Whole), ("restartPolicy", Whole), ("resources", Whole), ("allocatedResources", Whole)]));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    Requests,
    Limits,
}

/// A custom resource may have a number in place of a quantity's text.
pub type ResourceList = BTreeMap<String, Value>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    #[serde(deserialize_with = "nullable")]
    pub spec: PodSpec,
    #[serde(deserialize_with = "nullable")]
    pub status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodTemplate {
    #[serde(deserialize_with = "nullable")]
    spec: PodSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    #[serde(deserialize_with = "nullable")]
    pub containers: Vec<Container>,
    #[serde(deserialize_with = "nullable")]
    pub init_containers: Vec<Container>,
    pub overhead: Option<ResourceList>,
    #[serde(deserialize_with = "nullable")]
    pub resources: Requirements,
}

/// Also a container's status.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: String,
    pub restart_policy: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub resources: Requirements,
    pub allocated_resources: Option<ResourceList>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: Option<ResourceList>,
    pub limits: Option<ResourceList>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    pub phase: String,
    #[serde(deserialize_with = "nullable")]
    conditions: Vec<Condition>,
    /// Before 1.33, the state of a resize.
    resize: String,
    #[serde(deserialize_with = "nullable")]
    container_statuses: Vec<Container>,
    #[serde(deserialize_with = "nullable")]
    init_container_statuses: Vec<Container>,
    pub allocated_resources: Option<ResourceList>,
    #[serde(deserialize_with = "nullable")]
    pub resources: Requirements,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    reason: String,
}

impl Bound {
    pub const ALL: [Self; 2] = [Self::Requests, Self::Limits];

    pub fn name(self) -> &'static str {
        match self {
            Self::Requests => "requests",
            Self::Limits => "limits",
        }
    }
}

impl Pod {
    /// As kube-apiserver makes a pod: a limit with no request is the request too.
    pub fn from_template(PodTemplate { mut spec }: PodTemplate) -> Self {
        for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
            container.resources.request_limits(|_| true);
        }
        let containers = spec.containers.iter().chain(&spec.init_containers);
        let requested: ResourceList = containers.flat_map(|it| it.resources.requests.clone()).flatten().collect();
        spec.resources.request_limits(|name| !requested.contains_key(name));
        Self { spec, status: PodStatus::default() }
    }

    pub fn resource_lists(&self) -> impl Iterator<Item = &ResourceList> {
        let Self { spec, status } = self;
        let containers = spec.containers.iter().chain(&spec.init_containers).chain(status.containers());
        let of_containers =
            containers.flat_map(|it| [&it.resources.requests, &it.resources.limits, &it.allocated_resources]);
        let of_spec = [&spec.resources.requests, &spec.resources.limits, &spec.overhead];
        of_containers.chain(of_spec).chain([&status.resources.requests, &status.allocated_resources]).flatten()
    }
}

impl Requirements {
    pub fn get(&self, bound: Bound) -> Option<&ResourceList> {
        match bound {
            Bound::Requests => self.requests.as_ref(),
            Bound::Limits => self.limits.as_ref(),
        }
    }

    fn request_limits(&mut self, applies_to: impl Fn(&str) -> bool) {
        for (name, limit) in self.limits.iter().flatten().filter(|(name, _)| applies_to(name)) {
            self.requests.get_or_insert_default().entry(name.clone()).or_insert_with(|| limit.clone());
        }
    }
}

impl PodStatus {
    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        self.init_container_statuses.iter().chain(&self.container_statuses)
    }

    /// The kubelet has refused the desired requests, so they reserve nothing.
    pub fn is_resize_infeasible(&self) -> bool {
        let is_refusal = |it: &Condition| it.r#type == "PodResizePending" && it.reason == "Infeasible";
        self.resize == "Infeasible" || self.conditions.iter().any(is_refusal)
    }
}
