//! The keys `requests.NAME` and `limits.NAME`.

use crate::api::names::is_label_key;
use crate::api::path::ResourcePath;
use crate::api::text::nearest;
use crate::workloads::group_kind::GroupKind;
use crate::workloads::resources::{Bound, Resources};

/// The value where an object's amounts cannot be read. It is no number, so a sum reports it.
const UNREADABLE: &str = "<unreadable>";
/// Any other resource of a pod is `hugepages-SIZE`, or has a domain.
const STANDARD_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
/// Each total takes a pass over the containers.
const MAX_SUMMARIZED_RESOURCES: usize = 16;

#[derive(Clone, Debug)]
pub struct ResourceKey {
    pub bound: Bound,
    pub name: String,
    /// Whether an object that sets no amount has the value 0. That is true of a request, and never of a limit.
    pub includes_zero: bool,
}

impl ResourceKey {
    pub fn new(bound: Bound, name: String) -> Result<Self, String> {
        let is_extended = name.starts_with("hugepages-") || name.contains('/');
        if !(STANDARD_RESOURCES.contains(&name.as_str()) || is_extended && is_label_key(&name)) {
            let near = nearest(&name, STANDARD_RESOURCES).unwrap_or_default();
            return Err(format!(
                "pods have no resource `{name}`. Did you mean `{}.{near}`? An extended resource has a domain, as in \
                 nvidia.com/gpu",
                bound.name()
            ));
        }
        Ok(Self { bound, name, includes_zero: false })
    }

    /// `object` is bytes that begin with an object, which needs only its spec and status.
    pub fn value_in(&self, group_kind: GroupKind<'_>, object: &[u8]) -> Option<String> {
        match Resources::of_json(group_kind, object) {
            Ok(resources) => total(&resources, self.bound, &self.name),
            Err(_) => Some(UNREADABLE.to_owned()),
        }
    }

    /// Each key for which the object has a value. `None` if it cannot be read, or has very many.
    pub fn all_in(group_kind: GroupKind<'_>, object: &[u8]) -> Option<Vec<(Self, String)>> {
        let resources = Resources::of_json(group_kind, object).ok()?;
        let names = Some(resources.names()).filter(|names| names.len() <= MAX_SUMMARIZED_RESOURCES)?;
        let mut values = Vec::new();
        for bound in Bound::ALL {
            for name in &names {
                let key = || Self { bound, name: (*name).to_owned(), includes_zero: false };
                values.extend(total(&resources, bound, name).map(|value| (key(), value)));
            }
        }
        Some(values)
    }
}

/// For any other type, its schema says whether it has a pod template.
pub fn is_known_to_have_resources(of: &ResourcePath) -> bool {
    match of.group.as_str() {
        "" => matches!(of.resource.as_str(), "pods" | "replicationcontrollers"),
        "apps" => of.resource != "controllerrevisions",
        group => group == "batch",
    }
}

fn total(resources: &Resources, bound: Bound, name: &str) -> Option<String> {
    match resources.total(bound, name) {
        Ok(total) => total.map(|total| total.to_string()),
        Err(_) => Some(UNREADABLE.to_owned()),
    }
}
