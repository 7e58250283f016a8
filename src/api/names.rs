//! The names that users' programs and stored objects depend on.

pub const PROXY_GROUP: &str = "proxy.kubefan.io";
pub const MIRROR_GROUP: &str = "fleet.kubefan.io";
pub const VERSION: &str = "v1alpha1";
pub const PROXY_API_VERSION: &str = "proxy.kubefan.io/v1alpha1";
pub const MIRROR_API_VERSION: &str = "fleet.kubefan.io/v1alpha1";
pub const PROXY_PATH: &str = "/apis/proxy.kubefan.io/v1alpha1";
pub const API_SERVICES: [&str; 2] = ["v1alpha1.proxy.kubefan.io", "v1alpha1.fleet.kubefan.io"];

pub const DEFAULT_NAMESPACE: &str = "kubefan-system";
pub const SERVICE: &str = "kubefan";
pub const TLS_SECRET: &str = "kubefan-tls";
pub const FLEETS_CONFIG_MAP: &str = "kubefan-fleets";
pub const AGENTS_CONFIG_MAP: &str = "kubefan-agents";
pub const HISTORY_CLAIM: &str = "kubefan-history";
pub const FLEET_OF_ALL: &str = "all";
/// Below the URL of a fleet or a member, this path has the operator's health rules.
pub const HEALTH_RULES: &str = "healthrules";
/// Below the URL of a fleet, this path says what is recorded.
pub const HISTORY: &str = "history";

/// The prefix of kubefan's own labels and annotations.
pub const KEY_PREFIX: &str = "kubefan.io/";

pub const MEMBER_LABEL: &str = "kubefan.io/member";
pub const MEMBER_KUBECONFIG_KEY: &str = "kubeconfig";
/// In an agent's record: its kubeconfig for the hub.
pub const AGENT_KUBECONFIG_KEY: &str = "agent-kubeconfig";
pub const MEMBER_FORMAT: &str = "1";
pub const FORMAT_ANNOTATION: &str = "kubefan.io/format";
pub const ACCESS_ANNOTATION: &str = "kubefan.io/access";
pub const WITH_SECRETS_ANNOTATION: &str = "kubefan.io/with-secrets";
pub const IDENTITY_PREFIX_ANNOTATION: &str = "kubefan.io/identity-prefix";
pub const AGENT_ANNOTATION: &str = "kubefan.io/agent";
/// The ServiceAccount on the hub that `join` made for the record's token, and for no other.
pub const AGENT_ACCOUNT_ANNOTATION: &str = "kubefan.io/agent-account";
pub const CLUSTER_UID_ANNOTATION: &str = "kubefan.io/cluster-uid";
pub const PROVIDER_ANNOTATION: &str = "kubefan.io/credential-provider";
pub const PROVIDER_CLUSTER_ANNOTATION: &str = "kubefan.io/provider-cluster-name";
pub const PROVIDER_ROLE_ANNOTATION: &str = "kubefan.io/provider-role";
/// On the Lease of each replica.
pub const REPLICA_LABEL: &str = "kubefan.io/replica";

pub const CLUSTER_LABEL: &str = "kubefan.io/cluster";
pub const MEMBER_LABEL_PREFIX: &str = "cluster.kubefan.io/";
pub const NAME_ANNOTATION: &str = "kubefan.io/name";
pub const CLUSTER_COUNT_ANNOTATION: &str = "kubefan.io/cluster-count";
pub const TERMINATING_COUNT_ANNOTATION: &str = "kubefan.io/terminating-count";
pub const API_VERSION_ANNOTATION: &str = "kubefan.io/api-version";
pub const MISSING_CLUSTERS_ANNOTATION: &str = "kubefan.io/missing-clusters";
pub const MISSING_CLUSTERS_HEADER: &str = "kubefan-missing-clusters";
/// Before `@CLUSTER`.
pub const PLACEHOLDER_NAME: &str = "cluster-unreachable";
pub const PLACEHOLDER_LABEL: &str = "kubefan.io/placeholder";
pub const CAUSE_ANNOTATION: &str = "kubefan.io/cause";
pub const LISTED_CLUSTER_ANNOTATION: &str = "kubefan.io/listed-cluster";
pub const OUTCOME_ANNOTATION: &str = "kubefan.io/outcome";
pub const SELECTED_ANNOTATION: &str = "kubefan.io/selected";
pub const LAST_SEEN_ANNOTATION: &str = "kubefan.io/last-seen";
pub const AT_ANNOTATION: &str = "kubefan.io/at";
pub const AT_HEADER: &str = "kubefan-at";
pub const CACHED_CLUSTERS_HEADER: &str = "kubefan-cached-clusters";
pub const LAST_KNOWN_CLUSTERS_HEADER: &str = "kubefan-last-known-clusters";

/// The kubeconfig context of a fleet view.
pub fn fleet_context(fleet: &str) -> String {
    if fleet == FLEET_OF_ALL { "fleet".to_owned() } else { format!("fleet/{fleet}") }
}

/// The kubeconfig context of a per-cluster URL.
pub fn member_context(member: &str) -> String {
    format!("fleet@{member}")
}

/// The list of a fleet's `Cluster`s.
pub fn fleet_members_path(fleet: &str) -> String {
    format!("{PROXY_PATH}/fleets/{fleet}/proxy/members")
}

/// The per-cluster URL below a fleet's, for callers whom the hub lets through to that fleet alone.
pub fn fleet_member_path(fleet: &str, member: &str) -> String {
    format!("{}/{member}", fleet_members_path(fleet))
}

/// Whether `name` is an RFC 1123 label, as the name of every member and fleet is.
pub fn is_dns_label(name: &str) -> bool {
    let inner = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    (1..=63).contains(&name.len()) && name.bytes().all(inner) && !name.starts_with('-') && !name.ends_with('-')
}

/// `NAME` or `PREFIX/NAME`.
pub fn is_label_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').unwrap_or(("a", key));
    prefix.len() <= 253 && prefix.split('.').all(is_dns_label) && is_label_value(name)
}

/// The empty value, which Kubernetes allows too, does not count.
pub fn is_label_value(value: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_alphanumeric();
    let has_plain_ends = value.starts_with(is_plain) && value.ends_with(is_plain);
    has_plain_ends && value.len() <= 63 && value.chars().all(|inner| is_plain(inner) || "-_.".contains(inner))
}

/// Checks a label that a user gives a member.
pub fn check_member_label(key: &str, value: &str) -> Result<(), String> {
    if !is_label_key(key) {
        return Err(format!("{key:?} is not a valid label key"));
    }
    if key.starts_with(KEY_PREFIX) {
        return Err(format!("labels under {KEY_PREFIX} are kubefan's own"));
    }

    if !value.is_empty() && !is_label_value(value) {
        return Err(format!(
            "the value of {key} may have 63 letters, digits, hyphens, underscores and dots, with a letter or digit at \
             each end"
        ));
    }
    Ok(())
}

/// A hub may be its own member. Reading these groups on it would make kubefan call itself.
pub fn is_own_group(group: &str) -> bool {
    group == PROXY_GROUP || group == MIRROR_GROUP
}

/// Begins the Warning of an answer about a past moment.
pub const PAST_WARNING: &str = "this is the past";
