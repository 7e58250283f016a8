//! Rules as they are written: for some kinds, a list of a query, a health and where the reason is.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::Context;
use serde::{Deserialize, Serialize, Serializer};

use crate::api::names::is_dns_label;
use crate::api::path::ResourcePath;
use crate::query::condition::Term;
use crate::query::key::{Key, Source};
use crate::query::named::Named;
use crate::query::syntax::{Problem, invalid, split};
use crate::workloads::group_kind::GroupKind;
use crate::workloads::health::Health;

static BUILT_IN: LazyLock<HealthRules> =
    LazyLock::new(|| HealthRules::parse(include_str!("built_in.yaml").as_bytes()).expect("the built-in health rules"));

/// An operator's own, which come before the built-in ones.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(transparent)]
pub struct HealthRules(Vec<Arc<KindRules>>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct RulesFile {
    health_rules: Option<HealthRules>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct KindRules {
    kinds: Vec<Parsed<KindPattern>>,
    pub rules: Vec<Rule>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    /// A rule with none applies to every object.
    #[serde(default, deserialize_with = "not_null", skip_serializing_if = "Option::is_none")]
    pub when: Option<Parsed<Vec<Term>>>,
    pub health: Health,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Parsed<Key>>,
    /// The reason if `reason` has no value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// `None` stands for any.
#[derive(Debug)]
struct KindPattern {
    kind: Option<String>,
    group: Option<String>,
}

/// A text that is parsed while the file is read, so that an error has its line.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String", bound = "T: FromRuleText")]
pub(super) struct Parsed<T> {
    pub text: String,
    pub value: T,
}

pub(super) trait FromRuleText: Sized {
    fn from_text(text: &str) -> Result<Self, String>;
}

impl HealthRules {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let loaded = File::open(path).map_err(Into::into).and_then(Self::parse);
        loaded.with_context(|| format!("cannot use the health rules in {}", path.display()))
    }

    pub(super) fn parse(file: impl Read) -> anyhow::Result<Self> {
        // Unquoted, `!status.ready` is a YAML tag, and ignoring it would apply the rule to every object.
        let options = serde_saphyr::options! { reject_unsupported_tags: true, with_snippet: false };
        let file: Option<RulesFile> = serde_saphyr::from_reader_with_options(file, options)?;
        Ok(file.and_then(|file| file.health_rules).unwrap_or_default())
    }

    pub fn followed_by(mut self, later: Self) -> Self {
        self.0.extend(later.0);
        self
    }

    /// With the built-in ones, in the order in which they are tried.
    pub(super) fn of_kind(&self, group_kind: GroupKind<'_>) -> Vec<Arc<KindRules>> {
        let applies = |rules: &&Arc<KindRules>| rules.kinds.iter().any(|pattern| pattern.value.matches(group_kind));
        self.0.iter().chain(&BUILT_IN.0).filter(applies).cloned().collect()
    }
}

impl KindPattern {
    fn matches(&self, GroupKind { group, kind }: GroupKind<'_>) -> bool {
        self.group.as_ref().is_none_or(|own| own == group) && self.kind.as_ref().is_none_or(|own| own == kind)
    }
}

impl FromRuleText for KindPattern {
    fn from_text(text: &str) -> Result<Self, String> {
        let (kind, group) = text.split_once('.').map_or((text, None), |(kind, group)| (kind, Some(group)));
        let is_kind = kind.starts_with(char::is_uppercase) && kind.chars().all(char::is_alphanumeric);
        // A few kinds begin with a small letter, but so does a plural, which would match nothing.
        let is_odd_kind = group.is_some() && is_dns_label(kind) && !kind.ends_with('s');
        let is_group = group.is_none_or(|group| group.split('.').all(is_dns_label));
        if !(is_group && (is_kind || is_odd_kind || kind == "*" && group.is_some())) {
            return Err(format!(
                "{text:?} is no kind: write it as in Widget.example.com, or *.example.com for a group"
            ));
        }
        Ok(Self { kind: (kind != "*").then(|| kind.to_owned()), group: group.map(str::to_owned) })
    }
}

impl FromRuleText for Vec<Term> {
    fn from_text(text: &str) -> Result<Self, String> {
        let mut terms = Vec::new();
        for raw in split(text).map_err(|error| error.to_string())? {
            let term = key_of_rule(raw.key).and_then(|key| Ok(Term::parse(&raw, key, &ResourcePath::default())?));
            terms.push(term.map_err(|problem| invalid(raw.text, problem).to_string())?);
        }
        if terms.is_empty() {
            return Err("`when` is empty: leave it out of a rule that is for every object".to_owned());
        }
        Ok(terms)
    }
}

impl FromRuleText for Key {
    fn from_text(text: &str) -> Result<Self, String> {
        let (Problem::Invalid(problem) | Problem::NoSuchKey(problem)) = match key_of_rule(text) {
            Ok(key) => return Ok(key),
            Err(problem) => problem,
        };
        Err(format!("`reason` takes a path, and `message` a text: {problem}"))
    }
}

/// A rule reads only the object, which is all that the cache and the commands have.
fn key_of_rule(text: &str) -> Result<Key, Problem> {
    let refusal = || Problem::from(format!("a health rule takes paths in the object, and `{text}` is none"));
    let key = match Key::parse(text, &ResourcePath::default(), &mut Vec::new()) {
        Err(Problem::NoSuchKey(_)) => return Err(refusal()),
        parsed => parsed?,
    };
    let is_allowed = |key: &Key| match key.source {
        Source::Path(_) | Source::Kind => true,
        Source::Named(named, _) => matches!(named, Named::Name | Named::Namespace | Named::Image),
        _ => false,
    };
    if key.alternatives().iter().all(is_allowed) { Ok(key) } else { Err(refusal()) }
}

fn not_null<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

impl<T: FromRuleText> TryFrom<String> for Parsed<T> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(Self { value: T::from_text(&text)?, text })
    }
}

impl<T> Serialize for Parsed<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(&self.text)
    }
}
