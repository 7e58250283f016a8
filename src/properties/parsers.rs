//! Paths, selectors, cursors and reviews.

use proptest::prelude::*;
use proptest::sample::select;
use prost::Message;

use super::{invariants, seeded};
use crate::api::label_selector::LabelSelector;
use crate::api::review::{self, AccessReview, ResourceAttributes};
use crate::fleet::cursor::{ContinueToken, MemberOrder, MemberProgress, NameMode, PagePosition, VersionVector};

fn text_of(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..10).prop_map(|pieces| pieces.concat())
}

fn versions() -> impl Strategy<Value = Vec<([u8; 6], String)>> {
    let version = prop_oneof![any::<u64>().prop_map(|number| number.to_string()), "0?[0-9]{0,25}", ".{0,8}"];
    prop::collection::btree_map(any::<[u8; 6]>(), version, 1..6).prop_map(Vec::from_iter)
}

fn name_mode() -> impl Strategy<Value = NameMode> {
    prop_oneof![
        Just(NameMode::NotByName),
        Just(NameMode::Qualified),
        any::<Option<[u8; 6]>>().prop_map(NameMode::Plain)
    ]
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
    fn a_query_is_refused_or_evaluated(
        terms in prop::collection::vec((
            text_of(&["a", "a", ".a", "..a", "[*]", "[-1]", "[:1]", "['a,']", "[?(@.a==\"x,metadata.name=y,z\")]", "[", "|", "\\"]),
            select(&["", "", "metadata.name", "image", "health", "sortBy=", "select=", "select=a,select=", "sum=", "uses", "requests.cpu", "top=1,A", "metadata.labels."][..]),
            select(&["=", "==", "!=", "=~", "!~", "<", ">=", " = ", ""][..]),
            select(&["", "x", "1", "5m", "(", "\\,", "é", "x@y", "~"][..]),
        ), 1..3),
    ) {
        let terms: Vec<_> = terms.iter().map(|(path, key, operator, value)| format!("{key}{:.12}{operator}{value}", path)).collect();
        let object = r#"{"a": [{"a": "x", "a,": [1, 2]}, [3], null], "spec": {"containers": [{"image": "x"}]}}"#;
        invariants::query(format!("{}\n{object}", terms.join(",")).as_bytes());
    }

    #[test]
    fn any_bytes_are_read_or_refused(bytes in prop::collection::vec(prop_oneof![0..20u8, any::<u8>()], 0..40)) {
        for invariant in [invariants::path, invariants::selector, invariants::query, invariants::cursor, invariants::review] {
            invariant(&bytes);
        }
    }

    #[test]
    fn cursors_survive_a_round_trip(
        members in versions(), name_mode in name_mode(), amid_initial_events: bool, token in ".{0,20}", skip in 0..5000usize,
        remaining in prop::option::of(1..100_000usize), object_version in prop::option::of("[0-9]{1,9}"),
    ) {
        let progress = |(id, version)| MemberProgress { id, version, remaining, supplies_columns: amid_initial_events };
        let progress = members.iter().cloned().map(progress).collect();
        let token = ContinueToken { name_mode, members: progress, position: PagePosition { token, skip }, typical_size: skip / 2, ..ContinueToken::default() };
        prop_assert_eq!(ContinueToken::decode(&token.encode(&MemberOrder::default()), &MemberOrder::default()), Ok(token));
        let vector = VersionVector { name_mode, amid_initial_events, members, object_version, ..VersionVector::default() };
        prop_assert_eq!(VersionVector::decode(&vector.encode()), Ok(vector));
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
