//! Warnings about what an answer on several types leaves out.

use super::cells::cluster_name;
use crate::inspect::{FailedTypes, Omissions};
use crate::terminal::warn;

/// Forbidden types share a line, since their causes differ in little but the type.
pub fn warn_of_types(failed: &FailedTypes) {
    let (forbidden, others): (Vec<_>, Vec<_>) = failed.iter().partition(|(_, error)| error.is_forbidden());
    if let Some((_, cause)) = forbidden.first() {
        let names: Vec<_> = forbidden.iter().map(|(name, _)| name.as_str()).collect();
        warn(format_args!("you may not list {}, so they are left out ({cause})", names.join(", ")));
    }
    for (name, cause) in others {
        warn(format_args!("{name} are left out: {cause}"));
    }
}

pub fn warn_of_clusters(omissions: &Omissions) {
    for (cluster, cause) in omissions.missing.iter().filter(|(cluster, _)| omissions.is_left_out(cluster)) {
        warn(format_args!("cluster {cluster} is left out: {cause}"));
    }
}

pub fn warn_of_last_known(omissions: &Omissions) {
    for (cluster, cause) in omissions.missing.iter().filter(|(cluster, _)| !omissions.is_left_out(cluster)) {
        let cluster = cluster_name(cluster, omissions.last_known.get(cluster));
        warn(format_args!("cluster {cluster} is not current: {cause}"));
    }
}
