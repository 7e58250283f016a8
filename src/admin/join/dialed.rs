//! Joins a member that the hub dials, with a token of an account on it.

use anyhow::Context;
use k8s_openapi::api::core::v1::Secret;

use super::plan::{MemberAccess, Plan};
use crate::admin::client::Changes;
use crate::admin::client::rights::right;
use crate::admin::membership::rbac::Access;
use crate::admin::membership::token::Token;
use crate::terminal::warn;

struct Provisioned {
    token: Token,
    /// The token Secrets that existed before.
    earlier_secrets: Vec<Secret>,
}

pub async fn join(plan: &Plan<'_>, member: &MemberAccess) -> anyhow::Result<()> {
    let name = &plan.options.name;
    let cannot_join = || format!("cannot join {name}");

    let mut changes = Changes::default();
    let Provisioned { token, earlier_secrets } = match provision(plan, member, &mut changes).await {
        Ok(provisioned) => provisioned,
        Err(error) => return Err(changes.roll_back(error).await.context(cannot_join())),
    };
    let record = plan.commit(&member.endpoint, &token, None, changes).await.with_context(cannot_join)?;

    let unbound = plan.unbind_from_view().await;
    plan.print_summary(&record).await;
    if member.endpoint.insecure {
        warn(format!("the kubeconfig skips TLS verification, so kubefan will not verify {name} either"));
    }
    unbound?;
    let revoked = plan.revoke_tokens(&member.api, &earlier_secrets, &token).await;
    revoked.context("an old token may still be valid, so run join again")
}

async fn provision(plan: &Plan<'_>, member: &MemberAccess, changes: &mut Changes) -> anyhow::Result<Provisioned> {
    let MemberAccess { api, endpoint } = member;
    let account = &plan.account;
    let uid = account.apply(api, changes, &plan.rules(api).await?).await?;
    if plan.spec.access == Access::Viewer {
        changes.apply(api, &account.view_binding()).await?;
    }
    for object in account.self_revocation() {
        account.apply_one(api, changes, &object).await?;
    }

    let secrets = account.token_secrets(api).await?;
    let token = match plan.stored_token() {
        Some(token) if token.is_reusable(endpoint, &secrets, &uid).await? => token,
        _ => Token::issue(api, changes, account, &uid).await?,
    };
    let right = match plan.spec.access {
        Access::Viewer => right("list", "", "namespaces", ""),
        Access::Impersonate => right("impersonate", "", "users", ""),
    };
    token.verify(api.name(), endpoint, right).await.context("its account does not work")?;
    Ok(Provisioned { token, earlier_secrets: secrets })
}
