//! `kubefan kubeconfig`.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use anyhow::Context;
use http::StatusCode;

use super::flags::hub::HubFlags;
use crate::admin::client::rights::reachable;
use crate::admin::client::{ApiClient, elements};
use crate::admin::grants::own::OwnGrants;
use crate::api::names::{FLEET_OF_ALL, PROXY_PATH, is_dns_label};
use crate::api::shell::advice_on_grant;
use crate::client::kubeconfig::{HubEntries, View, merge_views};
use crate::inspect::Scope;
use crate::terminal::{error_chain, info, print_document, warn};
use crate::workloads::fields::Fields;

/// Print a kubeconfig with a context for each fleet and member that you may use, with your credentials for the hub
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
    let file = args.hub.kubeconfig.as_deref();
    let context = args.hub.context.as_deref();
    let (entries, endpoint) = HubEntries::load(file, context).context("cannot find the hub")?;
    let hub = ApiClient::new("the hub", &endpoint)?;
    let views = usable_views(&hub, entries.namespace()).await?;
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

    if let Some(first) = views.first() {
        let place = first.namespace().map_or("-A".to_owned(), |namespace| format!("-n {namespace}"));
        info(format!("Try: kubectl --context {} get pods {place}", first.context));
    }
    Ok(ExitCode::SUCCESS)
}

/// The fleets first, and `all` first of them. Where grants limit the user, a view begins in one of her namespaces: in
/// `preferred` if that is one.
async fn usable_views(hub: &ApiClient, preferred: Option<&str>) -> anyhow::Result<Vec<View>> {
    let (listed_fleets, listed_members) = tokio::try_join!(names(hub, "fleets"), names(hub, "clusters"))?;
    let known = listed_fleets.iter().flatten().cloned().chain([FLEET_OF_ALL.to_owned()]).collect();
    let mut fleets = reachable(hub, "fleets", known).await?;
    fleets.sort_by_key(|name| name != FLEET_OF_ALL);

    let grants = OwnGrants::read(hub).await?;
    let mut namespaces = BTreeMap::new();
    for fleet in &fleets {
        let own = grants.namespaces(hub, &Scope::Fleet(fleet.clone())).await;
        let chosen = own.iter().find(|it| Some(it.as_str()) == preferred).or(own.first());
        namespaces.extend(chosen.map(|namespace| (fleet.clone(), namespace.clone())));
    }
    let namespace_of = |fleet: &str| namespaces.get(fleet).map(String::as_str);

    let direct = reachable(hub, "clusters", listed_members.clone().unwrap_or_default()).await?;
    let mut members: BTreeMap<_, _> = direct.into_iter().map(|name| (name.clone(), View::member(&name))).collect();
    if listed_members.as_ref().is_none_or(|listed| listed.len() > members.len()) {
        for fleet in &fleets {
            match names(hub, &format!("fleets/{fleet}/proxy/members")).await {
                Ok(names) => names.into_iter().flatten().for_each(|name| {
                    let view = View::member_of_fleet(fleet, &name).in_namespace(namespace_of(fleet));
                    members.entry(name).or_insert(view);
                }),
                Err(error) => warn(format!("the members of {fleet} get no contexts: {}", error_chain(&error))),
            }
        }
    }

    if fleets.is_empty() && members.is_empty() {
        let advice = advice_on_grant(hub.user_name().await.as_deref(), None);
        warn(format!("you may use no fleet yet; {advice}"));
        fleets.push(FLEET_OF_ALL.to_owned());
    } else if members.is_empty() && listed_members.is_none() {
        warn("you may not list clusters, so they get no contexts");
    }

    Ok(fleets
        .iter()
        .map(|name| View::fleet(name).in_namespace(namespace_of(name)))
        .chain(members.into_values())
        .collect())
}

/// `None` if the caller may not list them.
async fn names(hub: &ApiClient, resource: &str) -> anyhow::Result<Option<BTreeSet<String>>> {
    match hub.get_path(&format!("{PROXY_PATH}/{resource}")).await {
        Ok(list) => {
            let names = elements(&list, "/items").iter().map(|item| item.text("/metadata/name"));
            Ok(Some(names.filter(|name| is_dns_label(name)).map(str::to_owned).collect()))
        }
        Err(error) if error.is(StatusCode::FORBIDDEN) => Ok(None),
        Err(error) if error.is(StatusCode::NOT_FOUND) && resource.contains('/') => Err(error.into()),
        Err(error) if error.is(StatusCode::NOT_FOUND) => {
            anyhow::bail!("kubefan is not installed on this cluster; run `kubefan install`, or try `kubefan local`")
        }
        Err(error) => Err(error).with_context(|| format!("cannot list {resource}; `kubefan doctor` can say why")),
    }
}
