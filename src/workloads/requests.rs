//! A pod's effective resource requests, computed as the scheduler computes them.
//!
//! During a resize a pod has three totals: what its spec desires, what the kubelet has allocated, and what the runtime
//! has actuated. The largest total counts, since the kubelet shrinks containers before it grows others.

use std::collections::HashMap;

use serde_json::Value;

use super::fields::{FieldError, Fields};
use super::quantity;

#[derive(Clone, Copy)]
pub enum Resource {
    /// In thousandths of a core.
    Cpu,
    /// In bytes.
    Memory,
    Pods,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Desired,
    Allocated,
    Actuated,
}

struct Pod<'a> {
    object: &'a Value,
    /// By the container's name.
    statuses: HashMap<&'a str, &'a Value>,
    /// The kubelet has refused the desired requests, so they reserve nothing.
    is_resize_infeasible: bool,
}

impl<'a> Pod<'a> {
    fn read(object: &'a Value) -> Result<Self, FieldError> {
        let statuses = [object.list("/status/initContainerStatuses")?, object.list("/status/containerStatuses")?];
        let statuses = statuses.into_iter().flatten().map(|status| (status.text("/name"), status)).collect();
        // Before 1.33 the state of a resize is in `status.resize`.
        let states = [&object.condition("PodResizePending")?["reason"], &object["status"]["resize"]];
        Ok(Self { object, statuses, is_resize_infeasible: states.iter().any(|state| *state == "Infeasible") })
    }
}

impl Resource {
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Memory, Self::Pods];

    /// This resource's entry in the resource list at `pointer`.
    pub fn quantity_at(self, object: &Value, pointer: &str) -> Result<Option<u64>, FieldError> {
        let (pointer, scale) = match self {
            Self::Cpu => (format!("{pointer}/cpu"), 3),
            Self::Memory => (format!("{pointer}/memory"), 0),
            Self::Pods => (format!("{pointer}/pods"), 0),
        };
        match object.string(&pointer)? {
            "" => Ok(None),
            text => quantity::parse(text, scale).map(Some).ok_or_else(|| FieldError::new(&pointer, "a quantity")),
        }
    }

    pub fn requested_by(self, pod: &Value) -> Result<u64, FieldError> {
        if let Self::Pods = self {
            return Ok(1);
        }
        let overhead = self.quantity_at(pod, "/spec/overhead")?.unwrap_or(0);
        let pod = Pod::read(pod)?;
        let own = match self.of_pod_level(&pod, overhead)? {
            Some(pod_level) => pod_level,
            None => self.of_containers(&pod)?,
        };
        Ok(own.saturating_add(overhead))
    }

    fn of_pod_level(self, pod: &Pod, overhead: u64) -> Result<Option<u64>, FieldError> {
        let desired = self.quantity_at(pod.object, "/spec/resources/requests")?;
        if pod.object["spec"]["resources"]["requests"].as_object().is_none_or(|requests| requests.is_empty()) {
            return Ok(None);
        }
        // The pod's status includes the overhead.
        let held = self.in_status(pod.object)?.map(|held| held.saturating_sub(overhead));
        Ok(if pod.is_resize_infeasible && held.is_some() { held } else { held.max(desired) })
    }

    fn in_status(self, pod: &Value) -> Result<Option<u64>, FieldError> {
        let allocated = self.quantity_at(pod, "/status/allocatedResources")?;
        Ok(allocated.max(self.quantity_at(pod, "/status/resources/requests")?))
    }

    fn of_containers(self, pod: &Pod) -> Result<u64, FieldError> {
        let status = &pod.object["status"];
        let held = match status["allocatedResources"].is_object() && status["resources"]["requests"].is_object() {
            true => self.in_status(pod.object)?.unwrap_or(0),
            false => self.total(pod, Stage::Allocated)?.max(self.total(pod, Stage::Actuated)?),
        };
        Ok(if pod.is_resize_infeasible { held } else { held.max(self.total(pod, Stage::Desired)?) })
    }

    /// Init containers run one at a time, each beside the sidecars that started before it.
    fn total(self, pod: &Pod, stage: Stage) -> Result<u64, FieldError> {
        let mut long_running = 0_u64;
        let mut peak = 0;
        for init in pod.object.list("/spec/initContainers")? {
            let with_sidecars = long_running.saturating_add(self.of_container(pod, init, stage)?);
            peak = peak.max(with_sidecars);
            if init["restartPolicy"] == "Always" {
                long_running = with_sidecars;
            }
        }

        for container in pod.object.list("/spec/containers")? {
            long_running = long_running.saturating_add(self.of_container(pod, container, stage)?);
        }
        Ok(peak.max(long_running))
    }

    /// A stage that the container's status does not report is taken to equal the one before it.
    fn of_container(self, pod: &Pod, container: &Value, stage: Stage) -> Result<u64, FieldError> {
        let status = pod.statuses.get(container.text("/name")).copied().unwrap_or(&Value::Null);
        let amount = if stage == Stage::Actuated && status["resources"]["requests"].is_object() {
            self.quantity_at(status, "/resources/requests")?
        } else if stage != Stage::Desired && status["allocatedResources"].is_object() {
            self.quantity_at(status, "/allocatedResources")?
        } else if pod.is_resize_infeasible {
            None
        } else {
            self.quantity_at(container, "/resources/requests")?
        };
        Ok(amount.unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn requesting(cpu: &str) -> Value {
        json!({"name": "a", "resources": {"requests": {"cpu": cpu}}})
    }

    fn sidecar(cpu: &str) -> Value {
        json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": cpu}}})
    }

    fn cpu(spec: Value) -> u64 {
        Resource::Cpu.requested_by(&json!({"spec": spec})).unwrap()
    }

    #[test]
    fn containers_and_sidecars_add_up_and_init_containers_take_turns() {
        assert_eq!(cpu(json!({"containers": [requesting("100m"), requesting("1"), {}]})), 1100);
        assert_eq!(
            cpu(json!({"containers": [requesting("1")], "initContainers": [requesting("3"), requesting("2")]})),
            3000
        );
        assert_eq!(cpu(json!({"containers": [requesting("1")], "initContainers": [sidecar("500m")]})), 1500);
        assert_eq!(
            cpu(json!({"containers": [requesting("1")], "initContainers": [sidecar("1"), requesting("3")]})),
            4000
        );
        assert_eq!(
            cpu(json!({"containers": [requesting("1")], "initContainers": [requesting("3"), sidecar("1")]})),
            3000
        );
    }

    #[test]
    fn a_request_of_the_whole_pod_replaces_its_containers_and_overhead_comes_on_top() {
        let mut spec = json!({"containers": [requesting("1")], "overhead": {"cpu": "250m"}});
        assert_eq!(cpu(spec.clone()), 1250);
        spec["resources"] = json!({"requests": {"cpu": "2"}});
        assert_eq!(cpu(spec), 2250);
    }

    #[test]
    fn a_resize_holds_the_larger_amount_unless_it_is_infeasible() {
        let resizing = |to, conditions| {
            let status = json!({"containerStatuses": [requesting("2")], "conditions": conditions});
            Resource::Cpu.requested_by(&json!({"spec": {"containers": [requesting(to)]}, "status": status})).unwrap()
        };
        assert_eq!([resizing("1", json!([])), resizing("3", json!([]))], [2000, 3000]);
        assert_eq!(resizing("99", json!([{"type": "PodResizePending", "reason": "Infeasible"}])), 2000);
    }

    fn cpu_with(spec: Value, status: Value) -> u64 {
        Resource::Cpu.requested_by(&json!({"spec": spec, "status": status})).unwrap()
    }

    fn named(name: &str, cpu: &str) -> Value {
        json!({"name": name, "resources": {"requests": {"cpu": cpu}}})
    }

    #[test]
    fn resizes_in_opposite_directions_hold_the_largest_total() {
        let before = [named("a", "1"), named("b", "2")];
        let after = [named("a", "2"), named("b", "1")];
        assert_eq!(cpu_with(json!({"containers": after}), json!({"containerStatuses": before})), 3000);

        let [mut sidecar, main] = after;
        sidecar["restartPolicy"] = "Always".into();
        let status = json!({"initContainerStatuses": [before[0]], "containerStatuses": [before[1]]});
        assert_eq!(cpu_with(json!({"initContainers": [sidecar], "containers": [main]}), status), 3000);
    }

    #[test]
    fn an_allocation_counts_before_it_is_actuated_and_for_init_containers_too() {
        let allocated = json!([{"name": "a", "allocatedResources": {"cpu": "3"}}]);
        let spec = |list: &str| json!({list: [requesting("1")]});
        assert_eq!(cpu_with(spec("containers"), json!({"containerStatuses": allocated})), 3000);
        assert_eq!(cpu_with(spec("initContainers"), json!({"initContainerStatuses": allocated})), 3000);
    }

    #[test]
    fn an_infeasible_resize_is_recognized_in_the_older_field() {
        let status = json!({"resize": "Infeasible", "containerStatuses": [requesting("2")]});
        assert_eq!(cpu_with(json!({"containers": [requesting("99")]}), status), 2000);
    }

    #[test]
    fn a_resize_of_the_whole_pod_holds_the_larger_amount_and_its_overhead_once() {
        let resizing = |to: &str, reason: &str| {
            let held = json!({"cpu": "2250m"});
            let conditions = [json!({"type": "PodResizePending", "reason": reason})];
            let spec = json!({"resources": {"requests": {"cpu": to}}, "overhead": {"cpu": "250m"}});
            cpu_with(
                spec,
                json!({"allocatedResources": held, "resources": {"requests": held}, "conditions": conditions}),
            )
        };
        assert_eq!([resizing("1", ""), resizing("3", "Deferred"), resizing("99", "Infeasible")], [2250, 3250, 2250]);
    }

    #[test]
    fn the_totals_in_a_pods_status_replace_those_of_its_containers() {
        let status = json!({
            "allocatedResources": {"cpu": "2"}, "resources": {"requests": {"cpu": "3"}},
            "containerStatuses": [requesting("9")],
        });
        assert_eq!(cpu_with(json!({"containers": [requesting("1")]}), status), 3000);
    }
}
