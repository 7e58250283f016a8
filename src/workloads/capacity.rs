//! A cluster's allocatable, requested and free resources.

use std::collections::HashMap;

use anyhow::Context;
use serde::Serialize;
use serde_json::Value;

use super::fields::{FieldError, Fields};
use super::group_kind::POD;
use super::quantity;
use super::resources::{Bound, Resources};

#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Capacity {
    pub nodes: u64,
    pub schedulable_nodes: u64,
    pub cpu_millis: Allocation,
    pub memory_bytes: Allocation,
    pub pods: Allocation,
    /// Nodes and pods that are left out of the figures, each with its cause.
    #[serde(skip)]
    pub malformed: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Allocation {
    pub allocatable: u64,
    pub requested: u64,
    /// The sum of what is left on each schedulable node. An overcommitted node counts as zero.
    pub free: u64,
}

/// Sums up one cluster. Add all nodes first, then the pods, one at a time so that no list of pods is kept.
#[derive(Default)]
pub struct CapacityCounter {
    nodes: HashMap<String, Node>,
    malformed: Vec<String>,
}

/// Thousandths of a core, bytes of memory, and pods.
type Amounts = [u64; 3];

#[derive(Clone)]
pub struct Node {
    /// Whether it takes a pod that has no tolerations.
    schedulable: bool,
    allocatable: Amounts,
    requested: Amounts,
}

/// What one object adds to its cluster's capacity. An error says which object is malformed, and how.
pub enum Contribution {
    Node { name: String, node: Result<Node, String> },
    Pod { node: String, requested: Result<Amounts, String> },
}

impl Contribution {
    pub fn of_node(node: &Value) -> Self {
        let read = Node::read(node).map_err(|cause| format!("node {}: {cause}", node.real_name()));
        Self::Node { name: node.text("/metadata/name").to_owned(), node: read }
    }

    /// `None` if it has finished.
    pub fn of_pod(pod: &Value) -> Option<Self> {
        if matches!(pod.text("/status/phase"), "Succeeded" | "Failed") {
            return None;
        }
        let malformed = |cause| format!("pod {}/{}: {cause}", pod.text("/metadata/namespace"), pod.real_name());
        Some(Self::Pod { node: pod.text("/spec/nodeName").to_owned(), requested: requested_by(pod).map_err(malformed) })
    }
}

impl CapacityCounter {
    pub fn add_node(&mut self, node: &Value) {
        self.add(&Contribution::of_node(node));
    }

    pub fn add_pod(&mut self, pod: &Value) {
        Contribution::of_pod(pod).iter().for_each(|pod| self.add(pod));
    }

    /// Ignores a pod that is not scheduled to a known node.
    pub fn add(&mut self, contribution: &Contribution) {
        match contribution {
            Contribution::Node { name, node: Ok(node) } => _ = self.nodes.insert(name.clone(), node.clone()),
            Contribution::Node { node: Err(cause), .. } => self.malformed.push(cause.clone()),
            Contribution::Pod { node, requested } => match (self.nodes.get_mut(node), requested) {
                (Some(node), Ok(more)) => {
                    node.requested = std::array::from_fn(|index| node.requested[index].saturating_add(more[index]));
                }
                (Some(_), Err(cause)) => self.malformed.push(cause.clone()),
                (None, _) => {}
            },
        }
    }

    pub fn finish(self) -> Capacity {
        let mut capacity = Capacity { malformed: self.malformed, ..Capacity::default() };
        for node in self.nodes.values() {
            let [cpu_millis, memory_bytes, pods] = std::array::from_fn(|index| {
                let allocatable = node.allocatable[index];
                let requested = node.requested[index];
                let free = if node.schedulable { allocatable.saturating_sub(requested) } else { 0 };
                Allocation { allocatable, requested, free }
            });
            let schedulable_nodes = node.schedulable.into();
            capacity.add(&Capacity { nodes: 1, schedulable_nodes, cpu_millis, memory_bytes, pods, malformed: vec![] });
        }
        capacity
    }
}

impl Node {
    fn read(node: &Value) -> Result<Self, FieldError> {
        let down = matches!(node.condition("Ready")?.text("/status"), "False" | "Unknown");
        let allocatable =
            [allocatable(node, "cpu", 3)?, allocatable(node, "memory", 0)?, allocatable(node, "pods", 0)?];
        let repels = |taint: &Value| matches!(taint.text("/effect"), "NoSchedule" | "NoExecute");
        let is_closed = node.boolean("/spec/unschedulable")? || node.list("/spec/taints")?.iter().any(repels);
        Ok(Self { schedulable: !down && !is_closed, allocatable, requested: [0; 3] })
    }
}

fn allocatable(node: &Value, name: &str, scale: u32) -> Result<u64, FieldError> {
    let pointer = format!("/status/allocatable/{name}");
    match node.string(&pointer)? {
        "" => Ok(0),
        text => quantity::parse(text, scale).ok_or_else(|| FieldError::new(&pointer, "a quantity")),
    }
}

fn requested_by(pod: &Value) -> anyhow::Result<Amounts> {
    let resources = Resources::read(POD, pod)?;
    let requested = |name, scale| {
        let total = resources.total(Bound::Requests, name)?.unwrap_or_default();
        total.in_units(scale).with_context(|| format!("its request of {name} is too large"))
    };
    Ok([requested("cpu", 3)?, requested("memory", 0)?, 1])
}

impl Capacity {
    pub fn add(&mut self, other: &Self) {
        self.nodes += other.nodes;
        self.schedulable_nodes += other.schedulable_nodes;
        let allocations = [&mut self.cpu_millis, &mut self.memory_bytes, &mut self.pods];
        for (sum, more) in allocations.into_iter().zip([other.cpu_millis, other.memory_bytes, other.pods]) {
            sum.allocatable = sum.allocatable.saturating_add(more.allocatable);
            sum.requested = sum.requested.saturating_add(more.requested);
            sum.free = sum.free.saturating_add(more.free);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn node(name: &str) -> Value {
        json!({"metadata": {"name": name}, "status": {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "10"}}})
    }

    fn pod(node: &str, phase: &str, cpu: &str) -> Value {
        let containers = json!([{"resources": {"requests": {"cpu": cpu, "memory": "1Gi"}}}]);
        let metadata = json!({"namespace": "shop", "name": "web"});
        json!({"metadata": metadata, "spec": {"nodeName": node, "containers": containers}, "status": {"phase": phase}})
    }

    fn capacity(nodes: &[Value], pods: &[Value]) -> Capacity {
        let mut counter = CapacityCounter::default();
        nodes.iter().for_each(|node| counter.add_node(node));
        pods.iter().for_each(|pod| counter.add_pod(pod));
        counter.finish()
    }

    #[test]
    fn only_scheduled_unfinished_pods_count() {
        let idle = [("", "Pending"), ("a", "Succeeded"), ("a", "Failed"), ("gone", "Running")];
        let mut pods = idle.map(|(node, phase)| pod(node, phase, "500")).to_vec();
        pods.extend([pod("a", "Running", "1"), pod("a", "Pending", "500m")]);
        let counted = capacity(&[node("a")], &pods);
        assert_eq!(counted.cpu_millis, Allocation { allocatable: 4000, requested: 1500, free: 2500 });
        assert_eq!(counted.memory_bytes, Allocation { allocatable: 8 << 30, requested: 2 << 30, free: 6 << 30 });
        assert_eq!(counted.pods, Allocation { allocatable: 10, requested: 2, free: 8 });
    }

    #[test]
    fn an_overcommitted_node_has_nothing_free_and_does_not_reduce_the_others() {
        let counted = capacity(&[node("a"), node("b")], &[pod("a", "Running", "9")]);
        assert_eq!(counted.cpu_millis, Allocation { allocatable: 8000, requested: 9000, free: 4000 });
    }

    #[test]
    fn a_cordoned_or_dead_node_has_nothing_free() {
        let mut cordoned = node("a");
        let mut dead = node("b");
        cordoned["spec"] = json!({"unschedulable": true});
        dead["status"]["conditions"] = json!([{"type": "Ready", "status": "Unknown"}]);
        let counted = capacity(&[cordoned, dead, node("c")], &[]);
        assert_eq!((counted.nodes, counted.schedulable_nodes, counted.cpu_millis.free), (3, 1, 4000));
    }

    #[test]
    fn a_malformed_pod_is_named_and_hides_no_other() {
        let counted = capacity(&[node("a")], &[pod("a", "Running", "lots"), pod("a", "Running", "1")]);
        assert_eq!(counted.malformed, ["pod shop/web: resources.requests.cpu is not a quantity"]);
        assert_eq!(counted.cpu_millis.requested, 1000);
    }
}
