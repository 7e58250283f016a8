//! A cached object as a query reads it. Nothing is decompressed until the summary does not suffice.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use jiff::Timestamp;

use super::cells;
use super::frames::Frame;
use super::object::{CachedObject, Common, Head};
use super::packed;
use super::reads::Reads;
use super::render::Renderer;
use super::summary::{COMMON_KEYS, OWN_KEYS, TOO_COSTLY};
use crate::query::{Item, Named, ResourceKey, StoredItem, Summarized, Work};

pub struct CachedItem<'a> {
    object: &'a Arc<CachedObject>,
    renderer: &'a Arc<Renderer>,
    now: Timestamp,
    /// Those that may be passed over with it.
    following: &'a [Arc<CachedObject>],
    reads: Cell<Reads>,
    repeats: OnceCell<usize>,
    up_to_metadata: OnceCell<Option<Vec<u8>>>,
    after_metadata: OnceCell<Option<Vec<u8>>>,
    whole: OnceCell<Option<Vec<u8>>>,
}

impl<'a> CachedItem<'a> {
    pub fn new(object: &'a Arc<CachedObject>, renderer: &'a Arc<Renderer>, now: Timestamp) -> Self {
        Self {
            object,
            renderer,
            now,
            following: &[],
            reads: Cell::default(),
            repeats: OnceCell::new(),
            up_to_metadata: OnceCell::new(),
            after_metadata: OnceCell::new(),
            whole: OnceCell::new(),
        }
    }

    pub fn followed_by(self, following: &'a [Arc<CachedObject>]) -> Self {
        Self { following, ..self }
    }

    fn note(&self, add: impl FnOnce(&mut Reads)) {
        let mut reads = self.reads.get();
        add(&mut reads);
        self.reads.set(reads);
    }

    pub fn was_decompressed(&self) -> bool {
        [&self.up_to_metadata, &self.after_metadata, &self.whole].iter().any(|json| json.get().is_some())
    }
}

impl Item for CachedItem<'_> {
    fn object_with(&self, field: Option<&str>, work: &Work) -> Option<&[u8]> {
        self.note(|reads| reads.identity = true);
        let object = self.object;
        let mut json = Vec::new();
        let decompress = |frame, json: &mut Vec<u8>| {
            let before = json.len();
            object.write(frame, json).inspect(|()| work.add(json.len() - before))
        };

        let part = match field {
            Some("metadata") => self.up_to_metadata.get_or_init(|| {
                decompress(Frame::UpToMetadata, &mut json)?;
                json.push(b'}');
                Some(json)
            }),
            Some(field) if object.head != Head::Other && !matches!(field, "kind" | "apiVersion") => {
                self.after_metadata.get_or_init(|| {
                    // The frame goes on after a field.
                    json.extend_from_slice(br#"{"metadata":0"#);
                    decompress(Frame::AfterMetadata, &mut json).map(|()| json)
                })
            }
            _ => self.whole.get_or_init(|| {
                decompress(Frame::UpToMetadata, &mut json)?;
                decompress(Frame::AfterMetadata, &mut json).map(|()| json)
            }),
        };
        part.as_deref()
    }

    fn cell(&self, index: usize, _work: &Work) -> Option<Cow<'_, str>> {
        self.note(|reads| reads.add_cell(self.object, index));
        cells::text(self.object.cells(), index, self.object.name(), self.now)
    }

    fn any_summarized(&self, key: Summarized<'_>, visit: &mut dyn FnMut(&str) -> bool) -> Option<bool> {
        match key {
            Summarized::Named(named) => self.any_named(named, visit),
            Summarized::Label(label) => Some(self.common().label(label).is_some_and(visit)),
            Summarized::Resource(key) => Some(self.resource(key)?.is_some_and(visit)),
        }
    }

    fn stored(&self) -> Option<Box<dyn StoredItem>> {
        self.note(|reads| reads.identity = true);
        Some(Box::new(Stored { object: self.object.clone(), renderer: self.renderer.clone() }))
    }

    fn repeats(&self) -> usize {
        *self.repeats.get_or_init(|| self.reads.get().count_repeats(self.object, self.following))
    }
}

struct Stored {
    object: Arc<CachedObject>,
    renderer: Arc<Renderer>,
}

impl StoredItem for Stored {
    fn to_json(&self) -> Option<Vec<u8>> {
        let mut json = Vec::new();
        self.renderer.write(&*self.object, Timestamp::now(), &mut json).ok().map(|()| json)
    }
}

impl CachedItem<'_> {
    fn common(&self) -> &Common {
        self.note(|reads| reads.common = true);
        &self.object.common
    }

    /// `None` if the object must be read.
    fn resource(&self, key: &ResourceKey) -> Option<Option<&str>> {
        let mut parts = Some(self.common().resources()).filter(|parts| parts.0 != TOO_COSTLY)?;
        while let (Some(bound), Some(name), Some(value)) = (parts.next(), parts.next(), parts.next()) {
            if name == key.name.as_bytes() && bound == key.bound.name().as_bytes() {
                return Some(Some(packed::text(value)));
            }
        }
        Some(None)
    }

    fn any_named(&self, key: Named, visit: &mut dyn FnMut(&str) -> bool) -> Option<bool> {
        let object = self.object;
        let index_in = |keys: [Named; 3]| keys.iter().position(|known| *known == key);
        Some(match key {
            Named::Name | Named::QualifiedName => {
                self.note(|reads| reads.identity = true);
                visit(object.name())
            }
            Named::Namespace => {
                self.note(|reads| reads.namespace = true);
                object.namespace().is_some_and(visit)
            }
            Named::Health => {
                self.note(|reads| reads.health = true);
                visit(object.health?.name())
            }
            _ => match index_in(OWN_KEYS) {
                Some(index) => {
                    self.note(|reads| reads.add_own_values(index));
                    object.values(index).texts().any(visit)
                }
                None => {
                    let values = self.common().values(index_in(COMMON_KEYS)?);
                    if values.0 == TOO_COSTLY {
                        return None;
                    }
                    values.texts().any(visit)
                }
            },
        })
    }
}
