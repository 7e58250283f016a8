//! Each member as the server sees it: reach, token, rights and orphaned groups.

use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::finding::Finding;
use crate::api::names;
use crate::cli::api::{Api, ApiError, condition, elements, text};
use crate::cli::membership::account;
use crate::cli::membership::record::Record;
use crate::cli::membership::rights::ViewerRights;

const NOTICE_SECONDS: i64 = 30 * 24 * 60 * 60;
const MAX_TYPES_NAMED: usize = 5;

pub struct MemberChecks<'a> {
    hub: &'a Api,
    records: Vec<Record>,
    /// With this, a viewer's 403 can only be the member's refusal of kubefan's account.
    caller_reads_everything: bool,
}

struct Member<'a> {
    cluster: &'a Value,
    subject: String,
    /// The record, if `join` wrote it and the caller may read it.
    joined: Option<&'a Record>,
}

impl<'a> MemberChecks<'a> {
    pub async fn prepare(hub: &'a Api, namespace: &str) -> anyhow::Result<Self> {
        Ok(Self {
            hub,
            records: Record::list(hub, namespace).await.unwrap_or_default(),
            caller_reads_everything: hub.allows(json!({"verb": "list", "group": "*", "resource": "*"})).await?
                && hub.allows(json!({"verb": "get", "group": "*", "resource": "*"})).await?,
        })
    }

    pub async fn check(&self, cluster: &Value) -> Vec<Finding> {
        let name = text(cluster, "/metadata/name");
        let joined = self.records.iter().find(|record| record.member() == name && record.account_id().is_some());
        let member = Member { cluster, subject: format!("member {name}"), joined };
        let mut findings = Vec::from_iter(member.judge_token());
        if let Some(fault) = member.judge_reach() {
            findings.push(fault);
            return findings;
        }
        findings.extend(member.judge_orphans());
        let api =
            self.hub.behind(format!("{}/clusters/{name}/proxy", names::PROXY_PATH), format!("the proxy to {name}"));
        match self.judge_rights(&member, &api).await {
            Ok(finding) => findings.extend(finding),
            Err(error) => findings.push(self.judge_refusal(&member, &error)),
        }
        if findings.is_empty() {
            let (version, access) = (text(cluster, "/status/version"), text(cluster, "/spec/access"));
            findings.push(Finding::fine(&member.subject, format!("ready, {version}, {access}")));
        }
        findings
    }

    async fn judge_rights(&self, member: &Member<'_>, api: &Api) -> Result<Option<Finding>, ApiError> {
        api.get("/api/v1/namespaces?limit=1").await?;
        let Some(record) = member.joined.filter(|_| member.is_viewer()) else { return Ok(None) };
        let role = api.find(&account::role_path(record.member(), record.account_id().unwrap_or_default())).await?;
        let (wanted, _) = ViewerRights::discover(api, record.with_secrets()).await?;
        let mut missing = wanted.missing_from(&role.unwrap_or_default());
        if missing.is_empty() {
            return Ok(None);
        }
        let more = missing.len().saturating_sub(MAX_TYPES_NAMED);
        missing.truncate(MAX_TYPES_NAMED);
        missing.extend((more > 0).then(|| format!("and {more} more")));
        let state = format!("kubefan's account may not read {}", missing.join(", "));
        Ok(Some(Finding::fault(&member.subject, state, member.renewal())))
    }

    fn judge_refusal(&self, member: &Member<'_>, error: &ApiError) -> Finding {
        if !error.is(StatusCode::FORBIDDEN) {
            Finding::fault(&member.subject, error, "read the log of `kubefan serve`")
        } else if member.is_viewer() && self.caller_reads_everything {
            Finding::fault(&member.subject, format!("kubefan's account lacks rights ({error})"), member.renewal())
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

    fn renewal(&self) -> String {
        let command = format!("run `kubefan join {} --member-kubeconfig FILE`", text(self.cluster, "/metadata/name"));
        match self.joined {
            Some(_) => command,
            None => format!(
                "correct its record (source: {}); if join wrote it, {command}",
                text(self.cluster, "/spec/source")
            ),
        }
    }

    fn judge_reach(&self) -> Option<Finding> {
        let ready = condition(self.cluster, "Ready");
        let reason = text(ready, "/reason");
        let remedy = match reason {
            "ConnectionRefused" | "TimedOut" | "UnknownHost" | "Unreachable" | "ProxyFailed" => format!(
                "check that it runs and that kubefan can reach {}; if it is gone for good, unjoin it",
                text(self.cluster, "/spec/server")
            ),
            _ => self.renewal(),
        };
        let state = format!("not ready ({reason}: {})", text(ready, "/message"));
        (ready["status"] != "True").then(|| Finding::fault(&self.subject, state, remedy))
    }

    fn judge_token(&self) -> Option<Finding> {
        let expiry: Timestamp = text(self.cluster, "/status/credentialExpiry").parse().ok()?;
        match expiry.as_second() - Timestamp::now().as_second() {
            ..=0 => Some(Finding::fault(&self.subject, format!("its credential expired at {expiry}"), self.renewal())),
            1..NOTICE_SECONDS => {
                Some(Finding::warning(&self.subject, format!("its credential expires at {expiry}"), self.renewal()))
            }
            _ => None,
        }
    }

    fn judge_orphans(&self) -> impl Iterator<Item = Finding> {
        elements(self.cluster, "/status/orphanedGroups").iter().filter_map(Value::as_str).map(|group| {
            Finding::fault(
                &self.subject,
                format!("the API group {group} is orphaned: the member lists it, but nothing serves it"),
                "on the member, `kubectl get apiservices` shows which is not available: restore its server, or delete it",
            )
        })
    }
}
