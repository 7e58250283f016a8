//! `kubefan label`.

use std::process::ExitCode;

use anyhow::{Context, bail};

use super::flags::hub::{HubFlags, InstalledNamespaceFlag, dns_label};
use crate::admin::client::ApiClient;
use crate::admin::membership::advice::AccessAdvice;
use crate::admin::membership::label::LabelEdit;
use crate::admin::membership::record::Record;
use crate::api::names::PROXY_PATH;
use crate::members::JOINED_SOURCE;
use crate::terminal::info;
use crate::workloads::fields::Fields;

/// Set or remove labels of a member, which decide the named fleets that it is in
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The member's name in the fleet
    #[arg(value_parser = dns_label)]
    name: String,

    /// A label to set, or KEY- to remove one
    #[arg(value_name = "KEY=VALUE", required = true)]
    labels: Vec<LabelEdit>,

    /// kubectl needs it to change a value, so people type it.
    #[arg(long, hide = true)]
    overwrite: bool,

    #[command(flatten)]
    install_namespace: InstalledNamespaceFlag,

    #[command(flatten)]
    hub: HubFlags,
}

const EXAMPLES: &str = "\
Examples:
  kubefan label east env=prod region=eu
  kubefan label east canary-";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let name = &args.name;
    let hub = args.hub.api()?;
    let namespace = args.install_namespace.resolve(&hub).await;
    let mut records = Record::list(&hub, &namespace).await?;
    records.retain(|record| record.member() == name);
    let record = match records.as_slice() {
        [record] if record.has_known_format() => record,
        [_] => bail!("the record of {name} has a format that this kubefan does not know"),
        [] => bail!("{}", why_no_record(&hub, name, &namespace).await),
        _ => bail!("several Secrets in {namespace} claim the name {name}"),
    };

    let record = record.relabel(&hub, args.labels).await.with_context(|| format!("cannot label {name}"))?;
    let labels: Vec<_> = record.labels().iter().map(|(key, value)| format!("{key}={value}")).collect();
    info(format!("{name} has {}", if labels.is_empty() { "no labels".to_owned() } else { labels.join(", ") }));
    AccessAdvice { hub: &hub, namespace: &namespace, member: None, record: &record }.warn_of_grants().await;
    Ok(ExitCode::SUCCESS)
}

async fn why_no_record(hub: &ApiClient, name: &str, namespace: &str) -> String {
    let cluster = hub.get_path(&format!("{PROXY_PATH}/clusters/{name}")).await.unwrap_or_default();
    match cluster.text("/spec/source") {
        "" | JOINED_SOURCE => format!("the namespace {namespace} has no record of {name}"),
        source => format!("{name} is imported from {source}, and has the labels of its record there"),
    }
}
