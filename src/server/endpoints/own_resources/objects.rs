//! Members and fleets as Kubernetes objects.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::api::digest::{derived_uid, sha256_hex};
use crate::api::names::PROXY_API_VERSION;
use crate::api::table::column;
use crate::api::time::rfc3339;
use crate::members::agent::AgentStatus;
use crate::members::cache::CacheStatus;
use crate::members::{Access, Member, NamedFleet, Snapshot};

/// The creation time of objects that have no record on a hub.
static FIRST_USE: LazyLock<Timestamp> = LazyLock::new(Timestamp::now);

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Cluster,
    Fleet,
}

pub struct Entry {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub object: Value,
    /// A number that differs when the object does. Every replica that sees the same derives the same.
    pub revision: String,
    created: Timestamp,
    cells: Vec<Value>,
}

impl Type {
    pub fn kind(self) -> &'static str {
        if self == Self::Cluster { "Cluster" } else { "Fleet" }
    }

    /// In order of name.
    pub fn entries(self, snapshot: &Snapshot, name: Option<&str>) -> Vec<Entry> {
        let is_wanted = |candidate: &str| name.is_none_or(|name| name == candidate);
        match self {
            Self::Cluster => snapshot.members.iter().filter(|it| is_wanted(it.name())).map(|it| cluster(it)).collect(),
            Self::Fleet => {
                snapshot.fleets.values().filter(|it| is_wanted(&it.name)).map(|it| fleet(it, snapshot)).collect()
            }
        }
    }

    pub fn columns(self) -> Vec<Value> {
        let own: &[(&str, u8, &str)] = match self {
            Self::Cluster => &[
                ("Ready", 0, "Whether it can be read."),
                ("Reason", 0, "Why, or why not."),
                ("Version", 0, "Its version of Kubernetes."),
                ("Access", 0, "Who decides what callers see."),
                ("Source", 0, "Where its record comes from."),
                ("Server", 1, "The URL of its API server."),
                ("Message", 1, "The reason, in full."),
            ],
            Self::Fleet => &[
                ("Ready", 0, "How many of its members are ready, or why it cannot be read."),
                ("Selector", 0, "What chooses its members."),
                ("Strict", 0, "Whether partial answers are refused."),
                ("Message", 1, "Its state, in full."),
            ],
        };

        let all = [("Name", 0, "Its name."), ("Age", 0, "The age of its record.")];
        let all = all[..1].iter().chain(own).chain(&all[1..]);
        all.map(|(name, priority, description)| column(name, "string", *priority, description)).collect()
    }
}

impl Entry {
    fn new(
        kind: Type,
        name: &str,
        labels: BTreeMap<String, String>,
        created: Option<Timestamp>,
        mut object: Value,
        cells: Vec<Value>,
    ) -> Self {
        let uid = derived_uid(&format!("{} {name} {created:?}", kind.kind()));
        object["kind"] = json!(kind.kind());
        object["apiVersion"] = json!(PROXY_API_VERSION);
        object["metadata"] = json!({"name": name, "uid": uid, "labels": labels});
        let revision =
            u32::from_str_radix(&sha256_hex(object.to_string(), 4), 16).unwrap_or_default().max(1).to_string();
        let created = created.unwrap_or(*FIRST_USE);
        object["metadata"]["creationTimestamp"] = json!(rfc3339(created));
        object["metadata"]["resourceVersion"] = json!(revision);
        Self { name: name.to_owned(), labels, object, revision, created, cells }
    }

    /// For `Ready`, the first condition. Each replica observes a transition at a different time, so that time is added
    /// after the revision is computed.
    fn with_transition_time(mut self, transition: Option<Timestamp>) -> Self {
        if let Some(transition) = transition {
            self.object["status"]["conditions"][0]["lastTransitionTime"] = json!(rfc3339(transition));
        }
        self
    }

    /// These change with every event, which must not make an event of the `Cluster`. So they too are not in the revision.
    fn with_cache_sizes(mut self, cache: &[CacheStatus]) -> Self {
        for (index, status) in cache.iter().enumerate() {
            let entry = &mut self.object["status"]["cache"][index];
            entry["objects"] = json!(status.objects);
            entry["bytes"] = json!(status.bytes);
            status.last_seen.into_iter().for_each(|last_seen| entry["lastSeen"] = json!(rfc3339(last_seen)));
        }
        self
    }

    /// While an agent is connected this is the present time, so it too is not in the revision.
    fn with_last_connected(mut self, last_connected: Option<Timestamp>) -> Self {
        last_connected
            .into_iter()
            .for_each(|last| self.object["status"]["agent"]["lastConnected"] = json!(rfc3339(last)));
        self
    }

    pub fn cells(&self) -> Vec<Value> {
        let age = match Timestamp::now().duration_since(self.created).as_secs().max(0) {
            seconds @ ..120 => format!("{seconds}s"),
            seconds @ ..10_800 => format!("{}m", seconds / 60),
            seconds @ ..172_800 => format!("{}h", seconds / 3600),
            seconds => format!("{}d", seconds / 86_400),
        };
        [json!(self.name)].into_iter().chain(self.cells.clone()).chain([json!(age)]).collect()
    }
}

fn cluster(member: &Member) -> Entry {
    let record = &member.record;
    let health = member.health();
    let endpoint = record.endpoint();
    let server =
        endpoint.map(|endpoint| endpoint.server.to_string().trim_end_matches('/').to_owned()).unwrap_or_default();
    let ready = match health.ready {
        true => "True",
        false if health.is_probed() => "False",
        false => "Unknown",
    };

    let mut conditions = vec![condition("Ready", ready, health.reason, &health.message)];
    conditions.extend(health.failing_checks.iter().map(|cause| condition("Degraded", "True", "ChecksFailing", cause)));
    conditions
        .extend(health.failing_watches.iter().map(|cause| condition("WatchesFailing", "True", "StreamsFail", cause)));
    if !member.ignored_records.is_empty() {
        let message = format!(
            "{} is used, and these have the same name and are ignored: {}",
            record.origin,
            member.ignored_records.join(", ")
        );
        conditions.push(condition("NameClash", "True", "RecordsIgnored", &message));
    }

    let mut object = json!({
        "spec": {"source": record.source, "server": server, "access": record.access.name()},
        "status": {"version": health.git_version(), "conditions": conditions},
    });

    if let Some(primary) = &record.alias_of {
        object["spec"]["aliasOf"] = json!(primary);
    }
    if let Access::Viewer { with_secrets } = record.access {
        object["spec"]["withSecrets"] = json!(with_secrets);
    }

    if let Access::Impersonate { prefix: Some(prefix) } = &record.access {
        object["spec"]["identityPrefix"] = json!(prefix);
    }
    if let Some(expiry) = record.credential_expiry() {
        object["status"]["credentialExpiry"] = json!(rfc3339(expiry));
    }

    if let Some(catalog) = health.catalog.as_ref().filter(|catalog| !catalog.orphans.is_empty()) {
        object["status"]["orphanedGroups"] = json!(catalog.orphans);
    }
    let agent = member.agent.as_ref().map(|agent| agent.status());
    if let Some(AgentStatus { connected, last_connected, version }) = &agent {
        object["spec"]["agent"] = json!(true);
        object["status"]["agent"] = json!({"connected": connected, "hasConnected": last_connected.is_some()});
        if !version.is_empty() {
            object["status"]["agent"]["version"] = json!(version);
        }
    }

    let cache: Vec<_> = member.cache.iter().flat_map(|cache| cache.statuses()).collect();
    if !cache.is_empty() {
        let state = |it: &CacheStatus| json!({"type": it.type_name, "state": it.state, "message": it.message});
        object["status"]["cache"] = cache.iter().map(state).collect();
    }

    let cells =
        [ready, health.reason, health.git_version(), record.access.name(), record.source, &server, &health.message];
    Entry::new(
        Type::Cluster,
        &record.name,
        record.labels.clone(),
        record.created,
        object,
        cells.map(Value::from).into(),
    )
    .with_transition_time(health.last_transition)
    .with_cache_sizes(&cache)
    .with_last_connected(agent.and_then(|agent| agent.last_connected))
}

fn fleet(fleet: &NamedFleet, snapshot: &Snapshot) -> Entry {
    let members: Vec<&Member> =
        snapshot.members.iter().map(|member| &**member).filter(|member| fleet.includes(member)).collect();
    let ready = members.iter().filter(|member| member.health().ready).count();
    let (selector, strict) =
        fleet.definition.as_ref().map(|it| (it.selector.to_string(), it.strict)).unwrap_or_default();
    let count = format!("{ready} of {} members are ready", members.len());
    let (status, reason, message) = match &fleet.definition {
        Err(problem) => ("False", "Malformed", problem),
        Ok(_) if ready == members.len() => ("True", "Ready", &count),
        Ok(_) if strict == Some(true) || ready == 0 => ("False", "MembersNotReady", &count),
        Ok(_) => ("True", "SomeMembersNotReady", &count),
    };

    let names: Vec<&str> = members.iter().map(|member| member.name()).collect();
    let mut object = json!({
        "spec": {"selector": selector},
        "status": {"members": names, "readyMembers": ready, "conditions": [condition("Ready", status, reason, message)]},
    });

    if let Some(strict) = strict {
        object["spec"]["strict"] = json!(strict);
    }
    if let Some(age) = fleet.definition.as_ref().ok().and_then(|it| SignedDuration::try_from(it.last_known?).ok()) {
        object["spec"]["lastKnown"] = json!(format!("{age:#}").replace(' ', ""));
    }
    let share = if fleet.definition.is_ok() { format!("{ready}/{}", members.len()) } else { reason.to_owned() };
    let strict = strict.map_or("<unset>".to_owned(), |strict| strict.to_string());
    let cells = [share, selector, strict, message.clone()].map(Value::from).into();
    Entry::new(Type::Fleet, &fleet.name, BTreeMap::new(), fleet.created, object, cells)
}

fn condition(kind: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": kind, "status": status, "reason": reason, "message": message})
}
