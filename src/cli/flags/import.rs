//! `--import SOURCE[=NAMESPACES]`, shared by `serve` and `install`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;

use crate::sources::import::{Import, ImportSource};

#[derive(clap::Args)]
pub struct ImportFlags {
    /// Add the members that another system keeps on the hub; may be repeated
    ///
    /// SOURCE is kubeadmiral, karmada, argocd, cluster-api or clusterprofile. NAMESPACES is a comma-separated list of
    /// the only namespaces in which its records and Secrets are read. The first three sources default to
    /// kube-admiral-system, karmada-cluster and argocd.
    #[arg(long = "import", value_name = "SOURCE[=NAMESPACES]")]
    imports: Vec<Import>,
}

impl ImportFlags {
    /// One import for each source named, in a fixed order.
    pub fn resolve(&self, own_namespace: &str) -> anyhow::Result<Vec<Import>> {
        let mut merged = BTreeMap::<ImportSource, BTreeSet<String>>::new();
        for import in &self.imports {
            ensure!(
                !import.namespaces.contains(own_namespace),
                "--import {} may not read kubefan's own namespace {own_namespace}, since a record's author could then \
                 send any member's token to an address of their choice",
                import.source.name()
            );
            merged.entry(import.source).or_default().extend(import.namespaces.iter().cloned());
        }
        Ok(merged.into_iter().map(|(source, namespaces)| Import { source, namespaces }).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(flags: &[&str]) -> anyhow::Result<Vec<String>> {
        let imports = flags.iter().map(|flag| flag.parse()).collect::<anyhow::Result<_>>()?;
        Ok(ImportFlags { imports }.resolve("own")?.iter().map(Import::to_string).collect())
    }

    #[test]
    fn sources_take_their_default_namespace_and_repeats_are_merged() {
        assert_eq!(
            resolve(&["cluster-api=b,a", "argocd", "cluster-api=c,a", "karmada", "kubeadmiral"]).unwrap(),
            ["kubeadmiral=kube-admiral-system", "karmada=karmada-cluster", "argocd=argocd", "cluster-api=a,b,c"]
        );
    }

    #[test]
    fn a_wrong_import_is_refused_with_its_cause() {
        for (flag, cause) in [
            ("rancher", "the sources are kubeadmiral, karmada"),
            ("clusterprofile", "no default namespace"),
            ("argocd=", "\"\" is not the name of a namespace"),
            ("argocd=a,../b", "\"../b\" is not the name of a namespace"),
            ("argocd=a,own", "own namespace"),
        ] {
            let error = resolve(&[flag]).unwrap_err().to_string();
            assert!(error.contains(cause), "{flag}: {error}");
        }
    }
}
