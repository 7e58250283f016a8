//! What holds of each parser for any bytes at all.

use jiff::Timestamp;
use prost::Message;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::oracle::{self, CLUSTER, TYPES};
use crate::api::accept::Form;
use crate::api::error::RequestError;
use crate::api::field_selector::{FieldSelector, FieldTerm};
use crate::api::item_form::ItemForm;
use crate::api::json::JsonError;
use crate::api::label_selector::LabelSelector;
use crate::api::path::Path;
use crate::api::query::Query;
use crate::api::request_info::RequestInfo;
use crate::api::review::{self, AccessReview, RulesReview};
use crate::api::table::CellMapping;
use crate::api::table::IncludeObject;
use crate::fleet::cursor::{ContinueToken, MemberOrder, VersionVector};
use crate::fleet::splice::{RewriteOptions, WriteContext};
use crate::query::json_path::Step;
use crate::query::{
    self, JsonItem, Key, KeyUse, Projection, QueryContext, QueryLimit, SortPosition, Source, Subject, Top, Work,
};
use crate::workloads::group_kind::GroupKind;

pub const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

/// A member reads what we send it exactly as we read what the caller sent us.
pub fn path(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let query = Query::parse(&text);
    assert_eq!(Query::parse(query.to_string().trim_start_matches('?')), query);
    let Ok(path) = Path::parse(&text) else { return };
    let spelled = path.to_string();
    assert_eq!(spelled.parse::<http::Uri>().map_or(spelled.clone(), |uri| uri.path().to_owned()), spelled);
    assert!(!spelled.contains("//") && !spelled.split('/').any(|segment| segment == "." || segment == ".."));
    assert_eq!(Path::parse(&spelled), Ok(path.clone()));
    if let Some(resource) = path.resource().filter(|it| !it.legacy_watch && !it.has_tail) {
        assert_eq!(Path::parse(&resource.to_string()).unwrap().resource(), Some(resource));
    }
}

/// What we pass on means what the caller wrote.
pub fn selector(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(labels) = LabelSelector::parse(&text) {
        assert_eq!(LabelSelector::parse(&labels.to_string()), Ok(labels));
    }
    if let Ok(fields) = FieldSelector::parse(&text) {
        assert_eq!(FieldSelector::parse(&fields.to_string()), Ok(fields));
    }
}

/// The input is a field selector, a line break and an object. The selector is a 400 or a query that keeps the name for
/// which it was authorized, and that gives the same answer however the object's JSON is laid out. A term
/// matches as the key's values say.
pub fn query(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (selector, object) = text.split_once('\n').unwrap_or((&text, "{}"));
    let path = Path::parse("/api/v1/pods").unwrap();
    let parsed = match query::parse(selector, &path.resource().unwrap(), false) {
        Ok(parsed) => parsed,
        Err(error) => return assert!(matches!(error, RequestError::InvalidTerm { .. })),
    };
    assert_eq!(FieldSelector::parse(&parsed.fields.to_string()).as_ref(), Ok(&parsed.fields));
    let labels = LabelSelector(parsed.labels);
    assert_eq!(LabelSelector::parse(&labels.to_string()), Ok(labels));
    let info =
        RequestInfo::new(http::Method::GET, path, Query::default().with("fieldSelector", selector), Default::default());
    if let Some(name) = info.access_spec().resource_attributes.map(|it| it.name).filter(|name| !name.is_empty()) {
        assert!(parsed.fields.0.contains(&FieldTerm { field: "metadata.name".into(), equal: true, value: name }));
    }

    let Some(object) = serde_json::from_str::<Value>(object).ok().filter(Value::is_object) else { return };
    let group_kind = GroupKind { group: "", kind: "Pod" };
    let health = &Default::default();
    let context = QueryContext::new(group_kind, health, CLUSTER, jiff::Timestamp::UNIX_EPOCH);
    let [compact, pretty] = [format!("{object}"), format!("{object:#}")].map(|json| {
        let item = JsonItem { json: json.as_bytes(), is_row: false };
        let work = Work::new(4 << 20);
        let subject = Subject::new(&item, context, &work, &|_| Ok(()));
        let mut values = Vec::new();
        for (key, used_as) in parsed.query.keys() {
            let mut of_key = Vec::new();
            subject.for_each_value(key, |value| {
                of_key.push(value.to_owned());
                Ok(())
            })?;

            if let KeyUse::Filter(term) = used_as
                && term.used_object().is_none()
            {
                let holds = match of_key.is_empty() {
                    true => term.accepts_absence(),
                    false => of_key.iter().any(|value| term.accepts(value, CLUSTER)),
                };
                assert_eq!(subject.matches(term)?, holds != term.is_negated);
            }
            values.extend(of_key.iter().map(|value| value.split_whitespace().collect::<String>()));
        }
        assert!(
            Top::<()>::new(&parsed.query.sort_by, 1, SortPosition::start(Timestamp::now()))
                .admits(&subject, &mut |_| Ok(()))?
        );
        check_projection(&parsed.query.select, &subject)?;
        Ok::<_, QueryLimit>(values)
    });
    // White space is work too.
    if pretty != Err(QueryLimit::Work) {
        assert_eq!(compact, pretty);
    }
}

/// A selected object is valid, and each selected path has in it the values that it has in the whole.
fn check_projection(keys: &[Key], whole: &Subject<'_>) -> Result<(), QueryLimit> {
    let json = Projection { keys }.write(whole, ItemForm::of(Form::Object, IncludeObject::Object), "v1")?;
    assert_eq!(crate::api::json::object_length(&json), Ok(json.len()));

    let item = JsonItem { json: &json, is_row: false };
    let selected = Subject::new(&item, whole.context, whole.work, whole.charge);
    // A negated filter may also accept what stands in for an element that was left out.
    let is_plain = |step: &Step| !matches!(step, Step::Filter(_) | Step::OrZero { .. });
    for key in keys.iter().filter(|key| matches!(&key.source, Source::Path(path) if path.iter().all(is_plain))) {
        let [mut before, mut after] = [Vec::new(), Vec::new()];
        for (subject, values) in [(whole, &mut before), (&selected, &mut after)] {
            subject.for_each_value(key, |value| {
                values.push(value.to_owned());
                Ok(())
            })?;
        }
        assert!(before.iter().all(|value| after.contains(value)), "{}: {before:?} became {after:?}", key.text);
    }
    Ok(())
}

/// Anything is a cursor that survives a round trip, or a 400 or a 410.
pub fn cursor(input: &[u8]) {
    use base64::Engine;
    let encoded = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(input);
    let order = &MemberOrder::default();
    let prefixed = ["v1", "v2", "v3", "c2", "c3"].map(|prefix| format!("{prefix}.{encoded}"));
    for text in prefixed.into_iter().chain([String::from_utf8_lossy(input).into_owned()]) {
        match VersionVector::decode(&text) {
            Ok(vector) => assert_eq!(VersionVector::decode(&vector.encode()), Ok(vector)),
            Err(error) => assert!(matches!(error, RequestError::Malformed(_) | RequestError::Expired(_))),
        }
        match ContinueToken::decode(&text, order).map(|token| token.encode(order)) {
            Ok(again) => assert_eq!(ContinueToken::decode(&again, order).unwrap().encode(order), again),
            Err(error) => assert!(matches!(error, RequestError::Malformed(_) | RequestError::Expired(_))),
        }
    }
}

pub fn review(input: &[u8]) {
    for body in [input, &[b"k8s\0", input].concat()] {
        for content_type in [PROTOBUF, "application/json"] {
            if let Err(error) = review::decode::<RulesReview>(content_type, body) {
                assert!(matches!(error, RequestError::Malformed(_)));
            }
            if let Ok(read) = review::decode::<AccessReview>(content_type, body) {
                let again = review::decode::<AccessReview>(PROTOBUF, &wrap(&read.encode_to_vec())).unwrap();
                assert_eq!(again.spec, read.spec);
            }
        }
    }
}

pub fn wrap(message: &[u8]) -> Vec<u8> {
    let mut wrapped = b"k8s\0\x12".to_vec();
    prost::encoding::encode_varint(message.len() as u64, &mut wrapped);
    [&wrapped, message].concat()
}

/// The splicer takes what serde_json takes, writes only JSON, and agrees with a plain rewrite.
pub fn splicer(input: &[u8]) {
    let parsed = serde_json::from_slice::<Value>(input).ok().filter(Value::is_object);
    for kind @ (group, version, resource) in TYPES {
        let rule = RewriteOptions { group, version, resource, qualify_name: true, ..RewriteOptions::default() }.rule();
        // It must not panic on what nobody has validated.
        let _ = rule.scan_validated(input);
        let scanned = match rule.scan(input) {
            Ok(scanned) => scanned,
            Err(error) => return assert!(parsed.is_none(), "{error}"),
        };
        assert_eq!(rule.scan(&input[..scanned.consumed() - 1]).err(), Some(JsonError::Incomplete));
        let mut out = Vec::new();
        scanned.write(&WriteContext { cluster: CLUSTER, version: "", mapping: &CellMapping::default() }, &mut out);
        serde_json::from_slice::<IgnoredAny>(&out).unwrap();
        let mut unchecked = Vec::new();
        let context = WriteContext { cluster: CLUSTER, version: "", mapping: &CellMapping::default() };
        rule.scan_validated(input).unwrap().write(&context, &mut unchecked);
        assert_eq!(unchecked, out);
        if let Some(object) = parsed.as_ref().filter(|object| !repeats_a_key(input, object)) {
            assert_eq!(serde_json::from_slice::<Value>(&out).unwrap(), oracle::rewrite(object.clone(), kind));
        }
    }
}

/// serde_json keeps the last of two equal keys, and so has lost what the splicer passes on.
fn repeats_a_key(text: &[u8], parsed: &Value) -> bool {
    fn keys(value: &Value) -> usize {
        match value {
            Value::Object(fields) => fields.len() + fields.values().map(keys).sum::<usize>(),
            Value::Array(values) => values.iter().map(keys).sum(),
            _ => 0,
        }
    }
    let mut colons = 0;
    let mut in_string = false;
    let mut escaped = false;
    for byte in text {
        in_string ^= *byte == b'"' && !escaped;
        escaped = *byte == b'\\' && !escaped;
        colons += usize::from(*byte == b':' && !in_string);
    }
    colons != keys(parsed)
}
