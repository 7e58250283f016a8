//! Says what an answer on several types leaves out.

use super::cells::cluster_name;
use crate::inspect::{FailedTypes, Omissions};

/// One line for each thing, the missing clusters first.
pub fn describe(omissions: &Omissions, failed: &FailedTypes) -> Vec<String> {
    let of_clusters = of_left_out(omissions).chain(of_last_known(omissions));
    of_clusters.chain(of_types(failed)).chain(omissions.warnings.iter().cloned()).collect()
}

/// Forbidden types share a line, since their causes differ in little but the type.
pub fn of_types(failed: &FailedTypes) -> impl Iterator<Item = String> {
    let (forbidden, others): (Vec<_>, Vec<_>) = failed.iter().partition(|(_, error)| error.is_forbidden());
    let refusal = forbidden.first().map(|(_, cause)| {
        let names: Vec<_> = forbidden.iter().map(|(name, _)| name.as_str()).collect();
        format!("you may not list {}, so they are left out ({cause})", names.join(", "))
    });
    refusal.into_iter().chain(others.into_iter().map(|(name, cause)| format!("{name} are left out: {cause}")))
}

pub fn of_left_out(omissions: &Omissions) -> impl Iterator<Item = String> {
    let left_out = omissions.missing.iter().filter(|(cluster, _)| omissions.is_left_out(cluster));
    left_out.map(|(cluster, cause)| format!("cluster {cluster} is left out: {cause}"))
}

pub fn of_last_known(omissions: &Omissions) -> impl Iterator<Item = String> {
    omissions.missing.iter().filter(|(cluster, _)| !omissions.is_left_out(cluster)).map(|(cluster, cause)| {
        let cluster = cluster_name(cluster, omissions.last_known.get(cluster));
        format!("cluster {cluster} is not current: {cause}")
    })
}
