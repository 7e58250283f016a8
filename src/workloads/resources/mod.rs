//! The resources that a pod or a workload requests, and its limits, counted as the scheduler counts them.

mod model;
mod pod_total;
#[cfg(test)]
mod tests;
mod workload;

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer};

pub use self::model::Bound;
use self::model::{POD_FIELDS, Pod};
use self::pod_total::pod_total;
use self::workload::Workload;
use super::fields::FieldError;
use super::group_kind::{GroupKind, POD};
use super::quantity::Quantity;

/// What an object says of its resources.
pub struct Resources {
    pod: Pod,
    /// How many such pods hold them.
    pods: u64,
}

impl Resources {
    /// A kind that is not built in is read as a Deployment is.
    pub fn read<'de, D: Deserializer<'de>>(group_kind: GroupKind<'_>, object: D) -> Result<Self, D::Error> {
        if group_kind == POD {
            let pod = Pod::deserialize(object)?;
            let is_finished = matches!(pod.status.phase.as_str(), "Succeeded" | "Failed");
            return Ok(Self { pod, pods: u64::from(!is_finished) });
        }

        let Workload { template, pods } = Workload::read(group_kind, object)?;
        Ok(Self { pod: Pod::from_template(template), pods })
    }

    /// `json` is bytes that begin with an object, which has been validated.
    pub fn of_json(group_kind: GroupKind<'_>, json: &[u8]) -> serde_json::Result<Self> {
        let json = Self::decisive_json(group_kind, json);
        Self::read(group_kind, &mut serde_json::Deserializer::from_slice(&json))
    }

    /// An object with the same resources, which is mostly the same for all replicas of a pod.
    pub fn decisive_json<'a>(group_kind: GroupKind<'_>, json: &'a [u8]) -> Cow<'a, [u8]> {
        (group_kind == POD).then(|| POD_FIELDS.cut(json)).flatten().map_or(Cow::Borrowed(json), Cow::Owned)
    }

    /// `None` if the object sets no such amount.
    pub fn total(&self, bound: Bound, name: &str) -> Result<Option<Quantity>, FieldError> {
        // The scheduler counts thousandths of a core, and whole units of anything else.
        let scale = if name == "cpu" { 3 } else { 0 };
        Ok(pod_total(&self.pod, bound, name)?.map(|total| total.rounded_up(scale).times(self.pods)))
    }

    /// Every resource that may have a total.
    pub fn names(&self) -> BTreeSet<&str> {
        self.pod.resource_lists().flat_map(|list| list.keys()).map(String::as_str).collect()
    }
}
