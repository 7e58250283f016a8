//! One pod's total of one resource.
//!
//! During a resize a pod has three totals of requests: what its spec desires, what the kubelet has allocated, and what the
//! runtime has actuated. The largest counts, since the kubelet shrinks containers before it grows others.

use std::collections::HashMap;

use serde_json::Value;

use super::model::{Bound, Container, Pod, ResourceList};
use crate::workloads::fields::FieldError;
use crate::workloads::quantity::Quantity;

/// `None` where nothing sets the resource.
type Amount = Option<Quantity>;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Desired,
    Allocated,
    Actuated,
}

struct Counter<'a> {
    pod: &'a Pod,
    bound: Bound,
    name: &'a str,
    /// By the container's name.
    statuses: HashMap<&'a str, &'a Container>,
    is_resize_infeasible: bool,
}

pub fn pod_total(pod: &Pod, bound: Bound, name: &str) -> Result<Amount, FieldError> {
    let statuses = pod.status.containers().map(|status| (status.name.as_str(), status)).collect();
    let is_resize_infeasible = bound == Bound::Requests && pod.status.is_resize_infeasible();
    let counter = Counter { pod, bound, name, statuses, is_resize_infeasible };
    match bound {
        Bound::Requests => counter.requests(),
        Bound::Limits => counter.limit(),
    }
}

fn add(amount: Amount, more: Amount) -> Amount {
    amount.into_iter().chain(more).reduce(|sum, more| sum + more)
}

impl Counter<'_> {
    fn requests(&self) -> Result<Amount, FieldError> {
        let overhead = self.amount_in(self.pod.spec.overhead.as_ref())?;
        let own = match self.requests_of_pod_level(overhead)? {
            None => self.requests_of_containers()?,
            pod_level => pod_level,
        };
        Ok(add(own, overhead))
    }

    fn limit(&self) -> Result<Amount, FieldError> {
        let of_pod_level = self.amount_in(self.pod.spec.resources.limits.as_ref())?;
        let Some(limit) = of_pod_level.or(self.of_containers(Stage::Desired)?) else { return Ok(None) };
        Ok(add(Some(limit), self.amount_in(self.pod.spec.overhead.as_ref())?))
    }

    fn requests_of_pod_level(&self, overhead: Amount) -> Result<Amount, FieldError> {
        let Some(requests) = self.pod.spec.resources.requests.as_ref().filter(|list| !list.is_empty()) else {
            return Ok(None);
        };
        let desired = self.amount_in(Some(requests))?;
        // The pod's status includes the overhead.
        let held = self.in_status()?.map(|held| held.less(overhead.unwrap_or_default()));
        Ok(if self.is_resize_infeasible && held.is_some() { held } else { held.max(desired) })
    }

    fn in_status(&self) -> Result<Amount, FieldError> {
        let allocated = self.amount_in(self.pod.status.allocated_resources.as_ref())?;
        Ok(allocated.max(self.amount_in(self.pod.status.resources.requests.as_ref())?))
    }

    fn requests_of_containers(&self) -> Result<Amount, FieldError> {
        let status = &self.pod.status;
        let held = match status.allocated_resources.is_some() && status.resources.requests.is_some() {
            true => self.in_status()?,
            false => self.of_containers(Stage::Allocated)?.max(self.of_containers(Stage::Actuated)?),
        };
        Ok(if self.is_resize_infeasible { held } else { held.max(self.of_containers(Stage::Desired)?) })
    }

    /// Init containers run one at a time, each beside the sidecars that started before it.
    fn of_containers(&self, stage: Stage) -> Result<Amount, FieldError> {
        let mut long_running = None;
        let mut peak = None;
        for init in &self.pod.spec.init_containers {
            let with_sidecars = add(long_running, self.of_container(init, stage)?);
            peak = peak.max(with_sidecars);
            if init.restart_policy.as_deref() == Some("Always") {
                long_running = with_sidecars;
            }
        }

        for container in &self.pod.spec.containers {
            long_running = add(long_running, self.of_container(container, stage)?);
        }
        Ok(peak.max(long_running))
    }

    /// A stage that the container's status does not report is taken to equal the one before it.
    fn of_container(&self, container: &Container, stage: Stage) -> Result<Amount, FieldError> {
        let status = self.statuses.get(container.name.as_str());
        let actuated = status.and_then(|it| it.resources.requests.as_ref()).filter(|_| stage == Stage::Actuated);
        let allocated = status.and_then(|it| it.allocated_resources.as_ref()).filter(|_| stage != Stage::Desired);
        let desired = container.resources.get(self.bound).filter(|_| !self.is_resize_infeasible);
        self.amount_in(actuated.or(allocated).or(desired))
    }

    fn amount_in(&self, list: Option<&ResourceList>) -> Result<Amount, FieldError> {
        let amount = match list.and_then(|list| list.get(self.name)) {
            None | Some(Value::Null) => return Ok(None),
            Some(Value::String(text)) => Quantity::parse(text),
            Some(other) => Quantity::parse(&other.to_string()),
        };
        let malformed = || FieldError::new(&format!("/resources/{}/{}", self.bound.name(), self.name), "a quantity");
        amount.filter(|amount| !amount.is_negative()).map(Some).ok_or_else(malformed)
    }
}
