//! Checks each member: its readiness, credential expiry, permissions and orphaned API groups.

use http::StatusCode;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::ListParams;
use serde_json::Value;

use super::finding::{Finding, count};
use crate::admin::client::rights::right;
use crate::admin::client::{ApiClient, ApiError, condition, elements};
use crate::admin::membership::account;
use crate::admin::membership::rbac::ViewerRules;
use crate::admin::membership::record::Record;
use crate::api::names;
use crate::workloads::fields::Fields;

const EXPIRY_WARNING_SECONDS: i64 = 30 * 24 * 60 * 60;
const MAX_TYPES_NAMED: usize = 5;

pub struct MemberChecks<'a> {
    hub: &'a ApiClient,
    records: Vec<Record>,
    /// If true, a 403 from a viewer member means that kubefan's account lacks permission, not the caller.
    caller_reads_everything: bool,
}

struct Member<'a> {
    cluster: &'a Value,
    subject: String,
    /// The record, if `join` wrote it and the caller may read it.
    joined: Option<&'a Record>,
}

impl<'a> MemberChecks<'a> {
    pub async fn prepare(hub: &'a ApiClient, namespace: &str) -> anyhow::Result<Self> {
        Ok(Self {
            hub,
            records: Record::list(hub, namespace).await.unwrap_or_default(),
            caller_reads_everything: hub.can_i(right("list", "*", "*", "")).await?
                && hub.can_i(right("get", "*", "*", "")).await?,
        })
    }

    pub async fn check(&self, cluster: &Value) -> Vec<Finding> {
        let name = cluster.text("/metadata/name");
        let joined = self.records.iter().find(|record| record.member() == name && record.account_id().is_some());
        let member = Member { cluster, subject: format!("member {name}"), joined };
        let mut findings = Vec::from_iter(member.check_credential());
        if let Some(fault) = member.check_ready() {
            findings.push(fault);
            return findings;
        }

        findings.extend(member.check_orphaned_groups());
        let api =
            self.hub.proxied(format!("{}/clusters/{name}/proxy", names::PROXY_PATH), format!("the proxy to {name}"));
        match self.check_permissions(&member, &api).await {
            Ok(finding) => findings.extend(finding),
            Err(error) => findings.push(self.diagnose_error(&member, &error)),
        }

        if findings.is_empty() {
            let version = cluster.text("/status/version");
            let access = cluster.text("/spec/access");
            let agents = cluster["status"]["agent"]["connected"].as_u64();
            let agents =
                agents.map(|agents| format!(", {} connected", count(agents as usize, "agent"))).unwrap_or_default();
            findings.push(Finding::ok(&member.subject, format!("ready, {version}, {access}{agents}")));
        }
        findings
    }

    async fn check_permissions(&self, member: &Member<'_>, api: &ApiClient) -> Result<Option<Finding>, ApiError> {
        api.all::<Namespace>().list(&ListParams::default().limit(1)).await?;
        let Some(record) = member.joined.filter(|_| member.is_viewer()) else { return Ok(None) };
        let role = account::granted_role(api, record.member(), record.account_id().unwrap_or_default()).await?;
        let wanted = ViewerRules::discover(api, record.with_secrets()).await?;
        let mut missing = wanted.missing_from(&role);
        if missing.is_empty() {
            return Ok(None);
        }

        let more = missing.len().saturating_sub(MAX_TYPES_NAMED);
        missing.truncate(MAX_TYPES_NAMED);
        missing.extend((more > 0).then(|| format!("and {more} more")));
        let state = format!("kubefan's account may not read {}", missing.join(", "));
        Ok(Some(Finding::fault(&member.subject, state, member.rejoin_advice())))
    }

    fn diagnose_error(&self, member: &Member<'_>, error: &ApiError) -> Finding {
        if !error.is(StatusCode::FORBIDDEN) {
            Finding::fault(&member.subject, error, "read the log of `kubefan serve`")
        } else if member.is_viewer() && self.caller_reads_everything {
            Finding::fault(&member.subject, format!("kubefan's account lacks rights ({error})"), member.rejoin_advice())
        } else {
            let place = if member.is_viewer() { "the hub" } else { "the member" };
            let state = format!("ready, but its rights were not checked ({error})");
            Finding::warning(
                &member.subject,
                state,
                format!("run doctor as someone who may read everything on {place}"),
            )
        }
    }
}

impl Member<'_> {
    fn is_viewer(&self) -> bool {
        self.cluster["spec"]["access"] == "viewer"
    }

    fn rejoin_advice(&self) -> String {
        let command = format!("run `kubefan join {}`", self.cluster.text("/metadata/name"));
        match self.joined {
            Some(record) if record.has_agent() => {
                format!("{command}, or with --print if you cannot reach it, and apply the output there")
            }
            Some(_) => command,
            None => format!(
                "correct its record (source: {}); if join wrote it, {command}",
                self.cluster.text("/spec/source")
            ),
        }
    }

    fn check_ready(&self) -> Option<Finding> {
        let ready = condition(self.cluster, "Ready");
        let reason = ready.text("/reason");
        let remedy = match reason {
            _ if self.cluster["spec"]["agent"] == true && (reason.starts_with("Agent") || reason == "TimedOut") => {
                let namespace = self.joined.and_then(Record::agent_namespace).unwrap_or(account::AGENT_NAMESPACE);
                format!(
                    "on the member, `kubectl logs -n {namespace} -l kubefan.io/account` shows why; the agent must run there, \
                     and reach the hub's API server"
                )
            }
            "ConnectionRefused" | "TimedOut" | "UnknownHost" | "Unreachable" | "ProxyFailed" => format!(
                "check that it runs and that kubefan can reach {}; if it is gone for good, unjoin it",
                self.cluster.text("/spec/server")
            ),
            _ => self.rejoin_advice(),
        };
        let state = format!("not ready ({reason}: {})", ready.text("/message"));
        (ready["status"] != "True").then(|| Finding::fault(&self.subject, state, remedy))
    }

    fn check_credential(&self) -> Option<Finding> {
        let expiry: Timestamp = self.cluster.text("/status/credentialExpiry").parse().ok()?;
        match expiry.as_second() - Timestamp::now().as_second() {
            ..=0 => {
                Some(Finding::fault(&self.subject, format!("its credential expired at {expiry}"), self.rejoin_advice()))
            }
            1..EXPIRY_WARNING_SECONDS => Some(Finding::warning(
                &self.subject,
                format!("its credential expires at {expiry}"),
                self.rejoin_advice(),
            )),
            _ => None,
        }
    }

    fn check_orphaned_groups(&self) -> impl Iterator<Item = Finding> {
        elements(self.cluster, "/status/orphanedGroups").iter().filter_map(Value::as_str).map(|group| {
            Finding::fault(
                &self.subject,
                format!("the API group {group} is orphaned: the member lists it, but nothing serves it"),
                "on the member, `kubectl get apiservices` shows which is not available: restore its server, or delete it",
            )
        })
    }
}
