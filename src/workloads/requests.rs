//! A pod's effective resource requests, computed as the scheduler computes them.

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
        let own = match self.quantity_at(pod, "/spec/resources/requests")? {
            Some(pod_level) => pod_level,
            None => self.of_containers(pod)?,
        };
        Ok(own.saturating_add(self.quantity_at(pod, "/spec/overhead")?.unwrap_or(0)))
    }

    /// Init containers run one at a time, each beside the sidecars that started before it.
    fn of_containers(self, pod: &Value) -> Result<u64, FieldError> {
        let (mut long_running, mut peak) = (0_u64, 0);
        for init in pod.list("/spec/initContainers")? {
            if init["restartPolicy"] == "Always" {
                long_running =
                    long_running.saturating_add(self.of_resizable(pod, init, "/status/initContainerStatuses")?);
            } else {
                peak =
                    peak.max(long_running.saturating_add(self.quantity_at(init, "/resources/requests")?.unwrap_or(0)));
            }
        }
        for container in pod.list("/spec/containers")? {
            long_running =
                long_running.saturating_add(self.of_resizable(pod, container, "/status/containerStatuses")?);
        }
        Ok(peak.max(long_running))
    }

    /// During a resize the larger of the allocated and the desired request counts, unless the resize is infeasible.
    fn of_resizable(self, pod: &Value, container: &Value, statuses: &str) -> Result<u64, FieldError> {
        let desired = self.quantity_at(container, "/resources/requests")?;
        let status = pod.list(statuses)?.iter().find(|status| status["name"] == container["name"]);
        let Some(status) = status.filter(|status| status["resources"].is_object()) else {
            return Ok(desired.unwrap_or(0));
        };
        let allocated =
            self.quantity_at(status, "/resources/requests")?.max(self.quantity_at(status, "/allocatedResources")?);
        let infeasible = pod.condition("PodResizePending")?["reason"] == "Infeasible";
        Ok(if infeasible { allocated } else { allocated.max(desired) }.unwrap_or(0))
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
}
