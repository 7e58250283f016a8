//! Says who can and cannot read a member in its access mode, with the commands that mend what does not work.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::ensure;
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::PostParams;
use tokio::time::{Instant, sleep};

use super::account::Account;
use super::rbac::Access;
use super::record::Record;
use crate::admin::client::rights::right;
use crate::admin::client::{ApiClient, elements};
use crate::admin::grants::HeldGrant;
use crate::admin::install::registration::Registration;
use crate::api::digest::sha256_hex;
use crate::api::names::{FLEET_OF_ALL, FLEETS_CONFIG_MAP, PROXY_PATH};
use crate::api::shell::command_line;
use crate::api::user::AUTHENTICATED_GROUP;
use crate::sources::fleets;
use crate::terminal::{error_chain, warn};
use crate::workloads::fields::Fields;

/// For the server to see a new record.
const RECORD_TIMEOUT: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const NAME_HASH_BYTES: usize = 5;

pub struct AccessAdvice<'a> {
    pub hub: &'a ApiClient,
    /// kubefan's own, on the hub.
    pub namespace: &'a str,
    /// With it, what the member allows already is left out.
    pub member: Option<&'a ApiClient>,
    /// As it is stored now.
    pub record: &'a Record,
}

impl AccessAdvice<'_> {
    pub fn warn_of_change(&self, earlier: Option<Access>) {
        let name = self.record.member();
        match (earlier, self.record.access()) {
            (Some(Access::Viewer), Some(Access::Impersonate)) => warn(format!(
                "the RBAC of {name} now decides who reads it, so callers with rights only on the hub lose it. \
                 `kubefan join {name} --access viewer` undoes that"
            )),
            (Some(Access::Impersonate), Some(Access::Viewer)) => {
                warn(format!(
                    "the hub's RBAC and its grants now decide who reads {name}, whatever its own RBAC says. Callers with \
                     rights only on {name} lose it until `kubefan grant` gives them a fleet that has it"
                ));
                let secrets = if self.record.with_secrets() { "" } else { ", and so does reading Secrets" };
                warn(format!(
                    "writes, exec and port-forward on {name} end{secrets}. `kubefan join {name} --access impersonate` \
                     undoes that"
                ));
            }
            _ => {}
        }
    }

    /// Names the grants that give nothing on an `impersonate` member.
    pub async fn warn_of_grants(&self) {
        if self.record.access() != Some(Access::Impersonate) {
            return;
        }
        let name = self.record.member();
        let grantees = match self.grantees().await {
            Ok(grantees) => grantees,
            Err(error) => {
                let cause = error_chain(&error);
                return warn(format!("cannot tell who was granted {name} ({cause}): they need rights on it too"));
            }
        };

        for grantee in grantees {
            let subject = grantee.name_on_member(self.record.identity_prefix());
            let mut review = SubjectAccessReviewSpec::default();
            let mut groups = vec![AUTHENTICATED_GROUP.to_owned()];
            match grantee.subject.kind.as_str() {
                "Group" => groups.push(subject),
                _ => review.user = Some(subject),
            }
            review.groups = Some(groups);
            let namespace = grantee.grant.namespace.clone();
            review.resource_attributes = Some(ResourceAttributes { namespace, ..right("list", "", "pods", "") });

            let granted = format!("{} was granted {}", grantee.subject, grantee.grant);
            if self.member_allows(review).await {
                warn(format!("{granted}, and reads on {name} only what its RBAC allows too. That includes pods"));
            } else {
                let command = grantee.binding_command(self.record.identity_prefix());
                warn(format!(
                    "{granted}, but reads on {name} only what its RBAC allows too. To allow it, run there: {command}"
                ));
            }
        }
    }

    /// Names the cached types that `account` may not read on an `impersonate` member.
    pub async fn warn_of_cache(&self, account: &Account) {
        if self.record.access() != Some(Access::Impersonate) {
            return;
        }
        let name = self.record.member();
        let cached = match self.cached_types().await {
            Ok(cached) => cached,
            Err(error) => {
                let cause = error_chain(&error);
                let commands = cache_commands(account, "TYPES");
                return warn(format!(
                    "cannot tell whether kubefan has a --cache ({cause}). If it has, {name} is read live until you run \
                     there: {commands}"
                ));
            }
        };

        let mut forbidden = Vec::new();
        for type_name in &cached {
            if !self.may_cache(account, type_name).await {
                forbidden.push(type_name.as_str());
            }
        }

        if !forbidden.is_empty() {
            let commands = cache_commands(account, &forbidden.join(","));
            let types = forbidden.join(", ");
            warn(format!(
                "the cache may not read {types} on {name}, so they are read live. To allow it, run there: {commands}"
            ));
        }
        if !cached.is_empty() {
            warn(format!("while {name} is down it cannot review callers, so its last known state is not shown"));
        }
    }

    async fn may_cache(&self, account: &Account, type_name: &str) -> bool {
        let user = format!("system:serviceaccount:{}:{}", account.namespace, account.name);
        let (resource, group) = type_name.split_once('.').unwrap_or((type_name, ""));
        let review = |verb| SubjectAccessReviewSpec {
            user: Some(user.clone()),
            resource_attributes: Some(right(verb, group, resource, "")),
            ..SubjectAccessReviewSpec::default()
        };
        self.member_allows(review("list")).await && self.member_allows(review("watch")).await
    }

    /// False also if the member cannot be asked.
    async fn member_allows(&self, spec: SubjectAccessReviewSpec) -> bool {
        let Some(member) = self.member else { return false };
        let review = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
        let answer = member.all().create(&PostParams::default(), &review).await;
        answer.is_ok_and(|review| review.status.is_some_and(|status| status.allowed))
    }

    /// Only the server knows its flags. Each `Cluster` names all the cached types.
    async fn cached_types(&self) -> anyhow::Result<Vec<String>> {
        let registration = Registration::find(self.hub).await?;
        ensure!(
            registration.is_some_and(|registration| registration.namespace == self.namespace),
            "the hub routes to none in the namespace {}",
            self.namespace
        );

        let path = format!("{PROXY_PATH}/clusters/{}", self.record.member());
        let start = Instant::now();
        let cluster = loop {
            if let Some(cluster) = self.hub.find_path(&path).await? {
                break cluster;
            }
            ensure!(start.elapsed() < RECORD_TIMEOUT, "it has not seen the record yet");
            sleep(POLL_INTERVAL).await;
        };

        let served = elements(&cluster, "/status/cache").iter().filter(|entry| entry["state"] != "NotServed");
        Ok(served.map(|entry| entry.text("/type").to_owned()).collect())
    }

    /// The grants of the fleets that have the member.
    async fn grantees(&self) -> anyhow::Result<BTreeSet<HeldGrant>> {
        let fleets = self.fleets().await?;
        let mut grantees = HeldGrant::list(self.hub).await?;
        grantees.retain(|held| fleets.contains(&held.grant.fleet));
        Ok(grantees)
    }

    /// Those that have the member. They are read from the hub, since no server need run.
    async fn fleets(&self) -> anyhow::Result<BTreeSet<String>> {
        let stored: Option<ConfigMap> = self.hub.find_in(self.namespace, FLEETS_CONFIG_MAP).await?;
        let labels = self.record.labels();
        let named = stored.iter().flat_map(fleets::read).filter(|fleet| fleet.selects(self.record.member(), &labels));
        Ok(named.map(|fleet| fleet.name).chain([FLEET_OF_ALL.to_owned()]).collect())
    }
}

/// The role is named for its types, so that one for further types can be made later.
fn cache_commands(account: &Account, types: &str) -> String {
    let name = format!("{}-cache-{}", account.name, sha256_hex(types, NAME_HASH_BYTES));
    let role = ["kubectl", "create", "clusterrole", &name, "--verb=list,watch", &format!("--resource={types}")];
    let subject = format!("--serviceaccount={}:{}", account.namespace, account.name);
    let binding = ["kubectl", "create", "clusterrolebinding", &name, &format!("--clusterrole={name}"), &subject];
    format!("{} && {}", command_line(role), command_line(binding))
}
