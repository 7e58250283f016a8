use super::*;
use crate::api::error::RequestError;

const JOINED: u64 = 1_800_000_000;

fn id(index: usize) -> CursorId {
    std::array::from_fn(|byte| index.to_le_bytes()[byte])
}

fn order(indexes: impl Iterator<Item = usize>) -> MemberOrder {
    indexes.map(|index| (id(index), JOINED)).collect()
}

/// Every seventh member has no part in it.
fn vector() -> VersionVector {
    let members = (0..3000).filter(|index| index % 7 != 0).map(|index| (id(index), (index * 1000).to_string()));
    VersionVector { members: members.collect(), ..VersionVector::default() }
}

fn token() -> ContinueToken {
    let progress = |(id, version)| MemberProgress { id, version, remaining: Some(12), supplies_columns: false };
    ContinueToken { members: vector().members.into_iter().map(progress).collect(), ..ContinueToken::default() }
}

fn expanded(text: &str, order: &MemberOrder) -> Result<VersionVector, RequestError> {
    VersionVector::decode(text)?.expand(order, |_| None)
}

#[test]
fn the_cursors_of_the_largest_fleets_fit_in_a_url() {
    for (count, version) in [(MAX_MEMBERS_BY_ID, "1800000000000000000"), (MAX_MEMBERS, "999999999999")] {
        let member = |index| MemberProgress {
            id: id(index),
            version: version.into(),
            remaining: Some(if index % 2 == 0 { 150_000 } else { 8190 }),
            supplies_columns: true,
        };
        let position = PagePosition { token: "x".repeat(1000), skip: 2500 };
        let token = ContinueToken { members: (0..count).map(member).collect(), position, ..ContinueToken::default() };
        assert!(token.encode(&order(0..count)).len() < 54 << 10);
    }
}

#[test]
fn a_cursor_by_position_is_good_until_a_member_leaves_or_is_replaced() {
    let original = order(0..3000);
    let version = vector().compact(&original, None).encode();
    let text = token().encode(&original);
    assert!(version.len() < vector().encode().len() / 2);

    let newcomer = (id(9999), JOINED + 1);
    let with_newcomer = [newcomer].into_iter().chain((0..3000).map(|index| (id(index), JOINED))).collect();
    for same in [original, with_newcomer] {
        assert_eq!(expanded(&version, &same), Ok(vector()));
        assert_eq!(ContinueToken::decode(&text, &same), Ok(token()));
    }
    for other in [order(1..3000), order(1..3001), order(0..3001), order((0..3000).rev())] {
        assert!(matches!(expanded(&version, &other), Err(RequestError::Expired(_))));
        assert!(matches!(ContinueToken::decode(&text, &other), Err(RequestError::Expired(_))));
    }
}

#[test]
fn a_version_by_position_still_names_the_member_of_its_event() {
    let version = vector().compact(&order(0..3000), Some(id(5))).encode();
    assert_eq!(VersionVector::decode(&version).unwrap().members, [(id(5), "5000".to_owned())]);
}
