//! Joins a member through an agent: an account on the hub that may open its tunnel, and the agent's objects on the member.

use std::net::IpAddr;

use anyhow::{Context, ensure};
use k8s_openapi::api::core::v1::ServiceAccount;
use serde_json::Value;

use super::plan::Plan;
use crate::admin::client::rights::right;
use crate::admin::client::{ApiClient, Changes};
use crate::admin::membership::account::Account;
use crate::admin::membership::agent::manifests;
use crate::admin::membership::hub_account::{HubAccounts, account_names};
use crate::admin::membership::kubeconfig::token_kubeconfig;
use crate::admin::membership::rbac::{self, Access};
use crate::admin::membership::record::{AgentSpec, Record};
use crate::admin::membership::removal::{Revocation, revoke_with_itself};
use crate::admin::membership::token::Token;
use crate::api::names::{PROXY_GROUP, PROXY_PATH};
use crate::client::Endpoint;
use crate::terminal::{print_document, warn};

struct Provisioned {
    login: HubLogin,
    /// The member's accounts on the hub that existed before.
    earlier_accounts: Vec<Account>,
    manifests: Vec<Value>,
}

struct HubLogin {
    account: Account,
    token: Token,
}

pub async fn join(plan: &Plan<'_>, spec: &AgentSpec) -> anyhow::Result<()> {
    let name = &plan.options.name;
    let cannot_join = || format!("cannot join {name}");
    let hub = hub_for_agent(plan).with_context(cannot_join)?;
    let accounts = HubAccounts::new(name, &plan.account.id, &plan.namespace);

    let mut changes = Changes::default();
    let provisioned = match provision(plan, spec, &accounts, &hub, &mut changes).await {
        Ok(provisioned) => provisioned,
        Err(error) => return Err(changes.roll_back(error).await.context(cannot_join())),
    };
    let Provisioned { login, earlier_accounts, manifests } = provisioned;
    let own_account = (login.account != accounts.shared()).then_some(login.account.name.as_str());
    let record = plan.commit(&hub, &login.token, own_account, changes).await.with_context(cannot_join)?;

    if plan.options.print {
        // This comes first, since the manifests may make anew the ServiceAccount that it deletes.
        revoke_token_of_dialed_member(plan).await;
        print_document(serde_saphyr::to_string_multiple(&manifests)?.as_bytes())?;
    }

    let unbound = plan.unbind_from_view().await;
    plan.print_summary(&record).await;
    warn_of_hub_address(&hub);
    plan.report(match plan.options.print {
        true => {
            format!("Apply these manifests on {name}. They hold its agent's token for the hub, so keep them private.")
        }
        false => format!("{name} is ready once its agent has dialed the hub; `kubefan doctor` says whether it has."),
    });

    let removed = remove_unused_accounts(plan, earlier_accounts, &login.account).await;
    removed.context("an old token may still be valid, so run join again")?;
    let Some(member) = plan.member_to_change() else { return Ok(()) };
    unbound?;

    // These are left if the hub used to dial this member.
    let secrets = plan.account.token_secrets(&member.api).await?;
    let revoked = plan.revoke_tokens(&member.api, &secrets, &login.token).await;
    revoked.context("an old token may still be valid, so run join again")?;
    plan.account.remove_self_revocation(&member.api).await.context("an old Role remains, so run join again")
}

/// For a member that the hub used to dial, and whose administrator's credential is not at hand.
async fn revoke_token_of_dialed_member(plan: &Plan<'_>) {
    let Some(dialed) = plan.existing.as_ref().filter(|record| !record.has_agent()) else { return };
    let name = &plan.options.name;
    match revoke_with_itself(dialed).await {
        Revocation::Revoked => plan.report(format!("Revoked the hub's old token for {name}")),
        Revocation::AlreadyRejected => {}
        Revocation::Failed(cause) => warn(format!(
            "the hub's old token for {name} stays valid ({cause}). To revoke it, run there before you apply the \
             manifests: {}",
            plan.account.removal_command()
        )),
    }
}

async fn remove_unused_accounts(plan: &Plan<'_>, mut accounts: Vec<Account>, kept: &Account) -> anyhow::Result<()> {
    accounts.retain(|account| account != kept);
    if accounts.is_empty() {
        return Ok(());
    }

    // A concurrent join may have stored the token of one of these in the meantime.
    let records = Record::list(&plan.hub, &plan.namespace).await?;
    let used: Vec<_> = records.iter().filter_map(|record| record.account_on_hub(&plan.namespace)).collect();
    for account in accounts.iter().filter(|account| !used.contains(account)) {
        account.remove(&plan.hub).await?;
        plan.report(format!("Revoked the token of the account {}/{} on the hub", account.namespace, account.name));
    }
    Ok(())
}

/// Keeps the record's token and its account, or makes both anew.
async fn keep_or_issue(
    plan: &Plan<'_>,
    accounts: &HubAccounts,
    endpoint: &Endpoint,
    changes: &mut Changes,
) -> anyhow::Result<HubLogin> {
    let rules = [rbac::tunnel_rule(&plan.options.name)];
    let recorded = plan.existing.as_ref().and_then(|record| record.account_on_hub(&plan.namespace));
    if let Some((account, token)) = recorded.zip(plan.stored_token())
        && let Some(stored) = plan.hub.find_in::<ServiceAccount>(&account.namespace, &account.name).await?
        && let Some(uid) = stored.metadata.uid
        && token.is_reusable(endpoint, &account.token_secrets(&plan.hub).await?, &uid).await?
    {
        account.apply(&plan.hub, changes, &rules).await?;
        return Ok(HubLogin { account, token });
    }

    let account = accounts.for_new_token()?;
    let uid = account.apply(&plan.hub, changes, &rules).await?;
    let token = Token::issue(&plan.hub, changes, &account, &uid).await?;
    Ok(HubLogin { account, token })
}

async fn provision(
    plan: &Plan<'_>,
    spec: &AgentSpec,
    accounts: &HubAccounts,
    hub: &Endpoint,
    changes: &mut Changes,
) -> anyhow::Result<Provisioned> {
    let name = &plan.options.name;
    let own_endpoint = plan.options.hub.endpoint()?;
    let mut rules = plan.rules(&discovery(plan).await).await?;
    rules.push(rbac::cluster_uid_rule());

    let earlier_accounts = accounts.among(&account_names(&plan.hub).await?);
    let login = keep_or_issue(plan, accounts, &own_endpoint, changes).await?;
    let token = &login.token;
    let right = right("watch", PROXY_GROUP, "clusters/tunnel", name);
    token
        .verify(plan.hub.name(), &own_endpoint, right)
        .await
        .context("the agent's account on the hub does not work")?;

    let mut objects = plan.account.objects(&rules);
    objects.extend((plan.spec.access == Access::Viewer).then(|| plan.account.view_binding()));
    objects.extend(manifests(&plan.account, name, &spec.image, &token_kubeconfig(hub, &token.value))?);
    match plan.member_to_change() {
        Some(member) => drop(plan.account.apply_all(&member.api, changes, &objects).await?),
        None => objects.splice(..0, plan.account.namespace_object()).for_each(drop),
    }
    Ok(Provisioned { login, earlier_accounts, manifests: objects })
}

/// Where a viewer's types are learnt: on the member, or through its running agent. Failing both, the hub's own types are
/// the best guess, and `doctor` names those that are missing.
async fn discovery(plan: &Plan<'_>) -> ApiClient {
    let name = &plan.options.name;
    let proxied = plan.hub.proxied(format!("{PROXY_PATH}/clusters/{name}/proxy"), "the member".to_owned());
    match &plan.member {
        Some(member) => member.api.clone(),
        None if plan.existing.is_some() && proxied.get_path("/api/v1").await.is_ok() => proxied,
        None => plan.hub.clone(),
    }
}

/// The hub, without the administrator's own proxy.
fn hub_for_agent(plan: &Plan<'_>) -> anyhow::Result<Endpoint> {
    let own = plan.options.hub.endpoint()?;
    let stored = plan.existing.as_ref().and_then(Record::agent_hub).map(|stored| stored.server);
    let server = plan.options.hub_server.clone().or(stored).unwrap_or_else(|| own.server.clone());
    ensure!(server.scheme_str() == Some("https"), "the agent needs the hub's https address: pass --hub-server URL");
    Ok(Endpoint { server, proxy_url: None, ..own })
}

fn warn_of_hub_address(hub: &Endpoint) {
    let host = hub.server.host().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()) {
        warn(format!("the agent will dial the hub at {host}, which in a pod is the pod itself: see --hub-server"));
    }
    if hub.insecure {
        warn("the hub's kubeconfig skips TLS verification, so the agent will not verify the hub either");
    }
}
