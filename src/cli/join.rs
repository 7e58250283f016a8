//! `kubefan join`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::PossibleValue;
use http::Uri;

use super::flags::hub::{HubFlags, InstalledNamespaceFlag, dns_label};
use super::flags::values::image_reference;
use crate::admin::join::{self, JoinOptions};
use crate::admin::membership::label::LabelEdit;
use crate::admin::membership::rbac::Access;
use crate::client::split_url;

/// Make a cluster a member: create an account on it, and store that account on the hub
///
/// With --agent the member dials the hub instead, and the hub holds no credential for it. It is safe to repeat. A repeat
/// keeps the settings that you do not name, and grants a viewer the types that have appeared on the member since.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The member's name in the fleet
    #[arg(value_parser = dns_label)]
    name: String,

    /// A kubeconfig of the member's administrator; its credentials are not stored [default: the hub's kubeconfig]
    #[arg(long, value_name = "FILE")]
    member_kubeconfig: Option<PathBuf>,

    /// The member's context [default: the current one of --member-kubeconfig; else the one with its name or its server]
    #[arg(long, value_name = "NAME")]
    member_context: Option<String>,

    /// The member's namespace for the account, made if need be [default: kube-system; kubefan-agent with --agent]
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

    /// Let a viewer read every type, now and in future; its token can then read Secrets. =false takes that back
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    all_types: Option<bool>,

    /// Replace the token and revoke the old one
    #[arg(long)]
    rotate: bool,

    /// Install an agent on the member, which dials the hub; for a cluster that the hub cannot reach
    #[arg(long)]
    agent: bool,

    /// The image of kubefan that the agent runs
    #[arg(long, value_parser = image_reference)]
    image: Option<String>,

    /// The hub's API server, as the agent reaches it [default: the one in the hub's kubeconfig]
    #[arg(long, value_name = "URL", value_parser = https_url)]
    hub_server: Option<Uri>,

    /// Print the agent's manifests, which hold its token for the hub, instead of applying them to the member
    #[arg(long)]
    print: bool,

    #[command(flatten)]
    install_namespace: InstalledNamespaceFlag,

    #[command(flatten)]
    hub: HubFlags,
}

const EXAMPLES: &str = "\
Examples:
  kubefan join east --member-kubeconfig east.kubeconfig --label env=prod
  kubefan join west --member-context west-admin --access impersonate
  kubefan join east --member-kubeconfig east.kubeconfig --rotate
  kubefan join edge --agent --image registry.example/kubefan:0.1.0 --print > edge-agent.yaml";

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options = JoinOptions {
        name: args.name,
        member_kubeconfig: args.member_kubeconfig,
        member_context: args.member_context,
        member_namespace: args.member_namespace,
        labels: args.labels,
        access: args.access,
        with_secrets: args.with_secrets,
        all_types: args.all_types,
        rotate: args.rotate,
        agent: args.agent,
        image: args.image,
        hub_server: args.hub_server,
        print: args.print,
        install_namespace: args.install_namespace.namespace,
        hub: args.hub.to_context(),
    };
    join::join(&options).await?;
    Ok(ExitCode::SUCCESS)
}

impl clap::ValueEnum for Access {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let help = match self {
            Self::Viewer => "The account only reads; the hub's RBAC decides who sees what",
            Self::Impersonate => {
                "The account acts as each caller, so the member's RBAC decides; its token equals cluster-admin"
            }
        };
        Some(PossibleValue::new(self.name()).help(help))
    }
}

fn https_url(text: &str) -> anyhow::Result<Uri> {
    let url = split_url(text).filter(|(url, password)| url.scheme_str() == Some("https") && password.is_none());
    Ok(url.context("write a URL such as https://hub.example:6443")?.0)
}
