//! Text, an image, a used object and ill health as the terms of a query, and which of an object's values meet them.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::error::ReadError;
use super::resource_type::ResourceType;
use super::search_text::{self, escape};
use crate::api::field_selector::escape as escape_value;
use crate::query::{self, JsonItem, QueryContext, Subject, Term, UsedObject, Work};
use crate::workloads::fields::Fields;
use crate::workloads::health::Health;

/// The longest name. Escaped, it still fits in a regular expression.
const MAX_TEXT_BYTES: usize = 253;

/// The default accepts everything.
#[derive(Default)]
pub struct Filter {
    text: Option<String>,
    image: Option<String>,
    /// As it was given, and as the server reads it.
    uses: Option<(String, UsedObject)>,
    is_by_health: bool,
}

/// A `Filter` for one type.
pub(super) struct Matcher<'a> {
    resource: &'a ResourceType,
    patterns: Vec<Term>,
    is_by_health: bool,
}

/// The regular expression of `--image`.
pub(super) struct ImagePattern(Vec<Term>);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MatchedValue {
    /// `name`, `image`, `ip` or `host`.
    pub key: String,
    pub value: String,
}

impl Filter {
    /// `text` is literal, and `image` is a regular expression.
    pub fn new(text: Option<&str>, image: Option<&str>, unhealthy: bool) -> Result<Self, ReadError> {
        let text = text.map(search_text::without_url);
        if text.as_ref().is_some_and(|text| text.len() > MAX_TEXT_BYTES) {
            return Err(ReadError::InvalidRequest(format!("the text may have {MAX_TEXT_BYTES} bytes")));
        }

        let filter = Self { text, image: image.map(str::to_owned), uses: None, is_by_health: unhealthy };
        filter.matcher(&ResourceType::built_in("", "pods", "Pod"))?;
        Ok(filter)
    }

    /// `used` is `TYPE/NAME` or `TYPE/NAMESPACE/NAME`. Only the server applies it.
    pub fn with_uses(self, used: Option<&str>) -> Result<Self, ReadError> {
        let Some(text) = used else { return Ok(self) };
        let problem = |problem| ReadError::InvalidSelector(format!("cannot look for what uses {text:?}: {problem}"));
        Ok(Self { uses: Some((text.to_owned(), UsedObject::parse(text, None).map_err(problem)?)), ..self })
    }

    pub(super) fn used_type(&self) -> Option<&str> {
        self.uses.as_ref().map(|(_, used)| used.type_name())
    }

    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    pub(super) fn is_by_image(&self) -> bool {
        self.image.is_some()
    }

    pub(super) fn is_by_health(&self) -> bool {
        self.is_by_health
    }

    /// As the terms of a field selector.
    pub(super) fn terms(&self, resource: &ResourceType) -> Vec<String> {
        let uses = self.uses.iter().map(|(text, _)| format!("uses={}", escape_value(text)));
        self.pattern_terms(resource)
            .chain(uses)
            .chain(self.is_by_health.then(|| "health!=Healthy".to_owned()))
            .collect()
    }

    fn pattern_terms(&self, resource: &ResourceType) -> impl Iterator<Item = String> {
        let of_text = self.text.as_deref().map(|text| search_text::term(text, resource));
        of_text.into_iter().chain(self.image.as_deref().map(|image| format!("image=~{}", escape_commas(image))))
    }

    pub(super) fn matcher<'a>(&self, resource: &'a ResourceType) -> Result<Matcher<'a>, ReadError> {
        let mut patterns = Vec::new();
        // One at a time, so that a backslash at the end of one is an error and cannot escape the comma after it.
        for term in self.pattern_terms(resource) {
            let parsed = query::parse(&term, &resource.resource_path(), false);
            patterns.extend(parsed.map_err(|error| ReadError::InvalidSelector(error.to_string()))?.query.filter);
        }
        Ok(Matcher { resource, patterns, is_by_health: self.is_by_health })
    }
}

impl ImagePattern {
    pub fn new(pattern: &str) -> Result<Self, ReadError> {
        let filter = Filter { image: Some(pattern.to_owned()), ..Filter::default() };
        Ok(Self(filter.matcher(&ResourceType::built_in("", "pods", "Pod"))?.patterns))
    }

    pub fn matches_any(&self, images: &[String]) -> bool {
        images.iter().any(|image| self.0.iter().all(|term| term.accepts(image, "")))
    }
}

impl Matcher<'_> {
    pub fn accepts(&self, object: &Value) -> bool {
        let is_healthy = || self.resource.assess(object).health == Health::Healthy;
        !(self.is_by_health && is_healthy())
            && (self.patterns.is_empty()
                || self.with_subject(object, |subject| {
                    self.patterns.iter().all(|term| subject.matches(term) != Ok(false))
                }))
    }

    /// Each value once.
    pub fn matched_values(&self, object: &Value) -> Vec<MatchedValue> {
        let mut matched = Vec::new();
        for term in &self.patterns {
            self.with_subject(object, |subject| {
                for key in term.key.alternatives() {
                    let _ = subject.for_each_value(key, |value| {
                        let found = MatchedValue { key: key.text.to_lowercase(), value: value.to_owned() };
                        if term.accepts(value, object.cluster()) && !matched.contains(&found) {
                            matched.push(found);
                        }
                        Ok(())
                    });
                }
            });
        }
        matched
    }

    /// The subject has no limits, so reading it cannot fail: the keys are kubefan's own, and the object is in memory.
    fn with_subject<T>(&self, object: &Value, read: impl FnOnce(&Subject<'_>) -> T) -> T {
        let json = object.with_real_name().to_string();
        let group_kind = self.resource.group_kind();
        let health = &self.resource.health;
        let context = QueryContext::new(group_kind, health, object.cluster(), Timestamp::now());
        let item = JsonItem { json: json.as_bytes(), is_row: false };
        read(&Subject::new(&item, context, &Work::unlimited(), &|_| Ok(())))
    }
}

/// A term that every object meets whose name or `generateName` begins with one of `names`. `None` if they are too many
/// for one regular expression.
pub(super) fn names_term<'a>(names: impl Iterator<Item = &'a str>, resource: &ResourceType) -> Option<String> {
    let term = format!("name|metadata.generateName=~^({})", names.map(escape).collect::<Vec<_>>().join("|"));
    query::parse(&term, &resource.resource_path(), false).is_ok().then_some(term)
}

fn escape_commas(pattern: &str) -> String {
    let mut escaped = String::new();
    let mut is_escaped = false;
    for character in pattern.chars() {
        escaped.extend((character == ',' && !is_escaped).then_some('\\'));
        escaped.push(character);
        is_escaped = character == '\\' && !is_escaped;
    }
    escaped
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn matched(text: Option<&str>, image: Option<&str>, value: &str) -> Vec<String> {
        let metadata = json!({"name": "web@east", "annotations": {"kubefan.io/name": "web"}});
        let status = json!({"podIP": value, "podIPs": [{"ip": value}]});
        let pod = json!({"metadata": metadata, "spec": {"containers": [{"image": value}]}, "status": status});
        let filter = Filter::new(text, image, false).unwrap();
        let pods = ResourceType::built_in("", "pods", "Pod");
        let matcher = filter.matcher(&pods).unwrap();
        let keys: Vec<_> = matcher.matched_values(&pod).into_iter().map(|found| found.key).collect();
        assert_eq!(matcher.accepts(&pod), !keys.is_empty());
        keys
    }

    #[test]
    fn text_is_literal_in_any_case_and_does_not_match_the_clusters_name() {
        for text in ["a.b", "a,b=c", r"\", "(x[*", "\x1b[2J\n", " é ", &"+".repeat(MAX_TEXT_BYTES)] {
            assert_eq!(matched(Some(text), None, &format!("<{text}>")), ["image", "ip"], "{text}");
            assert!(matched(Some(text), None, "axb").is_empty(), "{text}");
        }
        assert_eq!(matched(Some("WE"), None, "x"), ["name"]);
        assert!(matched(Some("east"), None, "x").is_empty());
    }

    #[test]
    fn a_whole_address_matches_no_longer_one() {
        for (text, value, is_match) in [
            ("10.0.0.1", "10.0.0.1", true),
            ("10.0.0.1", "10.0.0.1:5000/web", true),
            ("10.0.0.1", "10.0.0.12", false),
            ("10.0.0.1", "110.0.0.1", false),
            ("10.0.0.", "10.0.0.12", true),
            ("FD00:0::1", "fd00::1", true),
            ("fd00::1", "fd00::1a", false),
            ("fd00::1", "fd00::1:2", false),
        ] {
            assert_eq!(!matched(Some(text), None, value).is_empty(), is_match, "{text} {value}");
        }
    }

    #[test]
    fn names_make_a_term_unless_they_are_too_many() {
        let pods = ResourceType::built_in("", "pods", "Pod");
        let term = names_term(["a.b", "web-"].into_iter(), &pods);
        assert_eq!(term.as_deref(), Some(r"name|metadata.generateName=~^(a\x2eb|web-)"));
        let many: Vec<_> = (0..200).map(|index| format!("web-{index}")).collect();
        assert_eq!(names_term(many.iter().map(String::as_str), &pods), None);
    }

    #[test]
    fn an_image_is_a_regular_expression_that_cannot_add_a_term() {
        for pattern in ["^a,b$", r"a\,b", "a[,;]b", "^a{1,2},b"] {
            assert_eq!(matched(None, Some(pattern), "a,b"), ["image"], "{pattern}");
        }
        assert!(matched(None, Some("a,name=web"), "a").is_empty());
        for pattern in [r"a\", "("] {
            assert!(Filter::new(None, Some(pattern), true).is_err(), "{pattern}");
        }
    }
}
