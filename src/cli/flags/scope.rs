//! The flags that choose objects as in `kubectl get`.

use clap::builder::NonEmptyStringValueParser;

use super::fleet::FleetFlags;
use crate::inspect::Client;

#[derive(clap::Args)]
pub struct ScopeFlags {
    /// The namespace to look in [default: the context's, or else the one that you are granted]
    #[arg(short, long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub namespace: Option<String>,

    /// Look in every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,

    /// A label selector. kubefan.io/cluster and cluster.kubefan.io/KEY choose clusters
    #[arg(short = 'l', long, value_parser = NonEmptyStringValueParser::new())]
    selector: Option<String>,
}

impl ScopeFlags {
    /// Empty for all.
    pub fn namespace(&self, fleet: &FleetFlags, client: &Client) -> String {
        match &self.namespace {
            None if !self.all_namespaces => fleet.default_namespace(client),
            given => given.clone().unwrap_or_default(),
        }
    }

    pub fn labels(&self) -> &str {
        self.selector.as_deref().unwrap_or_default()
    }
}
