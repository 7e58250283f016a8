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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::Endpoint;
    use crate::members::record::{Access, JOINED_SOURCE};

    #[test]
    fn a_member_keeps_the_id_under_which_its_past_is_stored() {
        let endpoint =
            Endpoint { ca_pem: Some(b"CA".to_vec()), ..Endpoint::new("https://west.example:6443".parse().unwrap()) };
        let record = Record {
            name: "west".to_owned(),
            source: JOINED_SOURCE,
            origin: String::new(),
            labels: Default::default(),
            created: "2026-01-01T00:00:00Z".parse().ok(),
            access: Access::Owner,
            connection: Ok(endpoint.into()),
            alias_of: None,
        };
        assert_eq!(id_of(&record), [118, 167, 150, 30, 182, 219]);
    }
}
