//! Ends a membership with access to the hub alone: revokes the record's token, and says what is left on the member.

use anyhow::Context;
use futures::{StreamExt, stream};
use http::StatusCode;

use super::account::{Account, DEFAULT_NAMESPACE};
use super::hub_account::account_names;
use super::rbac::Access;
use super::record::Record;
use crate::admin::client::{ApiClient, ApiError};
use crate::api::names::is_dns_label;
use crate::client::{Credential, Endpoint, Impersonation, TokenClaims};
use crate::terminal::{error_chain, info, warn};

const MAX_MEMBERS_AT_ONCE: usize = 32;

/// What became of the token with which the hub dialed a member.
pub enum Revocation {
    Revoked,
    AlreadyRejected,
    /// With the cause.
    Failed(String),
}

/// Revokes the tokens of all these records, and of their agents. `namespace` is kubefan's.
pub async fn revoke_all(hub: &ApiClient, namespace: &str, records: &[Record]) -> anyhow::Result<()> {
    revoke_agent_tokens(hub, namespace, records).await?;
    stream::iter(records).for_each_concurrent(MAX_MEMBERS_AT_ONCE, leave_member).await;
    Ok(())
}

/// Removes every account with which the agents of these records may dial the hub.
pub async fn revoke_agent_tokens(hub: &ApiClient, namespace: &str, records: &[Record]) -> anyhow::Result<()> {
    let members: Vec<_> = records.iter().filter_map(|record| record.hub_accounts(namespace)).collect();
    if members.is_empty() {
        return Ok(());
    }

    let names = account_names(hub).await.context("cannot find the agents' accounts on the hub")?;
    let mut accounts: Vec<_> = members.iter().flat_map(|member| member.among(&names)).collect();
    for recorded in records.iter().filter_map(|record| record.account_on_hub(namespace)) {
        if !accounts.contains(&recorded) {
            accounts.push(recorded);
        }
    }

    for account in accounts {
        let title = format!("the agent's account on the hub, {namespace}/{}", account.name);
        if account.remove(hub).await.with_context(|| format!("cannot remove {title}"))? {
            info(format!("Removed {title}"));
        }
    }
    Ok(())
}

/// Revokes the hub's token for the member if there is one, and prints what is left with the command that removes it.
pub async fn leave_member(record: &Record) {
    let name = record.member();
    let Some(account) = account_on_member(record) else {
        return warn(match record.has_agent() {
            true => format!(
                "the credential of {name}'s agent stays valid, since join did not make it: revoke it on the hub"
            ),
            false => format!(
                "any credential in the record of {name} stays valid, since join did not make it: revoke it there"
            ),
        });
    };

    let left = if record.has_agent() {
        "the agent, which can no longer connect, its Secret, and its account with its role and bindings"
    } else if report(name, &revoke_with_itself(record).await) {
        "the roles, bindings and Secrets of its account"
    } else {
        "its account, with its token, roles and bindings"
    };
    warn(format!("left on {name}: {left}. If the cluster still exists, run there: {}", account.removal_command()));
}

/// Returns whether the token is known to be of no use.
fn report(name: &str, revocation: &Revocation) -> bool {
    match revocation {
        Revocation::Revoked => info(format!("Revoked the token of {name}")),
        Revocation::AlreadyRejected => info(format!("{name} no longer accepts its token")),
        Revocation::Failed(cause) => {
            warn(format!("cannot revoke the access to {name}, so its token stays valid: {cause}"))
        }
    }
    matches!(revocation, Revocation::Revoked)
}

/// Has a dialed member's token delete its own ServiceAccount, which revokes all the tokens of that account.
pub async fn revoke_with_itself(record: &Record) -> Revocation {
    let Some((account, endpoint)) = account_of_token(record).zip(record.endpoint()) else {
        return Revocation::Failed("the record does not hold a token of the account that join made".to_owned());
    };

    let mut outcome = delete(&account, &endpoint).await;
    let has_status = |outcome: &anyhow::Result<bool>, code| {
        outcome.as_ref().err().and_then(|error| error.downcast_ref::<ApiError>()).is_some_and(|error| error.is(code))
    };

    // An account that lacks the right may still act as somebody who has it.
    if has_status(&outcome, StatusCode::FORBIDDEN) && record.access() == Some(Access::Impersonate) {
        let administrator = Impersonation {
            user: "kubefan:unjoin".to_owned(),
            uid: None,
            groups: vec!["system:masters".to_owned()],
            extra: Default::default(),
        };
        outcome = delete(&account, &Endpoint { impersonation: Some(administrator), ..endpoint }).await;
    }

    match &outcome {
        Ok(true) => Revocation::Revoked,
        // A load balancer with no cluster behind it may answer so too.
        Ok(false) => Revocation::Failed("the member answered 404 Not Found".to_owned()),
        Err(_) if has_status(&outcome, StatusCode::UNAUTHORIZED) => Revocation::AlreadyRejected,
        Err(_) if has_status(&outcome, StatusCode::FORBIDDEN) => {
            Revocation::Failed("its account may not delete itself".to_owned())
        }
        Err(error) => Revocation::Failed(error_chain(error)),
    }
}

async fn delete(account: &Account, endpoint: &Endpoint) -> anyhow::Result<bool> {
    Ok(account.delete_service_account(&ApiClient::new("the member", endpoint)?).await?)
}

/// `None` if `join` did not write the record. Its namespace is a guess unless the record's token tells it.
fn account_on_member(record: &Record) -> Option<Account> {
    let id = record.account_id().filter(|_| is_dns_label(record.member()))?;
    Some(Account::new(record.member(), id.to_owned(), DEFAULT_NAMESPACE))
}

/// `None` unless the record's token is of the account that `join` made. Another may be in use elsewhere.
fn account_of_token(record: &Record) -> Option<Account> {
    let account = account_on_member(record)?;
    let Credential::Token(token) = record.endpoint()?.credential else { return None };
    let claims = TokenClaims::of(token.expose())?;
    let owner = claims.service_account().filter(|owner| owner.name == account.name && is_dns_label(owner.namespace))?;
    Some(Account { namespace: owner.namespace.to_owned(), ..account })
}
