//! Which verbs and subresources only read.

pub const READ_VERBS: [&str; 3] = ["get", "list", "watch"];

pub fn is_readable_subresource(group: &str, resource: &str, subresource: &str) -> bool {
    matches!((group, resource, subresource), (_, _, "" | "status" | "scale") | ("", "pods", "log"))
}
