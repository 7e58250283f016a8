//! Refuses Helm a list of release records in which it would take two members' releases for one.

use std::sync::Arc;

use crate::api::accept::Form;
use crate::api::names::member_context;
use crate::api::path::ResourcePath;
use crate::api::query::Query;
use crate::api::request_info::RequestInfo;
use crate::api::shell::command_line;
use crate::api::table::IncludeObject;
use crate::fleet::{FleetError, FleetRequest, FleetView, ReleaseClash, find_release_clash};
use crate::memory::MemoryAccount;
use crate::query::list_options::ListOptions;

const EVERY_RECORD: &str = "owner=helm";

pub async fn check_releases(
    view: &FleetView,
    path: &ResourcePath,
    info: &RequestInfo,
    memory: &Arc<MemoryAccount>,
) -> Result<(), FleetError> {
    let selector = info.query.get("labelSelector").unwrap_or_default();
    let lists_records = info.verb() == "list"
        && path.group.is_empty()
        && matches!(path.resource.as_str(), "secrets" | "configmaps")
        && selector.split(',').any(|term| term == EVERY_RECORD);
    if !lists_records || !info.header("user-agent").starts_with("Helm/") {
        return Ok(());
    }

    let resource = view.resolve(path).await?;
    let options =
        ListOptions::parse_for_fleet(path, &Query::default().with("labelSelector", selector), false, Vec::new)?;
    let form = Form::Metadata("v1");
    let request = FleetRequest::new(
        view.clone(),
        path.clone(),
        &resource,
        options,
        form,
        IncludeObject::Metadata,
        memory.clone(),
    )?;

    let Some(ReleaseClash { release, clusters: [first, second] }) = find_release_clash(&request).await? else {
        return Ok(());
    };

    let arguments = match &path.namespace {
        _ if selector != EVERY_RECORD => vec!["status", &release.name, "-n", &release.namespace],
        Some(namespace) => vec!["list", "-n", namespace],
        None => vec!["list", "-A"],
    };

    let context = member_context(&first);
    let command = command_line(arguments.into_iter().chain(["--kube-context", &context]).map(str::to_owned));
    Err(FleetError::AmbiguousName(format!(
        "the release {:?} in namespace {:?} exists in {first} and in {second}, and Helm would show only one. Ask one \
         cluster at a time, as in `helm {command}`",
        release.name, release.namespace
    )))
}
