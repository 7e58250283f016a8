//! A cached object as a query reads it. Nothing is decompressed until the summary does not suffice.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use jiff::Timestamp;

use super::cells;
use super::frames::Frame;
use super::object::{CachedObject, Common, Head};
use super::packed;
use super::render::Renderer;
use super::sorted_objects::Entry;
use super::summary::{COMMON_KEYS, OWN_KEYS, TOO_COSTLY};
use super::summary_parts::SummaryParts;
use crate::query::{Item, Named, ResourceKey, StoredItem, Summarized, Work};

pub struct CachedItem<'a> {
    object: &'a Arc<CachedObject>,
    renderer: &'a Arc<Renderer>,
    now: Timestamp,
    /// Those that may be passed over with it.
    following: &'a [Entry],
    read: Cell<SummaryParts>,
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
            read: Cell::default(),
            repeats: OnceCell::new(),
            up_to_metadata: OnceCell::new(),
            after_metadata: OnceCell::new(),
            whole: OnceCell::new(),
        }
    }

    pub fn followed_by(self, following: &'a [Entry]) -> Self {
        Self { following, ..self }
    }

    pub fn read_parts(&self) -> SummaryParts {
        self.read.get()
    }

    fn note_read(&self, part: SummaryParts) {
        self.read.set(self.read.get() | part);
    }

    pub fn was_decompressed(&self) -> bool {
        [&self.up_to_metadata, &self.after_metadata, &self.whole].iter().any(|json| json.get().is_some())
    }
}

impl Item for CachedItem<'_> {
    fn object_with(&self, field: Option<&str>, work: &Work) -> Option<&[u8]> {
        self.note_read(SummaryParts::IDENTITY);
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
        self.note_read(SummaryParts::cell(index));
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
        self.note_read(SummaryParts::IDENTITY);
        Some(Box::new(Stored { object: self.object.clone(), renderer: self.renderer.clone() }))
    }

    fn repeats(&self) -> usize {
        let read = self.read.get();
        let is_repeat = |entry: &&Entry| !entry.differences.intersects(read);
        *self.repeats.get_or_init(|| self.following.iter().take_while(is_repeat).count())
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
        self.note_read(SummaryParts::COMMON);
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
                self.note_read(SummaryParts::IDENTITY);
                visit(object.name())
            }
            Named::Namespace => {
                self.note_read(SummaryParts::NAMESPACE);
                object.namespace().is_some_and(visit)
            }
            Named::Health => {
                self.note_read(SummaryParts::HEALTH);
                visit(object.health?.name())
            }
            _ => match index_in(OWN_KEYS) {
                Some(index) => {
                    self.note_read(SummaryParts::own_values(index));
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
