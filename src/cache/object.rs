//! One object in memory: its compressed JSON, and a summary that is not compressed. Neighbours share the part of the summary
//! that is the same.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;

use super::cells;
use super::dictionary::Dictionaries;
use super::error::{CacheError, parse_version};
use super::frames::{Base, Frame};
use super::indexed_fields::{IndexedField, index_fields};
use super::packed::{self, Parts};
use super::summary::ResourceFields;
use super::type_info::TypeInfo;
use super::usage::{ALLOCATION_BYTES, Held, Usage};
use crate::api::json::quote;
use crate::api::json_parts::{Field, any_field, exact_to_text, fields, to_text};
use crate::query::{MAX_WORK, Work};
use crate::workloads::health::Health;

/// The two counts of an `Arc`, two allocations, and a place in a list that is partly empty.
const OVERHEAD_BYTES: usize = 16 + 2 * ALLOCATION_BYTES + 20;

pub struct CachedObject {
    /// The key, the own values, the cells, and the two frames, which are empty if it is its own base.
    parts: Box<[u8]>,
    pub common: Arc<Common>,
    pub version: u64,
    pub digest: Digest,
    /// Where the metadata begins in the first frame.
    pub metadata_at: u32,
    /// Where the name begins in the key.
    name_at: u8,
    /// `None` if a query must assess the object itself: time will change its health, or the rules take too much work.
    pub health: Option<Health>,
    pub head: Head,
    /// Whether every cell can be told at a later time.
    pub has_cells: bool,
}

pub struct Common {
    /// The common values, the labels' keys and values in turn, the row's other fields, and the requests and limits.
    parts: Box<[u8]>,
    /// That of the `ResourceFields` from which those were worked out.
    resources_digest: u64,
    base: Arc<Base>,
    held: Held,
}

/// What an object has before its metadata.
#[derive(Clone, Copy, PartialEq)]
pub enum Head {
    /// `kind` and `apiVersion`, in the order of a built-in type, whose items lack them in a list.
    BuiltIn,
    /// No more than `apiVersion` and `kind`.
    TypeMeta,
    Other,
}

/// A Table's row with its whole object, as the member sent it. Its JSON has been validated.
pub struct Row<'a> {
    /// `NAMESPACE/NAME` or `NAME`. Members list objects in the order of these bytes.
    pub key: String,
    pub version: u64,
    /// Of the whole object, and so of its uid and version too.
    pub digest: Digest,
    name_at: u8,
    object: &'a [u8],
    fields: Vec<IndexedField<'a>>,
    metadata: Range<usize>,
    head: Head,
    labels: &'a [u8],
    cells: &'a [u8],
    /// Each after a comma.
    other_fields: Vec<u8>,
}

/// Tells whether two texts are the same. Another release may compute another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(u64);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(bytes);
        Self(hasher.finish())
    }

    pub fn as_number(self) -> i64 {
        self.0.cast_signed()
    }
}

/// A row's own fields.
struct RowParts<'a> {
    object: Option<&'a [u8]>,
    cells: &'a [u8],
    other_fields: Vec<u8>,
}

impl<'a> RowParts<'a> {
    fn of(json: &'a [u8]) -> Self {
        let mut parts = Self { object: None, cells: b"[]", other_fields: Vec::new() };
        for (key, value) in fields(json) {
            match &*key {
                b"object" => parts.object = Some(value),
                b"cells" => parts.cells = value,
                _ => {
                    let key = quote(&String::from_utf8_lossy(&key));
                    parts.other_fields.extend([b",", key.as_bytes(), b":", value].concat());
                }
            }
        }
        parts
    }
}

struct MetadataParts<'a> {
    namespace: Option<Cow<'a, str>>,
    name: Option<Cow<'a, str>>,
    version: Option<Cow<'a, str>>,
    labels: &'a [u8],
}

impl<'a> MetadataParts<'a> {
    fn of(fields: &[Field<'a>]) -> Self {
        let mut parts = Self { namespace: None, name: None, version: None, labels: b"{}" };
        for (key, value) in fields {
            match &**key {
                b"namespace" => parts.namespace = exact_to_text(value),
                b"name" => parts.name = exact_to_text(value),
                b"resourceVersion" => parts.version = exact_to_text(value),
                b"labels" => parts.labels = value,
                _ => {}
            }
        }
        parts
    }
}

impl<'a> Row<'a> {
    pub fn parse(json: &'a [u8], is_namespaced: bool) -> Result<Self, CacheError> {
        let unusable = || CacheError::Unsupported("a row of its Table lacks the object, its name or its version");
        let RowParts { object, cells, other_fields } = RowParts::of(json);
        let object = object.ok_or_else(unusable)?;
        let fields = index_fields(object).ok_or_else(unusable)?;

        let (before, rest) =
            fields.split_at(fields.iter().position(|field| *field.key == *b"metadata").ok_or_else(unusable)?);
        let head = match before.first() {
            _ if before.iter().any(|field| !matches!(&*field.key, b"kind" | b"apiVersion")) => Head::Other,
            Some(field) if *field.key == *b"kind" => Head::BuiltIn,
            _ => Head::TypeMeta,
        };

        let metadata = rest[0].span.clone();
        let MetadataParts { namespace, name, version, labels } = MetadataParts::of(&rest[0].fields);

        let name = name.filter(|name| !name.is_empty() && !name.contains('/')).ok_or_else(unusable)?;
        let key = match namespace.filter(|namespace| !namespace.is_empty() && !namespace.contains('/')) {
            Some(namespace) if is_namespaced => format!("{namespace}/{name}"),
            None if !is_namespaced => name.to_string(),
            _ => return Err(unusable()),
        };

        Ok(Self {
            name_at: u8::try_from(key.len() - name.len()).map_err(|_| unusable())?,
            version: parse_version(&version.ok_or_else(unusable)?)?,
            digest: Digest::of(object),
            head,
            fields,
            key,
            object,
            metadata,
            labels,
            cells,
            other_fields,
        })
    }
}

impl CachedObject {
    pub fn new(
        row: &Row<'_>,
        info: &TypeInfo,
        dictionaries: &Dictionaries,
        usage: &Arc<Usage>,
        neighbours: [Option<&Self>; 2],
    ) -> Result<Arc<Self>, CacheError> {
        let [own_paths, common_paths] = &info.summary;
        let mut common = Vec::with_capacity(1000);
        packed::push_with(&mut common, |out| common_paths.pack(&row.fields, out));
        packed::push_with(&mut common, |out| {
            any_field(row.labels, |key, value| {
                packed::push(out, key);
                packed::push(out, to_text(value).unwrap_or_default().as_bytes());
                false
            });
        });

        packed::push(&mut common, &row.other_fields);
        let neighbours = || neighbours.into_iter().flatten().map(|neighbour| &neighbour.common);
        let resources = ResourceFields::of(&info.served.path, info.served.group_kind(), row.object);
        match neighbours().find(|neighbour| neighbour.resources_digest == resources.digest) {
            Some(same) => packed::push(&mut common, same.resources().0),
            None => packed::push_with(&mut common, |out| resources.pack(out)),
        }

        let plain: [&[u8]; 2] = row.object.split_at(row.metadata.end).into();
        let nearest = neighbours().find(|it| *it.parts == *common).or_else(|| neighbours().next());
        let (base, frames) =
            match nearest.and_then(|nearest| Some((nearest.base.clone(), nearest.base.compress_other(plain)?))) {
                Some(shared) => shared,
                None => {
                    let base = Base::new(plain, dictionaries, usage);
                    (base.ok_or(CacheError::Unsupported("an object cannot be compressed"))?, Default::default())
                }
            };
        let common =
            nearest.filter(|it| *it.parts == *common && Arc::ptr_eq(&it.base, &base)).cloned().unwrap_or_else(|| {
                let held = usage.hold(common.len() + size_of::<Common>() + OVERHEAD_BYTES);
                Arc::new(Common { parts: common.as_slice().into(), resources_digest: resources.digest, base, held })
            });

        let mut parts = Vec::with_capacity(1000);
        let mut has_cells = false;
        packed::push(&mut parts, row.key.as_bytes());
        packed::push_with(&mut parts, |out| own_paths.pack(&row.fields, out));
        packed::push_with(&mut parts, |out| {
            let name = &row.key[row.name_at.into()..];
            has_cells =
                info.cell_rules.as_ref().is_some_and(|rules| cells::pack(row.cells, rules, row.object, name, out));
        });

        frames.iter().for_each(|frame| packed::push(&mut parts, frame));
        let status =
            info.health.assess_json(info.served.group_kind(), row.object, Timestamp::now(), &Work::new(MAX_WORK));
        let object = Self {
            // A copy has the exact size. Shrinking the buffer would leave a hole beside each object.
            parts: parts.as_slice().into(),
            common,
            version: row.version,
            digest: row.digest,
            metadata_at: row.metadata.start as u32,
            name_at: row.name_at,
            health: status.ok().filter(|status| status.valid_until.is_none()).map(|status| status.health),
            head: row.head,
            has_cells,
        };
        usage.add(object.own_bytes());
        Ok(Arc::new(object))
    }

    /// What is shared counts for the object that is the base.
    pub fn bytes(&self) -> usize {
        let is_base = Parts(&self.parts).at(3).is_empty();
        self.own_bytes() + if is_base { self.common.held.bytes() + self.common.base.held.bytes() } else { 0 }
    }

    fn own_bytes(&self) -> usize {
        self.parts.len() + size_of::<Self>() + OVERHEAD_BYTES
    }

    pub fn key(&self) -> &[u8] {
        Parts(&self.parts).at(0)
    }

    pub fn name(&self) -> &str {
        packed::text(&self.key()[self.name_at.into()..])
    }

    pub fn namespace(&self) -> Option<&str> {
        Some(packed::text(&self.key()[..self.name_at.checked_sub(1)?.into()]))
    }

    /// By the index in the type's own `SummaryPaths`.
    pub fn values(&self, index: usize) -> Parts<'_> {
        Parts(self.all_values().at(index))
    }

    pub fn all_values(&self) -> Parts<'_> {
        Parts(Parts(&self.parts).at(1))
    }

    /// Reads a byte of each cache line in which the key and the own values mostly lie, and if asked the cells.
    #[inline]
    pub fn touch(&self, with_cells: bool) -> u8 {
        let byte_at = |offset: usize| self.parts.get(offset).copied().unwrap_or(0);
        let of_cells = if with_cells { byte_at(128) ^ byte_at(192) ^ byte_at(256) } else { 0 };
        byte_at(0) ^ byte_at(64) ^ of_cells
    }

    pub fn cells(&self) -> &[u8] {
        Parts(&self.parts).at(2)
    }

    pub fn write(&self, frame: Frame, out: &mut Vec<u8>) -> Option<()> {
        self.common.base.write(frame, Parts(&self.parts).at(3 + frame as usize), out)
    }
}

impl Drop for CachedObject {
    fn drop(&mut self) {
        self.common.held.usage.release(self.own_bytes());
    }
}

impl Common {
    #[inline]
    pub fn touch(&self) -> u8 {
        self.parts.first().copied().unwrap_or(0)
    }

    /// By the index in the type's common `SummaryPaths`.
    pub fn values(&self, index: usize) -> Parts<'_> {
        Parts(Parts(Parts(&self.parts).at(0)).at(index))
    }

    pub fn label(&self, wanted: &str) -> Option<&str> {
        let mut labels = Parts(Parts(&self.parts).at(1));
        while let (Some(key), Some(value)) = (labels.next(), labels.next()) {
            if key == wanted.as_bytes() {
                return Some(packed::text(value));
            }
        }
        None
    }

    /// As `ResourceFields` packed them.
    pub fn resources(&self) -> Parts<'_> {
        Parts(Parts(&self.parts).at(3))
    }

    /// The row's fields besides `cells` and `object`, each after a comma.
    pub fn other_row_fields(&self) -> &[u8] {
        Parts(&self.parts).at(2)
    }
}
