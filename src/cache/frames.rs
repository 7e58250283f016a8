//! An object's JSON, in two zstd frames. The first ends with the metadata, which is all that a Table or a metadata list needs.
//!
//! Neighbours in the order of names are mostly replicas of one workload. So one of them is the base, which is compressed
//! with the type's dictionary, and the others are compressed with the base in place of a dictionary.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use zstd_safe::{CCtx, DCtx, SafeResult};

use super::dictionary::{Dictionaries, Dictionary, LEVEL};
use super::usage::{ALLOCATION_BYTES, Held, Usage};

/// Each thread keeps the last base that it decompressed, so a larger object is the base of no other.
const MAX_SHARED_BYTES: usize = 128 << 10;
/// For each frame. What differs from a base is mostly random ids, on which a higher level gains nothing. The first frame has
/// so few that it does without a Huffman table, which would have to be built again for each row of a Table.
const LEVELS_WITH_BASE: [i32; 2] = [-1, 1];

#[derive(Clone, Copy)]
pub enum Frame {
    UpToMetadata,
    AfterMetadata,
}

const FRAMES: [Frame; 2] = [Frame::UpToMetadata, Frame::AfterMetadata];

pub struct Base {
    id: u64,
    frames: [Box<[u8]>; 2],
    is_shareable: bool,
    dictionary: Option<Arc<Dictionary>>,
    pub held: Held,
}

struct Contexts {
    compressor: CCtx<'static>,
    decompressor: DCtx<'static>,
    /// For each frame, the id of a base and its plain bytes.
    last_base: [(Option<u64>, Vec<u8>); 2],
}

thread_local! {
    static CONTEXTS: RefCell<Contexts> =
        RefCell::new(Contexts { compressor: CCtx::create(), decompressor: DCtx::create(), last_base: Default::default() });
}

impl Base {
    pub fn new(plain: [&[u8]; 2], dictionaries: &Dictionaries, usage: &Arc<Usage>) -> Option<Arc<Self>> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        dictionaries.observe(plain);
        let current = dictionaries.current();
        let [first, second] = plain.map(|plain| {
            CONTEXTS.with_borrow_mut(|Contexts { compressor, .. }| {
                compress(plain, |frame| match &current {
                    Some(current) => compressor.compress_using_cdict(frame, plain, &current.tables),
                    None => compressor.compress(frame, plain, LEVEL),
                })
            })
        });

        let frames: [Box<[u8]>; 2] = [first?.into(), second?.into()];
        Some(Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            held: usage.hold(frames[0].len() + frames[1].len() + size_of::<Self>() + 4 * ALLOCATION_BYTES),
            frames,
            is_shareable: plain[0].len() + plain[1].len() <= MAX_SHARED_BYTES,
            dictionary: current.map(|current| current.dictionary.clone()),
        }))
    }

    /// Another object's frames, unless it is too unlike this base to gain from it.
    pub fn compress_other(&self, plain: [&[u8]; 2]) -> Option<[Vec<u8>; 2]> {
        if !self.is_shareable || plain[0].len() + plain[1].len() > MAX_SHARED_BYTES {
            return None;
        }
        let [first, second] = FRAMES.map(|frame| {
            CONTEXTS.with_borrow_mut(|contexts| {
                self.load(frame, contexts)?;
                let plain = plain[frame as usize];
                let base = &contexts.last_base[frame as usize].1;
                compress(plain, |out| {
                    contexts.compressor.compress_using_dict(out, plain, base, LEVELS_WITH_BASE[frame as usize])
                })
            })
        });
        Some([first?, second?]).filter(|[first, second]| first.len() + second.len() < self.held.bytes() * 2 / 3)
    }

    /// Appends one frame of the object of which `compressed` is that frame. If that is empty, the object is the base itself.
    pub fn write(&self, frame: Frame, compressed: &[u8], out: &mut Vec<u8>) -> Option<()> {
        CONTEXTS.with_borrow_mut(|contexts| {
            if compressed.is_empty() {
                return self.decompress(frame, &mut contexts.decompressor, out);
            }
            self.load(frame, contexts)?;
            let base = &contexts.last_base[frame as usize].1;
            decompress(compressed, out, |room| contexts.decompressor.decompress_using_dict(room, compressed, base))
        })
    }

    fn load(&self, frame: Frame, contexts: &mut Contexts) -> Option<()> {
        let (id, plain) = &mut contexts.last_base[frame as usize];
        if *id != Some(self.id) {
            *id = None;
            plain.clear();
            self.decompress(frame, &mut contexts.decompressor, plain)?;
            *id = Some(self.id);
        }
        Some(())
    }

    fn decompress(&self, frame: Frame, context: &mut DCtx<'static>, out: &mut Vec<u8>) -> Option<()> {
        let compressed = &self.frames[frame as usize];
        decompress(compressed, out, |room| match &self.dictionary {
            Some(dictionary) => context.decompress_using_ddict(room, compressed, &dictionary.tables),
            None => context.decompress(room, compressed),
        })
    }
}

/// The frame has the exact size. A large allocation for each object would also slow down all the small ones.
pub fn compress(plain: &[u8], run: impl FnOnce(&mut Vec<u8>) -> SafeResult) -> Option<Vec<u8>> {
    thread_local! {
        static BUFFER: RefCell<Vec<u8>> = RefCell::default();
    }
    BUFFER.with_borrow_mut(|buffer| {
        buffer.reserve(zstd_safe::compress_bound(plain.len()));
        let frame = run(buffer).ok().map(|_| buffer.clone());
        buffer.clear();
        buffer.shrink_to(MAX_SHARED_BYTES);
        frame
    })
}

pub fn decompress(frame: &[u8], out: &mut Vec<u8>, run: impl FnOnce(&mut [u8]) -> SafeResult) -> Option<()> {
    let start = out.len();
    let length = zstd_safe::get_frame_content_size(frame).ok()?? as usize;
    // With some room to spare, zstd copies the last bytes in blocks too.
    out.resize(start + length + 64, 0);
    let outcome = run(&mut out[start..]);
    out.truncate(start + length);
    outcome.ok().map(drop)
}
