//! What tells a member from another cluster that had the same name.

use aws_lc_rs::digest::{SHA256, digest};

use super::record::Record;

/// Three bytes of a digest of the name, then three of the cluster behind it. Every replica derives the same. The history
/// store keeps each member's past under it, so a change to its derivation needs a migration.
pub type MemberId = [u8; 6];

pub(super) fn id_of(record: &Record) -> MemberId {
    let mut cluster = format!("{}\n{:?}\n", record.name, record.created.map(|time| time.as_second())).into_bytes();
    if let Some(agent) = record.agent() {
        cluster.extend(agent.uid.bytes());
        cluster.extend(agent.cluster_uid.iter().flat_map(|uid| uid.bytes()));
    }

    if let Some(endpoint) = record.endpoint() {
        cluster.extend(endpoint.server.to_string().bytes());
        cluster.extend(endpoint.ca_pem.iter().flatten());
    }
    let name = digest(&SHA256, record.name.as_bytes());
    let cluster = digest(&SHA256, &cluster);
    std::array::from_fn(|index| if index < 3 { name.as_ref()[index] } else { cluster.as_ref()[index] })
}
