//! The flags of `kubefan install`.

use std::time::Duration;

use anyhow::Context;
use clap::builder::{NonEmptyStringValueParser, Resettable};

use crate::admin::install::manifests::ExternalServer;
use crate::cli::flags;
use crate::cli::flags::cache::CacheFlags;
use crate::cli::flags::hub::{HubFlags, dns_label};
use crate::cli::flags::import::ImportFlags;
use crate::cli::flags::values::image_reference;
use crate::sources::import::{Import, ImportSource};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// Install kubefan on the hub, or upgrade it
///
/// A repeat keeps every setting that you do not name, and what you changed on the objects by hand. It prints what it
/// changes. An upgrade whose pods do not serve in time is undone. With --cache, the pods' memory request and limit grow
/// to fit --cache-memory, which is 256Mi unless you give it.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_args(for_repeated_install))]
pub struct Args {
    /// Run this image on the hub; none is published, so build one with `cargo xtask image`
    #[arg(long, value_parser = image_reference)]
    pub image: Option<String>,

    /// Use a server that you run outside the hub, at an address that the hub's kube-apiserver can reach
    #[arg(long, value_name = "HOST:PORT", conflicts_with_all = FOR_PODS)]
    pub external: Option<ExternalServer>,

    /// The port that the pods listen on; a private GKE hub reaches 10250 with no firewall rule [default: 8443]
    #[arg(long, value_parser = unprivileged_port)]
    pub port: Option<u16>,

    /// Run the pods in their nodes' network, for a hub that cannot reach pods' addresses; =false takes that back
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub host_network: Option<bool>,

    #[command(flatten)]
    pub imports: ImportFlags,

    /// Stop importing from this source, and take back the rights for it; may be repeated
    #[arg(long, value_name = "SOURCE", value_delimiter = ',', value_parser = import_source)]
    pub remove_import: Vec<ImportSource>,

    #[command(flatten)]
    pub cache: CacheFlags,

    /// Keep the history in the PostgreSQL whose URL this Secret has under the key `uri` [default: on a volume claim]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), conflicts_with = "history_store")]
    pub history_secret: Option<String>,

    /// How many pods to run [default: 2, or 1 with a history on a volume claim]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub replicas: Option<u16>,

    /// Take a flag of `kubefan serve` from the pods, as in allow-writes or cache; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = flag_name)]
    pub remove_flag: Vec<String>,

    /// Print what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,

    /// How long to wait for the pods, and then for the API; 0s does not wait, and undoes nothing [default: 2m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,

    /// kubefan's own namespace on the hub [default: the one that it is installed in, else kubefan-system]
    #[arg(short, long, value_name = "NAME", value_parser = dns_label)]
    pub namespace: Option<String>,

    #[command(flatten)]
    pub hub: HubFlags,

    /// More flags for `kubefan serve` in the pods; each replaces the one of its name
    #[arg(last = true)]
    pub serve_flags: Vec<String>,
}

const FOR_PODS: [&str; 14] = [
    "image",
    "port",
    "host_network",
    "timeout",
    "cache",
    "cache_memory",
    "history",
    "history_store",
    "history_retention",
    "history_size",
    "history_secret",
    "replicas",
    "remove_flag",
    "serve_flags",
];

const EXAMPLES: &str = "\
Examples:
  kubefan install --image registry.example/kubefan:0.1.0
  kubefan install --image registry.example/kubefan:0.2.0 --dry-run
  kubefan install --import argocd -- --allow-writes
  kubefan install --cache pods,deployments.apps --cache-memory 1Gi
  kubefan install --history pods,events,deployments.apps --history-secret kubefan-db
  kubefan install --remove-import argocd --remove-flag allow-writes,cache
  kubefan install --external kubefan.example:8443";

impl Args {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    pub fn names_a_setting_of_pods(&self) -> bool {
        let of_network = self.port.is_some() || self.host_network.is_some();
        let of_cache = self.cache.has_types() || self.cache.cache_memory.is_some();
        let history = &self.cache.history;
        let of_store = history.history_store.is_some() || self.history_secret.is_some();
        let of_limits =
            history.history_retention.is_some() || history.history_size.is_some() || self.replicas.is_some();
        of_network || of_cache || of_store || of_limits || !self.remove_flag.is_empty() || !self.serve_flags.is_empty()
    }
}

/// The pods may have the flag that another requires.
fn for_repeated_install(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "cache_memory" | "history_retention" | "history_size" => flag.requires(Resettable::Reset),
        "history_store" => flag.requires(Resettable::Reset).hide(true),
        _ => flag,
    }
}

fn duration(text: &str) -> anyhow::Result<Duration> {
    flags::duration::parse(text).context("a duration is written as in 90s or 5m")
}

fn unprivileged_port(text: &str) -> anyhow::Result<u16> {
    let port = text.parse().ok().filter(|port| *port >= 1024);
    port.context("the pods do not run as root: give a port from 1024 to 65535")
}

fn import_source(text: &str) -> anyhow::Result<ImportSource> {
    anyhow::ensure!(!text.contains('='), "name only the source; to keep some of its namespaces, give them to --import");
    // Some sources have no default namespace.
    Ok(format!("{text}=any").parse::<Import>()?.source)
}

fn flag_name(text: &str) -> anyhow::Result<String> {
    let name = text.trim().trim_start_matches('-');
    anyhow::ensure!(!name.is_empty() && !name.contains('='), "give a flag's name with no value, as in allow-writes");
    Ok(name.to_owned())
}
