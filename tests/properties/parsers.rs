//! Paths, selectors, cursors and the protobuf envelope.

use proptest::prelude::*;
use proptest::sample::select;
use prost::Message;

use super::{invariants, seeded};
use crate::api::label_selector::LabelSelector;
use crate::api::review::{self, AccessReview, ResourceAttributes};
use crate::fleet::cursor::{MAX_MEMBERS, Naming, Position, Progress, Token, Vector};

fn text_of(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..10).prop_map(|pieces| pieces.concat())
}

fn versions() -> impl Strategy<Value = Vec<([u8; 6], String)>> {
    let version = prop_oneof![any::<u64>().prop_map(|number| number.to_string()), "0?[0-9]{0,25}", ".{0,8}"];
    prop::collection::btree_map(any::<[u8; 6]>(), version, 1..6).prop_map(Vec::from_iter)
}

fn naming() -> impl Strategy<Value = Naming> {
    prop_oneof![Just(Naming::Usual), Just(Naming::Qualified), any::<Option<[u8; 6]>>().prop_map(Naming::Plain)]
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_path_is_passed_on_as_it_was_authorized(
        root in select(&["/api/v1", "/apis/apps/v1", "/api/v1/namespaces", ""][..]),
        rest in text_of(&["/", "/pods", "/namespaces", "/watch", "/status", "/a", ".", "..", "%2F", "%2e", "%25", "%ff", "%0a", "@b", "?", "#", "é", "=&"]),
    ) {
        invariants::path(format!("{root}{rest}").as_bytes());
    }

    #[test]
    fn a_selector_is_passed_on_with_its_meaning(
        text in text_of(&["a", "b.c/d", "x@y", "=", "==", "!=", "!", ",", " in ", " notin ", "(", ")", "(p,q)", " ", "<", ">", "1", "\\", "\\,", "é"]),
    ) {
        invariants::selector(text.as_bytes());
    }

    #[test]
    fn any_bytes_are_read_or_refused(bytes in prop::collection::vec(prop_oneof![0..20u8, any::<u8>()], 0..40)) {
        for invariant in [invariants::path, invariants::selector, invariants::cursor, invariants::envelope] {
            invariant(&bytes);
        }
    }

    #[test]
    fn cursors_survive_a_round_trip(
        members in versions(), naming in naming(), loading: bool, token in ".{0,20}", skip in 0..5000usize,
        left in prop::option::of(1..100_000usize),
    ) {
        let progress = |(id, version)| Progress { id, version, left, gives_columns: loading };
        let progress = members.iter().cloned().map(progress).collect();
        let token = Token { naming, members: progress, position: Position { token, skip }, typical: skip / 2 };
        prop_assert_eq!(Token::decode(&token.encode()), Ok(token));
        let vector = Vector { naming, loading, members };
        prop_assert_eq!(Vector::decode(&vector.encode()), Ok(vector));
    }

    #[test]
    fn a_review_reads_the_same_in_protobuf_and_json([namespace, verb, resource, name] in [".{0,6}"; 4]) {
        let spec = Some(ResourceAttributes { namespace, verb, resource, name, ..Default::default() }.into());
        let json = serde_json::json!({"spec": spec}).to_string();
        let protobuf = invariants::wrap(&AccessReview { spec: spec.clone() }.encode_to_vec());
        prop_assert_eq!(&review::decode::<AccessReview>("application/json", json.as_bytes()).unwrap().spec, &spec);
        prop_assert_eq!(&review::decode::<AccessReview>(invariants::PROTOBUF, &protobuf).unwrap().spec, &spec);
    }
}

#[test]
fn label_operators_mean_what_they_mean_in_kubernetes() {
    let labels = [("env".to_owned(), "prod".to_owned()), ("size".to_owned(), "3".to_owned())].into();
    let matches = |text| LabelSelector::parse(text).unwrap().matches(&labels);
    for text in ["", "env", "!zone", "env==prod", "zone!=a", "env in (dev, prod)", "zone notin (a)", "size>2,size<4"] {
        assert!(matches(text), "{text}");
    }
    for text in ["zone", "!env", "env=", "env!=prod", "zone in (a,)", "env notin (prod)", "env>1", "env,size>3"] {
        assert!(!matches(text), "{text}");
    }
}

#[test]
fn the_cursors_of_the_largest_fleet_fit_in_a_url() {
    let id = |index: usize| std::array::from_fn(|byte| index.to_le_bytes()[byte]);
    let member =
        |index| Progress { id: id(index), version: "99999999999".into(), left: Some(150_000), gives_columns: true };
    let position = Position { token: "x".repeat(1000), skip: 2500 };
    assert!(
        Token { members: (0..MAX_MEMBERS).map(member).collect(), position, ..Token::default() }.encode().len()
            < 48 << 10
    );
}
