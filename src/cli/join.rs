//! `kubefan join`.
//!
//! The record on the hub is the point of commitment. Before it is stored, a failure undoes the member's changes; after
//! it, old tokens are revoked. Every step finds what an earlier run left, so a killed run is mended by the next.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use http::StatusCode;
use serde_json::Value;

use super::api::{Api, ApiError, text};
use super::changes::Changes;
use super::hub::{HubFlags, NamespaceFlag, dns_label};
use super::install::Registration;
use super::membership::account::{self, Account};
use super::membership::label_flag::LabelEdit;
use super::membership::member_endpoint;
use super::membership::record::{Record, Terms};
use super::membership::rights::{self, Access, ViewerRights};
use super::membership::token::Token;
use super::terminal::{say, warn};
use crate::client::Endpoint;

/// Time for every replica to see the new record, and to finish the requests that it began with the old token.
const HANDOVER: Duration = Duration::from_secs(5);

/// Make a cluster a member: create an account on it, and store that account on the hub
///
/// It is safe to repeat. A repeat keeps the settings that you do not name, and grants a viewer the types that have
/// appeared on the member since.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The member's name in the fleet
    #[arg(value_parser = dns_label)]
    name: String,

    /// A kubeconfig of the member's administrator; its credentials are not stored
    #[arg(long, value_name = "FILE")]
    member_kubeconfig: PathBuf,

    /// The member's context in that kubeconfig [default: the current one]
    #[arg(long, value_name = "NAME")]
    member_context: Option<String>,

    /// An existing namespace of the member, to hold the account [default: kube-system]
    #[arg(long, value_name = "NAME", value_parser = dns_label)]
    member_namespace: Option<String>,

    /// Set a label on the member, or remove one with KEY-; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE")]
    labels: Vec<LabelEdit>,

    /// Who decides what a caller may see on the member [default: viewer]
    #[arg(long, value_name = "MODE")]
    access: Option<Access>,

    /// Let a viewer read Secrets, as Helm needs; =false takes that back
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    with_secrets: Option<bool>,

    /// Replace the token and revoke the old one
    #[arg(long)]
    rotate: bool,

    #[command(flatten)]
    own: NamespaceFlag,

    #[command(flatten)]
    hub: HubFlags,
}

const EXAMPLES: &str = "\
Examples:
  kubefan join east --member-kubeconfig east.kubeconfig --label env=prod
  kubefan join west --member-kubeconfig ~/.kube/config --member-context west --access impersonate
  kubefan join east --member-kubeconfig east.kubeconfig --rotate";

struct Join<'a> {
    args: &'a Args,
    hub: Api,
    member: Api,
    endpoint: Endpoint,
    earlier: Option<Record>,
    terms: Terms,
    account: Account,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let name = &args.name;
    let join = Join::prepare(&args).await.with_context(|| format!("cannot join {name}"))?;
    let token = join.commit().await.with_context(|| format!("cannot join {name}"))?;
    join.announce();
    join.revoke_others(&token).await.context("an old token may still be valid, so run join again")?;
    Ok(ExitCode::SUCCESS)
}

/// The token that the record now holds, and the token Secrets that were there before it.
struct Committed {
    token: Token,
    earlier_secrets: Vec<Value>,
}

impl<'a> Join<'a> {
    /// Reads and checks; changes nothing.
    async fn prepare(args: &'a Args) -> anyhow::Result<Self> {
        let (name, namespace) = (&args.name, &args.own.namespace);
        let endpoint = member_endpoint(&args.member_kubeconfig, args.member_context.as_deref())?;
        let member = Api::new("the member", &endpoint)?;
        let hub = args.hub.api()?;
        ensure!(
            hub.find(&format!("/api/v1/namespaces/{namespace}")).await?.is_some(),
            "the hub has no namespace {namespace}: run `kubefan install` first, or pass the --namespace that it was given"
        );
        let cluster_uid = member.cluster_uid().await?;
        let earlier = earlier_record(Record::list(&hub, namespace).await?, name, &cluster_uid)?;
        let account_id = match earlier.as_ref().and_then(Record::account_id) {
            Some(id) => id.to_owned(),
            None => account::derive_id(&hub.cluster_uid().await?, namespace, name),
        };
        let account = Account::locate(&member, name, account_id.clone(), args.member_namespace.as_deref()).await?;

        let access = args.access.or(earlier.as_ref().and_then(Record::access)).unwrap_or(Access::Viewer);
        ensure!(
            access == Access::Viewer || args.with_secrets != Some(true),
            "--with-secrets is for viewers: on an impersonate member, the member's RBAC decides who reads Secrets"
        );
        let had_secrets = earlier.as_ref().is_some_and(Record::with_secrets);
        let with_secrets = access == Access::Viewer && args.with_secrets.unwrap_or(had_secrets);
        let mut labels = earlier.as_ref().map(Record::labels).unwrap_or_default();
        for LabelEdit { key, value } in args.labels.iter().cloned() {
            match value {
                Some(value) => labels.insert(key, value),
                None => labels.remove(&key),
            };
        }
        // Not everyone who may join may read APIServices, and this is only advice.
        if let Ok(Some(found)) = Registration::find(&hub).await
            && found.namespace != *namespace
        {
            warn(format!("the kubefan that the hub uses reads the namespace {}, not {namespace}", found.namespace));
        }
        let terms = Terms { member: name.clone(), labels, access, with_secrets, cluster_uid, account_id };
        Ok(Self { args, hub, member, endpoint, earlier, terms, account })
    }

    async fn commit(&self) -> anyhow::Result<Committed> {
        let mut changes = Changes::new(&self.member);
        let committed = match self.provision(&mut changes).await {
            Ok(committed) => committed,
            Err(error) => return Err(changes.undo(error).await),
        };
        let namespace = &self.args.own.namespace;
        match self.terms.store(&self.hub, namespace, self.earlier.as_ref(), &self.endpoint, &committed.token).await {
            Ok(()) => Ok(committed),
            Err(error) if self.record_may_rely_on_changes(&error).await => {
                bail!("cannot store its record ({error}); run the command again to finish")
            }
            Err(error) => Err(changes.undo(anyhow!(error).context("cannot store its record")).await),
        }
    }

    async fn provision(&self, changes: &mut Changes<'_>) -> anyhow::Result<Committed> {
        let uid = self.account.establish(changes, &self.rules().await?).await?;
        let earlier_secrets = self.account.token_secrets(&self.member).await?;
        let token = match self.earlier.as_ref().and_then(Record::token) {
            Some(token) if !self.args.rotate && token.is_sound(&self.endpoint, &earlier_secrets, &uid).await? => token,
            _ => Token::issue(&self.member, changes, &self.account, &uid).await?,
        };
        token.prove(&self.endpoint, self.terms.access).await.context("its account does not work")?;
        Ok(Committed { token, earlier_secrets })
    }

    async fn rules(&self) -> anyhow::Result<Vec<Value>> {
        if self.terms.access == Access::Impersonate {
            return Ok(rights::impersonator_rules());
        }
        let discovered = ViewerRights::discover(&self.member, self.terms.with_secrets).await;
        let (mut rights, silent) = discovered.context("cannot learn its types")?;
        if let Some(role) = self.member.find(&account::role_path(&self.args.name, &self.account.id)).await? {
            rights.keep(&role, &silent);
        }
        for group in silent {
            warn(format!("the member lists the API group {group}, which does not answer: repeat join once it does"));
        }
        Ok(rights.rules())
    }

    /// Undoing would cut off a working member if our write landed unseen, or if a join beside this one won the race.
    async fn record_may_rely_on_changes(&self, error: &ApiError) -> bool {
        if error.is(StatusCode::CONFLICT) {
            let records = Record::list(&self.hub, &self.args.own.namespace).await;
            return records.map_or(true, |records| records.iter().any(|record| self.is_described_by(record)));
        }
        self.earlier.is_some() && !error.code.is_some_and(|code| code.is_client_error())
    }

    fn is_described_by(&self, record: &Record) -> bool {
        record.account_id() == Some(&self.account.id) && record.cluster_uid() == Some(&self.terms.cluster_uid)
    }

    fn announce(&self) {
        let Terms { member, access, with_secrets, labels, .. } = &self.terms;
        let secrets = if *with_secrets { " with Secrets" } else { "" };
        let labels: String = labels.iter().map(|(key, value)| format!(", {key}={value}")).collect();
        say(format!("Joined {member} ({access}{secrets}{labels}) as {}/{}", self.account.namespace, self.account.name));
        if *access == Access::Impersonate {
            warn(format!(
                "this account may act as anyone, so whoever reads Secrets in {} on the hub is cluster-admin on {member}",
                self.args.own.namespace
            ));
        }
        if self.endpoint.insecure {
            warn(format!("the kubeconfig skips TLS verification, so kubefan will not verify {member} either"));
        }
    }

    async fn revoke_others(&self, committed: &Committed) -> anyhow::Result<()> {
        let names = committed.earlier_secrets.iter().map(|secret| text(secret, "/metadata/name"));
        let mut old: Vec<&str> = names.filter(|name| *name != committed.token.secret).collect();
        if old.is_empty() {
            return Ok(());
        }
        if self.earlier.is_some() {
            tokio::time::sleep(HANDOVER).await;
        }
        // A join beside this one may have stored one of them since.
        let records = Record::list(&self.hub, &self.args.own.namespace).await?;
        old.retain(|name| !records.iter().any(|record| record.token_secret() == Some(name)));
        for name in old {
            self.member.delete(&self.account.secret_path(name)).await?;
            say(format!("Revoked the token of Secret {}/{name}", self.account.namespace));
        }
        Ok(())
    }
}

/// The record that this run may update.
fn earlier_record(records: Vec<Record>, name: &str, cluster_uid: &str) -> anyhow::Result<Option<Record>> {
    let (mut named, others): (Vec<_>, Vec<_>) = records.into_iter().partition(|record| record.member() == name);
    for record in &named {
        let secret = record.secret_name();
        ensure!(
            record.has_known_format(),
            "its record, the Secret {secret}, has a format that this kubefan does not know"
        );
        match record.cluster_uid() {
            Some(uid) => ensure!(
                uid == cluster_uid,
                "that name is joined to a different cluster: choose another, or run `kubefan unjoin {name}` first"
            ),
            None => bail!(
                "that name belongs to the Secret {secret}, which join did not write: choose another, or run `kubefan \
                 unjoin {name}` first"
            ),
        }
    }
    ensure!(named.len() <= 1, "several Secrets claim that name: run `kubefan unjoin {name}` first");
    for twin in others.iter().filter(|record| record.cluster_uid() == Some(cluster_uid)) {
        warn(format!("this cluster is also joined as {}, so the fleet shows its objects twice", twin.member()));
    }
    Ok(named.pop())
}
