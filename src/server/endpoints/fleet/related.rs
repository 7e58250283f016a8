//! `kubectl describe` lists a Service's endpoints and a node's pods by the name that was typed. If that name is plain,
//! the list is confined here to the member that has the object, since another may have leftovers of a namesake.

use std::sync::Arc;

use jiff::Timestamp;

use crate::api::accept::Form;
use crate::api::names::CLUSTER_LABEL;
use crate::api::path::{Path, ResourcePath};
use crate::api::request_info::RequestInfo;
use crate::api::table::IncludeObject;
use crate::api::time::parse_moment;
use crate::fleet::{self, FleetRequest, FleetView, MissingMembers};
use crate::memory::MemoryAccount;
use crate::query::AT;
use crate::query::list_options::ListOptions;

/// The request to serve in place of `info`, if it is such a list and one member has the object.
pub async fn confined(
    view: &FleetView,
    path: &ResourcePath,
    info: &RequestInfo,
    memory: &Arc<MemoryAccount>,
) -> Option<RequestInfo> {
    let described = described_object(path, info)?;
    let resource = view.resolve(&described).await.ok()?;
    let options = ListOptions::default();
    let mut view = view.clone();
    view.at = info.query.get(AT).and_then(|text| parse_moment(text, Timestamp::now()));
    let request =
        FleetRequest::new(view, described, &resource, options, Form::Object, IncludeObject::None, memory.clone());

    let request = request.ok()?;
    let _reservation = request.reserve_for_get().await.ok()?;
    let member = fleet::locate(&request, &mut MissingMembers::default()).await.ok()?;

    let own_term = format!("{CLUSTER_LABEL}={}", member.name());
    let terms: Vec<&str> = info.query.get("labelSelector").into_iter().chain([own_term.as_str()]).collect();
    let query = info.query.clone().without("labelSelector").with("labelSelector", terms.join(","));
    Some(RequestInfo::new(info.method.clone(), Path::parse(&info.path.to_string()).ok()?, query, info.headers.clone()))
}

fn described_object(path: &ResourcePath, info: &RequestInfo) -> Option<ResourcePath> {
    if info.verb() != "list" || info.header("kubectl-command") != "kubectl describe" {
        return None;
    }
    let value = |selector: &str, key: &str| {
        let mut terms = info.query.get(selector)?.split(',');
        terms.find_map(|term| term.strip_prefix(key)?.strip_prefix('=')).filter(|name| !name.contains('@'))
    };

    let (resource, namespace, name) = match (path.group.as_str(), path.resource.as_str()) {
        ("discovery.k8s.io", "endpointslices") => {
            ("services", path.namespace.clone(), value("labelSelector", "kubernetes.io/service-name")?)
        }
        ("", "pods") => ("nodes", None, value("fieldSelector", "spec.nodeName")?),
        _ => return None,
    };

    Some(ResourcePath {
        version: "v1".to_owned(),
        resource: resource.to_owned(),
        namespace,
        name: Some(name.to_owned()),
        ..ResourcePath::default()
    })
}
