//! The splicer against a plain rewrite, for any JSON, key order and chunk boundaries.

use std::convert::Infallible;
use std::io::Write;
use std::time::Duration;

use axum::body::Body;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::Value;

use super::oracle::{CLUSTER, TYPES, rewrite};
use super::{invariants, json_text, seeded};
use crate::api::table::CellMapping;
use crate::fleet::splice::{RewriteOptions, ScannedObject, WriteContext};
use crate::members::reader::{ListPage, ReadRequest, StreamedPage};
use crate::members::{MemberError, ResponseBody};

/// The items as the fleet view writes them, and the list's version.
fn splice(
    list: &[u8],
    gzip: bool,
    chunk_sizes: &[usize],
    (group, version, resource): (&str, &str, &str),
) -> Result<(Vec<String>, String), MemberError> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(list).unwrap();
    let sent = if gzip { encoder.finish().unwrap() } else { list.to_vec() };
    let mut rest = &sent[..];
    let cut = |size: &usize| {
        rest.split_off(..rest.len().min(*size))
            .filter(|chunk| !chunk.is_empty())
            .map(|chunk| Ok::<_, Infallible>(chunk.to_vec()))
    };
    let body = Body::from_stream(futures::stream::iter(chunk_sizes.iter().cycle().map_while(cut).collect::<Vec<_>>()));
    let response =
        http::Response::builder().header("content-encoding", if gzip { "gzip" } else { "identity" }).body(body);
    let read = ReadRequest {
        user: Default::default(),
        path: Default::default(),
        form: crate::api::accept::Form::Object,
        include_object: crate::api::table::IncludeObject::None,
        timeout: Duration::from_secs(60),
        memory: crate::memory::MemoryBudget::new(usize::MAX).open_account("", Default::default()),
        warnings: Default::default(),
        freshness: Default::default(),
        sources: Default::default(),
    };
    let mut page = StreamedPage::new(ResponseBody::new(response.unwrap()), &read, 1);
    let rule = RewriteOptions { group, version, resource, qualify_name: true, ..RewriteOptions::default() }.rule();
    let write = |item: &ScannedObject<'_>| {
        let mut out = Vec::new();
        item.write(&WriteContext { cluster: CLUSTER, version: "", mapping: &CellMapping::default() }, &mut out);
        String::from_utf8(out).unwrap()
    };
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
        let mut items = Vec::new();
        while page.has_item().await? {
            page.take_item(&mut |bytes| {
                rule.scan(bytes).inspect(|item| items.push(write(item))).map(|item| item.consumed())
            })
            .await?;
        }
        Ok((items, page.header().meta.clone().unwrap().resource_version))
    })
}

fn lists() -> impl Strategy<Value = String> {
    let list = |items: Vec<String>| {
        let others = [r#""kind":"ThingList""#, r#""metadata": {"resourceVersion":"7"}"#, r#""other":{"items":[1]}"#];
        Just(
            others
                .map(str::to_owned)
                .into_iter()
                .chain([format!("\"items\" :[{} ]", items.join(" ,"))])
                .collect::<Vec<_>>(),
        )
        .prop_shuffle()
    };
    prop::collection::vec(json_text::object(), 0..4)
        .prop_flat_map(list)
        .prop_map(|parts| format!(" {{{}}}\n", parts.join(",")))
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_streamed_list_agrees_with_a_plain_rewrite(
        list in lists(),
        gzip: bool,
        chunk_sizes in prop::collection::vec(1..200usize, 1..6),
        kind in select(&TYPES[..]),
    ) {
        let (items, version) = splice(list.as_bytes(), gzip, &chunk_sizes, kind).unwrap();
        let original: Value = serde_json::from_str(&list).unwrap();
        let wanted: Vec<_> = original["items"].as_array().unwrap().iter().map(|item| rewrite(item.clone(), kind)).collect();
        prop_assert_eq!(items.iter().map(|item| serde_json::from_str(item).unwrap()).collect::<Vec<Value>>(), wanted);
        prop_assert_eq!(version, "7");
    }

    #[test]
    fn a_list_that_breaks_off_anywhere_is_an_error(list in lists(), end: Index) {
        let cut = &list.as_bytes()[..end.index(list.len() - 1)];
        prop_assert!(splice(cut, false, &[64], TYPES[0]).is_err());
    }

    #[test]
    fn any_object_and_any_damage_to_it_keeps_the_invariants(object in json_text::object(), place: Index, byte: u8) {
        let mut bytes = object.into_bytes();
        invariants::splicer(&bytes);
        *place.get_mut(&mut bytes) = byte;
        invariants::splicer(&bytes);
    }
}

#[test]
fn bytes_that_no_rule_names_keep_their_spelling() {
    let untouched = r#""status": { "a":1.0, "b":1E+3, "c":12345678901234567890123, "d":"\u00e9\/" }"#;
    let list = format!(r#"{{"items":[{{"metadata":{{"name":"web"}},{untouched}}}]}}"#);
    let stamped = r#""labels":{"kubefan.io/cluster":"east"},"annotations":{"kubefan.io/name":"web"}"#;
    let wanted = format!(r#"{{"metadata":{{"name":"web@east",{stamped}}},{untouched}}}"#);
    assert_eq!(splice(list.as_bytes(), false, &[7], TYPES[0]).unwrap().0, [wanted]);
}
