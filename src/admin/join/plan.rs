//! What a join is to do, from its flags and the existing record, and the steps that both kinds of member share.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use http::StatusCode;
use k8s_openapi::api::core::v1::{Namespace, Secret};
use k8s_openapi::api::rbac::v1::ClusterRole;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::options::JoinOptions;
use crate::admin::client::{ApiClient, ApiError, Changes};
use crate::admin::hub::installed_namespace;
use crate::admin::membership::account::{self, AGENT_NAMESPACE, Account, DEFAULT_NAMESPACE};
use crate::admin::membership::advice::AccessAdvice;
use crate::admin::membership::kubeconfig::{find_member_endpoint, member_endpoint};
use crate::admin::membership::label::LabelEdit;
use crate::admin::membership::rbac::{self, Access, ViewerRules};
use crate::admin::membership::record::{AgentSpec, Record, RecordSpec};
use crate::admin::membership::token::Token;
use crate::client::Endpoint;
use crate::terminal::{info, note, warn};

/// Time for every replica to see the new record, and to finish the requests that it began with the old token.
const REVOCATION_DELAY: Duration = Duration::from_secs(5);

pub struct Plan<'a> {
    pub options: &'a JoinOptions,
    pub hub: ApiClient,
    /// kubefan's own, on the hub.
    pub namespace: String,
    /// `None` only with `--print`.
    pub member: Option<MemberAccess>,
    pub existing: Option<Record>,
    pub spec: RecordSpec,
    /// On the member.
    pub account: Account,
}

/// The administrator's.
pub struct MemberAccess {
    pub api: ApiClient,
    pub endpoint: Endpoint,
}

impl<'a> Plan<'a> {
    /// Reads and checks; changes nothing.
    pub async fn prepare(options: &'a JoinOptions) -> anyhow::Result<Self> {
        let name = &options.name;
        let own_kubeconfig = options.hub.kubeconfig.as_deref();
        let named = match (options.member_kubeconfig.as_deref(), options.member_context.as_deref()) {
            (None, None) => None,
            (file, context) => Some(member_endpoint(file.or(own_kubeconfig), context)?),
        };

        let hub = options.hub.api()?;
        let namespace = installed_namespace(&hub, options.install_namespace.as_deref()).await;
        ensure!(
            hub.find::<Namespace>(&namespace).await?.is_some(),
            "the hub has no namespace {namespace}: run `kubefan install` first, or pass the --namespace that it was given"
        );

        let records = Record::list(&hub, &namespace).await?;
        let stored = records.iter().find(|record| record.member() == name);
        let agent = agent_spec(options, stored)?;
        let endpoint = match named {
            None if options.print => None,
            None => Some(find_member_endpoint(own_kubeconfig, name, stored.and_then(Record::endpoint)).map_err(
                |error| match agent {
                    Some(_) => anyhow!("{error:#}, or --print"),
                    None => error,
                },
            )?),
            named => named,
        };

        let access_to = |endpoint| anyhow::Ok(MemberAccess { api: ApiClient::new("the member", &endpoint)?, endpoint });
        let member = endpoint.map(access_to).transpose()?;
        let cluster_uid = match &member {
            Some(member) => Some(member.api.cluster_uid().await?),
            None => stored.and_then(Record::cluster_uid).map(str::to_owned),
        };

        let existing = existing_record(records, name, cluster_uid.as_deref())?;
        let account_id = match existing.as_ref().and_then(Record::account_id) {
            Some(id) => id.to_owned(),
            None => account::derive_id(&hub.cluster_uid().await?, &namespace, name),
        };

        let default_namespace = agent.as_ref().map_or(DEFAULT_NAMESPACE, |agent| &agent.namespace);
        let mut account =
            Account::new(name, account_id.clone(), options.member_namespace.as_deref().unwrap_or(default_namespace));
        if let Some(member) = &member {
            account.locate(&member.api).await?;
            let namespace = &account.namespace;
            ensure!(
                options.member_namespace.as_ref().is_none_or(|requested| requested == namespace),
                "the account of {name} is in the namespace {namespace}: unjoin it to move it"
            );
        }
        let agent = agent.map(|agent| AgentSpec { namespace: account.namespace.clone(), ..agent });

        let Rights { access, with_secrets, all_types } = Rights::choose(options, existing.as_ref())?;
        let labels = edited_labels(options, existing.as_ref());
        let spec = RecordSpec {
            member: name.clone(),
            labels,
            access,
            with_secrets,
            all_types,
            cluster_uid,
            account_id,
            agent,
        };
        Ok(Self { options, hub, namespace, member, existing, spec, account })
    }

    /// The account's rules. A viewer gets the types that `discovery` lists.
    pub async fn rules(&self, discovery: &ApiClient) -> anyhow::Result<Vec<Value>> {
        if self.spec.access == Access::Impersonate {
            return Ok(rbac::impersonator_rules());
        }
        if self.spec.all_types {
            return Ok(rbac::all_types_rules());
        }

        let discovered = ViewerRules::discover(discovery, self.spec.with_secrets).await;
        let mut viewer = discovered.context("cannot learn its types")?;
        let failed_groups = std::mem::take(&mut viewer.failed_groups);
        if !failed_groups.is_empty()
            && let Some(role) = discovery.find::<ClusterRole>(&self.account.name).await?
        {
            viewer.keep(&json!(role), &failed_groups);
        }

        for group in failed_groups {
            warn(format!(
                "{} lists the API group {group}, which does not answer: repeat join once it does",
                discovery.name()
            ));
        }
        Ok(viewer.rules())
    }

    /// The record's token, unless it is to be replaced.
    pub fn stored_token(&self) -> Option<Token> {
        self.existing.as_ref().and_then(Record::token).filter(|_| !self.options.rotate)
    }

    /// Stores the record, in which `token` is for `endpoint`. If that fails, undoes `changes` where that is safe.
    pub async fn commit(
        &self,
        endpoint: &Endpoint,
        token: &Token,
        agent_account: Option<&str>,
        changes: Changes,
    ) -> anyhow::Result<Record> {
        match self.spec.store(&self.hub, &self.namespace, self.existing.as_ref(), endpoint, token, agent_account).await
        {
            Ok(record) => Ok(record),
            Err(error) if self.record_may_rely_on_changes(&error).await => {
                bail!("cannot store its record ({error}); run the command again to finish")
            }
            Err(error) => Err(changes.roll_back(anyhow!(error).context("cannot store its record")).await),
        }
    }

    /// A rollback would break a working member if the write succeeded despite the error, or if a concurrent join stored
    /// a record for the same account.
    async fn record_may_rely_on_changes(&self, error: &ApiError) -> bool {
        if error.is(StatusCode::CONFLICT) {
            let records = Record::list(&self.hub, &self.namespace).await;
            return records.map_or(true, |records| records.iter().any(|record| self.is_described_by(record)));
        }
        self.existing.is_some() && !error.is_refusal()
    }

    fn is_described_by(&self, record: &Record) -> bool {
        record.account_id() == Some(&self.account.id) && record.cluster_uid() == self.spec.cluster_uid.as_deref()
    }

    /// It comes before the summary, which asks the member what the account may still read.
    pub async fn unbind_from_view(&self) -> anyhow::Result<()> {
        if let Some(member) = self.member_to_change().filter(|_| self.spec.access == Access::Impersonate) {
            self.account
                .unbind_from_view(&member.api)
                .await
                .context("a viewer's binding remains, so run join again")?;
        }
        Ok(())
    }

    pub fn member_to_change(&self) -> Option<&MemberAccess> {
        self.member.as_ref().filter(|_| !self.options.print)
    }

    /// With `--print`, standard output holds only the manifests.
    pub fn report(&self, line: String) {
        if self.options.print { note(line) } else { info(line) }
    }

    /// `record` is the one that was stored.
    pub async fn print_summary(&self, record: &Record) {
        let RecordSpec { member, access, with_secrets, labels, agent, .. } = &self.spec;
        let secrets = if *with_secrets { " with Secrets" } else { "" };
        let labels: String = labels.iter().map(|(key, value)| format!(", {key}={value}")).collect();
        let (role, holder) = match agent {
            Some(_) => ("through the agent", "controls the hub".to_owned()),
            None => ("as", format!("reads Secrets in {} on the hub", self.namespace)),
        };

        let Account { namespace, name, .. } = &self.account;
        self.report(format!("Joined {member} ({access}{secrets}{labels}) {role} {namespace}/{name}"));
        if *access == Access::Impersonate {
            warn(format!("this account may act as anyone, so whoever {holder} is cluster-admin on {member}"));
        }
        if self.spec.all_types {
            warn(format!(
                "this account may read every type, so whoever {holder} can read the Secrets of {member}, and run commands \
                 through its kubelets"
            ));
        }

        let member = self.member_to_change().map(|member| &member.api);
        let advice = AccessAdvice { hub: &self.hub, namespace: &self.namespace, member, record };
        let earlier = self.existing.as_ref().and_then(Record::access);
        advice.warn_of_change(earlier);
        if self.options.print && earlier.is_some_and(|earlier| earlier != *access) {
            warn(format!("{} cannot be read until its agent has the rights in the new manifests", record.member()));
        }
        advice.warn_of_grants().await;
        advice.warn_of_cache(&self.account).await;
    }

    /// Revokes those of the token `secrets` on the member that no record uses.
    pub async fn revoke_tokens(&self, api: &ApiClient, secrets: &[Secret], kept: &Token) -> anyhow::Result<()> {
        let account = &self.account;
        let names = secrets.iter().map(ResourceExt::name_any);
        let mut old: Vec<String> = names.filter(|name| *name != kept.secret).collect();
        if old.is_empty() {
            return Ok(());
        }

        if self.existing.is_some() {
            tokio::time::sleep(REVOCATION_DELAY).await;
        }
        // A concurrent join may have stored one of these tokens in the meantime.
        let records = Record::list(&self.hub, &self.namespace).await?;
        old.retain(|name| !records.iter().any(|record| record.token_secret() == Some(name)));
        for name in old {
            account.delete_secret(api, &name).await?;
            self.report(format!("Revoked the token of Secret {}/{name} on {}", account.namespace, api.name()));
        }
        Ok(())
    }
}

/// What the account may do. A setting that the flags do not name stays as it is in the record.
struct Rights {
    access: Access,
    with_secrets: bool,
    all_types: bool,
}

impl Rights {
    fn choose(options: &JoinOptions, existing: Option<&Record>) -> anyhow::Result<Self> {
        let access = options.access.or(existing.and_then(Record::access)).unwrap_or(Access::Viewer);
        let is_viewer = access == Access::Viewer;
        ensure!(
            is_viewer || options.with_secrets != Some(true),
            "--with-secrets is for viewers: on an impersonate member, the member's RBAC decides who reads Secrets"
        );
        ensure!(
            is_viewer || options.all_types != Some(true),
            "--all-types is for viewers: on an impersonate member, the member's RBAC decides who reads what"
        );

        Ok(Self {
            access,
            with_secrets: is_viewer && options.with_secrets.unwrap_or(existing.is_some_and(Record::with_secrets)),
            all_types: is_viewer && options.all_types.unwrap_or(existing.is_some_and(Record::all_types)),
        })
    }
}

fn edited_labels(options: &JoinOptions, existing: Option<&Record>) -> BTreeMap<String, String> {
    let mut labels = existing.map(Record::labels).unwrap_or_default();
    for LabelEdit { key, value } in options.labels.iter().cloned() {
        match value {
            Some(value) => labels.insert(key, value),
            None => labels.remove(&key),
        };
    }
    labels
}

/// `None` for a member that the hub dials.
fn agent_spec(options: &JoinOptions, stored: Option<&Record>) -> anyhow::Result<Option<AgentSpec>> {
    if !options.agent && !stored.is_some_and(Record::has_agent) {
        ensure!(
            options.image.is_none() && options.hub_server.is_none() && !options.print,
            "--image, --hub-server and --print need --agent"
        );
        return Ok(None);
    }

    let image = options.image.as_deref().or(stored.and_then(Record::agent_image));
    Ok(Some(AgentSpec {
        image: image.context("the agent needs an image of kubefan: pass --image IMAGE")?.to_owned(),
        namespace: stored.and_then(Record::agent_namespace).unwrap_or(AGENT_NAMESPACE).to_owned(),
    }))
}

/// The existing record of this name, if any. Fails if this run may not update it.
fn existing_record(records: Vec<Record>, name: &str, cluster_uid: Option<&str>) -> anyhow::Result<Option<Record>> {
    let (mut named, others): (Vec<_>, Vec<_>) = records.into_iter().partition(|record| record.member() == name);
    for record in &named {
        let secret = record.secret_name();
        ensure!(
            record.has_known_format(),
            "its record, the Secret {secret}, has a format that this kubefan does not know"
        );

        match record.cluster_uid() {
            Some(uid) => ensure!(
                Some(uid) == cluster_uid,
                "that name is joined to a different cluster: choose another, or run `kubefan unjoin {name}` first"
            ),
            // A join with --print cannot read it.
            None if record.has_agent() && record.account_id().is_some() => {}
            None => bail!(
                "that name belongs to the Secret {secret}, which join did not write: choose another, or run `kubefan \
                 unjoin {name}` first"
            ),
        }
    }

    ensure!(named.len() <= 1, "several Secrets claim that name: run `kubefan unjoin {name}` first");
    for duplicate in others.iter().filter(|record| cluster_uid.is_some() && record.cluster_uid() == cluster_uid) {
        warn(format!("this cluster is also joined as {}, so the fleet shows its objects twice", duplicate.member()));
    }
    Ok(named.pop())
}
