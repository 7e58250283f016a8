//! Which verbs and subresources only read, and which others the fleet view offers.

pub const READ_VERBS: [&str; 3] = ["get", "list", "watch"];

pub fn is_readable_subresource(group: &str, resource: &str, subresource: &str) -> bool {
    matches!((group, resource, subresource), (_, _, "" | "status" | "scale") | ("", "pods", "log"))
}

/// Whether, with `--allow-writes`, the fleet view passes this on to the member that a qualified name names. Left out is
/// what has no existing object's name.
pub fn is_fleet_action(group: &str, resource: &str, subresource: &str, verb: &str) -> bool {
    match (subresource, verb) {
        ("", "delete") | ("" | "status" | "scale", "patch" | "update") => true,
        ("exec" | "attach" | "portforward", "get" | "create")
        | ("eviction", "create")
        | ("ephemeralcontainers" | "resize", "patch") => (group, resource) == ("", "pods"),
        _ => false,
    }
}
