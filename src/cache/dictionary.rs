//! One type's zstd dictionaries, which all members share.
//!
//! The first is trained on the first objects, which are few and alike. Each later one is trained on a sample of sixteen times
//! as many. An object keeps the dictionary that it was compressed with.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arc_swap::ArcSwapOption;
use zstd_safe::{CDict, DDict};

use super::usage::{Held, Usage};

pub const LEVEL: i32 = 3;
const FIRST_ROUND_OBJECTS: u64 = 256;
const OBJECTS_SAMPLED: u64 = 1024;
/// Of one frame's plain bytes.
const MAX_SAMPLE_BYTES: usize = 8 << 10;
const MAX_SAMPLES_BYTES: usize = 4 << 20;
/// A dictionary from less would save less than its own tables take.
const MIN_SAMPLES_BYTES: usize = 32 << 10;
const SAMPLE_BYTES_PER_DICTIONARY_BYTE: usize = 8;

pub struct Dictionaries {
    usage: Arc<Usage>,
    current: ArcSwapOption<Compressor>,
    round: Mutex<Round>,
}

pub struct Compressor {
    pub tables: CDict<'static>,
    pub dictionary: Arc<Dictionary>,
    _held: Held,
}

pub struct Dictionary {
    pub tables: DDict<'static>,
    _held: Held,
}

/// The objects from which the next dictionary will be trained.
struct Round {
    length: u64,
    seen: u64,
    samples: Vec<u8>,
    sizes: Vec<usize>,
    held: Held,
}

impl Round {
    fn new(length: u64, usage: &Arc<Usage>) -> Self {
        Self { length, seen: 0, samples: Vec::new(), sizes: Vec::new(), held: usage.hold(0) }
    }

    fn train(self) -> Option<Compressor> {
        let usage = &self.held.usage;
        let mut content = Vec::with_capacity(self.samples.len() / SAMPLE_BYTES_PER_DICTIONARY_BYTE);
        zstd_safe::train_from_buffer(&mut content, &self.samples, &self.sizes).ok()?;
        let tables = CDict::try_create(&content, LEVEL)?;
        let to_decompress = DDict::try_create(&content)?;
        if !usage.has_room_to_load(tables.sizeof() + to_decompress.sizeof()) {
            return None;
        }
        let dictionary = Arc::new(Dictionary { _held: usage.hold(to_decompress.sizeof()), tables: to_decompress });
        Some(Compressor { _held: usage.hold(tables.sizeof()), tables, dictionary })
    }
}

impl Dictionaries {
    pub fn new(usage: Arc<Usage>) -> Self {
        Self { current: ArcSwapOption::empty(), round: Mutex::new(Round::new(FIRST_ROUND_OBJECTS, &usage)), usage }
    }

    /// `None` until a dictionary has been trained.
    pub fn current(&self) -> Option<Arc<Compressor>> {
        self.current.load_full()
    }

    /// To be called with the plain frames of each object that is compressed with a dictionary.
    pub fn observe(&self, frames: [&[u8]; 2]) {
        let mut round = self.round();
        round.seen += 1;
        let max_bytes = (self.usage.limit / 32).min(MAX_SAMPLES_BYTES);
        if round.seen.is_multiple_of(round.length.div_ceil(OBJECTS_SAMPLED)) {
            for sample in frames.map(|frame| &frame[..frame.len().min(MAX_SAMPLE_BYTES)]) {
                if round.samples.len() + sample.len() <= max_bytes {
                    round.samples.extend_from_slice(sample);
                    round.sizes.push(sample.len());
                }
            }
            let bytes = round.samples.len();
            round.held.resize(bytes);
        }
    }

    /// Trains the next dictionary if enough objects have been observed. That takes up to a second, on another thread.
    pub fn train_if_due(self: &Arc<Self>) -> Option<tokio::task::JoinHandle<()>> {
        let mut round = self.round();
        if round.seen < round.length {
            return None;
        }

        let next = Round::new(round.length.saturating_mul(16), &self.usage);
        let finished = std::mem::replace(&mut *round, next);
        let dictionaries = self.clone();
        (finished.samples.len() >= MIN_SAMPLES_BYTES).then(|| {
            tokio::task::spawn_blocking(move || {
                finished
                    .train()
                    .into_iter()
                    .for_each(|compressor| dictionaries.current.store(Some(Arc::new(compressor))));
            })
        })
    }

    fn round(&self) -> MutexGuard<'_, Round> {
        self.round.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
