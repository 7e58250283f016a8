//! `kubefan kubeconfig`.

use std::process::ExitCode;

use anyhow::Context;
use http::StatusCode;

use super::api::{ApiClient, elements, text};
use super::flags::hub::HubFlags;
use super::output::terminal::{info, print_document, warn};
use crate::api::names::{FLEET_OF_ALL, PROXY_PATH, is_dns_label};
use crate::client::kubeconfig::{HubEntries, View, merge_views};

/// Print a kubeconfig with a context for each fleet and member, using your credentials for the hub
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Add the contexts to your own kubeconfig instead, keeping a backup
    #[arg(long)]
    merge: bool,

    #[command(flatten)]
    hub: HubFlags,
}

const EXAMPLES: &str = "\
Examples:
  kubefan kubeconfig --merge
  kubectl --context fleet get pods -A        # every member
  kubectl --context fleet/prod get pods -A   # the named fleet prod
  helm --kube-context fleet@east list -A     # the member east
  (umask 077; kubefan kubeconfig > fleet.kubeconfig)";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (file, context) = (args.hub.kubeconfig.as_deref(), args.hub.context.as_deref());
    let (entries, endpoint) = HubEntries::load(file, context).context("cannot find the hub")?;
    let hub = ApiClient::new("the hub", &endpoint)?;
    let (fleets, members) = tokio::try_join!(names(&hub, "fleets"), names(&hub, "clusters"))?;
    let named = fleets.iter().filter(|name| *name != FLEET_OF_ALL).map(|name| View::fleet(name));
    let views: Vec<_> =
        [View::fleet(FLEET_OF_ALL)].into_iter().chain(named).chain(members.iter().map(|it| View::member(it))).collect();
    if !args.merge {
        print_document(entries.kubeconfig(&views)?.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let merged = merge_views(file, context, &views).context("cannot merge, so nothing was changed")?;
    let contexts = views.iter().map(|view| view.context.as_str()).collect::<Vec<_>>().join(", ");
    match merged.backup {
        Some(backup) => {
            info(format!("Wrote these contexts to {}: {contexts}", merged.file.display()));
            info(format!("The file as it was is in {}", backup.display()));
        }
        None => info(format!("{} has these contexts already: {contexts}", merged.file.display())),
    }
    info("Try: kubectl --context fleet get pods -A");
    Ok(ExitCode::SUCCESS)
}

async fn names(hub: &ApiClient, resource: &str) -> anyhow::Result<Vec<String>> {
    match hub.get(&format!("{PROXY_PATH}/{resource}")).await {
        Ok(list) => {
            let names = elements(&list, "/items").iter().map(|item| text(item, "/metadata/name"));
            Ok(names.filter(|name| is_dns_label(name)).map(str::to_owned).collect())
        }
        Err(error) if error.is(StatusCode::FORBIDDEN) => {
            warn(format!(
                "you may not list {resource}, so they get no contexts; ask for the ClusterRole kubefan-reader"
            ));
            Ok(Vec::new())
        }
        Err(error) if error.is(StatusCode::NOT_FOUND) => {
            anyhow::bail!("kubefan is not installed on this cluster; run `kubefan install`, or try `kubefan local`")
        }
        Err(error) => Err(error).with_context(|| format!("cannot list {resource}; `kubefan doctor` can say why")),
    }
}
