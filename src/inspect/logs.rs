//! The end of a container's log.

use super::client::{Client, FLEET};
use super::error::ReadError;
use super::resource_type::ResourceType;
use crate::api::query::Query;

pub struct LogRequest<'a> {
    pub namespace: &'a str,
    /// As the fleet view has it.
    pub pod: &'a str,
    /// Empty for the pod's only one.
    pub container: &'a str,
    /// Of the run before its last restart.
    pub previous: bool,
    pub lines: usize,
}

pub async fn read(client: &Client, request: &LogRequest<'_>) -> Result<String, ReadError> {
    let &LogRequest { namespace, pod, container, previous, lines } = request;
    if namespace.is_empty() || pod.is_empty() {
        return Err(ReadError::InvalidRequest("a log needs the name and the namespace of its pod".to_owned()));
    }
    let path = ResourceType::built_in("", "pods", "Pod").path(FLEET, namespace, pod)?;
    let query = Query::default().with("container", container).with("previous", previous).with("tailLines", lines);
    client.get_text(&format!("{path}/log{query}")).await
}
