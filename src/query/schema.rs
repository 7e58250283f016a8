//! The schemas of an OpenAPI v3 document, as far as they say which paths an object can have.

use std::collections::{BTreeMap, HashSet, VecDeque};

use serde::Deserialize;

use super::json_path::Step;
use crate::api::discovery::catalog::Kind;
use crate::api::text::nearest;

/// Bounds a chain of references, which a broken document can make a circle.
const MAX_REFERENCES: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Document {
    components: Components,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Components {
    schemas: BTreeMap<String, Schema>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Schema {
    #[serde(rename = "$ref")]
    reference: Box<str>,
    all_of: Box<[Schema]>,
    r#type: Box<str>,
    format: Box<str>,
    #[serde(deserialize_with = "in_order")]
    properties: Properties,
    additional_properties: Option<Box<AdditionalProperties>>,
    items: Option<Box<Schema>>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    keeps_unknown_fields: bool,
    #[serde(rename = "x-kubernetes-group-version-kind")]
    kinds: Box<[Kind]>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum AdditionalProperties {
    Allowed(bool),
    Of(Schema),
}

type Properties = Box<[(Box<str>, Schema)]>;

/// A map's nodes have room for eleven entries each, and most schemas have few properties.
fn in_order<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Properties, D::Error> {
    BTreeMap::deserialize(input).map(|properties| properties.into_iter().collect())
}

pub struct TypeSchema<'a> {
    document: &'a Document,
    root: &'a Schema,
}

/// What is at the end of a path.
pub enum Leaf {
    Object { example: String },
    Time,
    Number,
    Boolean,
    Other,
}

/// Each has the path up to the step that cannot be taken.
pub enum Mismatch {
    NoSuchField { parent: String, name: String, siblings: Vec<String> },
    IsList(String),
    IsNoList(String),
    HasNoFields(String),
}

impl Document {
    pub fn of_kind(&self, group: &str, version: &str, kind: &str) -> Option<TypeSchema<'_>> {
        let is_wanted =
            |it: &Kind| (it.group.as_str(), it.version.as_str(), it.kind.as_str()) == (group, version, kind);
        let root = self.components.schemas.values().find(|schema| schema.kinds.iter().any(is_wanted))?;
        Some(TypeSchema { document: self, root })
    }
}

struct Descendant<'a> {
    name: &'a str,
    path: String,
    schema: &'a Schema,
}

impl<'a> TypeSchema<'a> {
    pub fn follow(&self, path: &[Step]) -> Result<Leaf, Mismatch> {
        self.follow_from(self.root, path, "")
    }

    /// The shortest path to a field of this name, or of nearly this name.
    pub fn find(&self, name: &str) -> Option<String> {
        let fields = self.descendants(self.root, "");
        let near =
            nearest(name, fields.iter().map(|field| field.name)).filter(|near| strsim::osa_distance(near, name) < 3)?;
        fields.into_iter().find(|field| field.name == near).map(|field| field.path)
    }

    fn follow_from(&self, schema: &'a Schema, path: &[Step], at: &str) -> Result<Leaf, Mismatch> {
        let schema = self.resolve(schema);
        let Some((step, rest)) = path.split_first() else { return Ok(self.leaf(schema)) };
        let follow_field = |name: &str, field| self.follow_from(field, rest, &join(at, name));
        let no_such_field =
            |name: &str, siblings| Mismatch::NoSuchField { parent: at.to_owned(), name: name.to_owned(), siblings };
        match (step, schema.items.as_deref(), schema.values()) {
            _ if schema.is_opaque() => Ok(Leaf::Other),
            (Step::Descendants(names), ..) => {
                let fields = self.descendants(schema, at);
                let named = fields.iter().filter(|field| names.iter().any(|wanted| wanted == field.name));
                let outcome = first_success(named.map(|field| self.follow_from(field.schema, rest, &field.path)));
                // A custom resource may keep anything there. In built-in types only `managedFields` and the like do.
                let is_open =
                    schema.keeps_unknown_fields || fields.iter().any(|field| field.schema.keeps_unknown_fields);
                outcome
                    .or(is_open.then_some(Ok(Leaf::Other)))
                    .unwrap_or_else(|| Err(no_such_field(&names[0], Vec::new())))
            }
            (Step::OrZero { fields, .. }, ..) => self.follow_from(schema, fields, at),
            (Step::Fields(_), Some(_), _) => Err(Mismatch::IsList(at.to_owned())),
            (Step::Filter(test), Some(items), _) => {
                for path in test.paths() {
                    self.follow_from(items, path, &format!("{at}[*]"))?;
                }
                self.follow_from(items, rest, &format!("{at}[*]"))
            }
            (_, Some(items), _) => self.follow_from(items, rest, &format!("{at}[*]")),
            (Step::Indexes(_) | Step::Slice { .. } | Step::Filter(_), None, _) => {
                Err(Mismatch::IsNoList(at.to_owned()))
            }
            _ if schema.properties.is_empty() && schema.values().is_none() => Err(Mismatch::HasNoFields(at.to_owned())),
            (Step::Wildcard, None, values) => {
                let fields = schema.properties.iter().map(|(name, field)| (&**name, field));
                let outcomes =
                    fields.chain(values.map(|values| ("*", values))).map(|(name, it)| follow_field(name, it));
                // Following every field could take exponential time in a recursive schema.
                let has_more_wildcards = rest.contains(&Step::Wildcard) && values.is_none();
                if has_more_wildcards { None } else { first_success(outcomes) }.unwrap_or(Ok(Leaf::Other))
            }
            (Step::Fields(names), None, values) => {
                let field = |name: &String| match (schema.property(name).or(values), schema.keeps_unknown_fields) {
                    (None, false) => {
                        Err(no_such_field(name, schema.properties.iter().map(|it| it.0.to_string()).collect()))
                    }
                    (field, _) => Ok(field),
                };
                let fields = names.iter().map(field).collect::<Result<Vec<_>, _>>()?;
                match (&names[..], &fields[..]) {
                    ([name], [Some(field)]) => follow_field(name, field),
                    // Following each of several names again and again could take exponential time.
                    _ if fields.iter().any(Option::is_none) || rest.iter().any(has_several_names) => Ok(Leaf::Other),
                    _ => {
                        let outcomes = names.iter().zip(fields.into_iter().flatten());
                        first_success(outcomes.map(|(name, field)| follow_field(name, field)))
                            .unwrap_or(Ok(Leaf::Other))
                    }
                }
            }
        }
    }

    /// A list stands for its elements.
    fn leaf(&self, schema: &'a Schema) -> Leaf {
        let schema = schema.items.as_deref().map_or(schema, |items| self.resolve(items));
        let example = ["name", "phase", "type"].into_iter().find(|name| schema.property(name).is_some());
        let example = example.or(schema.properties.first().map(|(name, _)| &**name));
        match (&*schema.r#type, &*schema.format) {
            ("object", _) => Leaf::Object { example: example.unwrap_or("KEY").to_owned() },
            ("string", "date-time") => Leaf::Time,
            ("integer" | "number", _) => Leaf::Number,
            ("boolean", _) => Leaf::Boolean,
            _ => Leaf::Other,
        }
    }

    /// Every field at any depth, the shallowest first.
    fn descendants(&self, schema: &'a Schema, at: &str) -> Vec<Descendant<'a>> {
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        let mut queue = VecDeque::from([(schema, at.to_owned())]);
        while let Some((schema, at)) = queue.pop_front() {
            let schema = self.resolve(schema);
            if !seen.insert(std::ptr::from_ref(schema)) {
                continue;
            }
            for (name, field) in &schema.properties {
                found.push(Descendant { name, path: join(&at, name), schema: field });
                queue.push_back((field, join(&at, name)));
            }
            queue.extend(schema.items.as_deref().or(schema.values()).map(|inner| (inner, format!("{at}[*]"))));
        }
        found
    }

    fn resolve(&self, mut schema: &'a Schema) -> &'a Schema {
        for _ in 0..MAX_REFERENCES {
            let link = &schema.all_of.first().unwrap_or(schema).reference;
            let Some(target) = link.rsplit('/').next().and_then(|name| self.document.components.schemas.get(name))
            else {
                break;
            };
            schema = target;
        }
        schema
    }
}

impl Schema {
    fn property(&self, name: &str) -> Option<&Self> {
        self.properties.iter().find(|(known, _)| **known == *name).map(|(_, schema)| schema)
    }

    /// The schema of a map's values.
    fn values(&self) -> Option<&Self> {
        if let AdditionalProperties::Of(schema) = self.additional_properties.as_deref()? { Some(schema) } else { None }
    }

    /// It says nothing of what is inside.
    fn is_opaque(&self) -> bool {
        let says_nothing = self.properties.is_empty() && self.items.is_none() && self.values().is_none();
        let allows_any = matches!(self.additional_properties.as_deref(), Some(AdditionalProperties::Allowed(true)));
        allows_any || says_nothing && matches!(&*self.r#type, "" | "object" | "array")
    }
}

fn has_several_names(step: &Step) -> bool {
    match step {
        Step::Fields(names) => names.len() > 1,
        Step::Filter(test) => test.paths().into_iter().flatten().any(has_several_names),
        _ => false,
    }
}

/// Or else the first failure.
fn first_success(outcomes: impl Iterator<Item = Result<Leaf, Mismatch>>) -> Option<Result<Leaf, Mismatch>> {
    let outcomes: Vec<_> = outcomes.collect();
    // The values may differ in type.
    if outcomes.iter().any(Result::is_ok) { Some(Ok(Leaf::Other)) } else { outcomes.into_iter().next() }
}

fn join(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent:.500}.{name:.100}") }
}
