//! The pages that are being read ahead, by the request that will ask for each.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use tokio::sync::oneshot;

use super::route::Target;
use crate::memory::Charge;

/// A digest of all that decides what a page holds and who may see it.
pub type PageKey = [u8; 32];

#[derive(Default)]
pub struct NextPages(Mutex<HashMap<PageKey, NextPage>>);

pub struct NextPage {
    /// The members that the user could list when the reading began.
    pub targets: Arc<[Target]>,
    /// It is closed if the page cannot be read.
    pub page: oneshot::Receiver<FinishedPage>,
    /// Tells the reader that its client has come back.
    pub asked_for: oneshot::Sender<()>,
}

pub struct FinishedPage {
    pub chunks: Vec<Bytes>,
    pub memory: Charge,
    /// The members that were asked.
    pub answered: Vec<String>,
    pub warnings: Vec<String>,
}

impl NextPages {
    /// Returns false if another list of the same user has come to the same token, and reads that page already.
    pub fn insert(&self, key: PageKey, page: NextPage) -> bool {
        let mut pages = self.pages();
        !pages.contains_key(&key) && pages.insert(key, page).is_none()
    }

    pub fn take(&self, key: &PageKey) -> Option<NextPage> {
        self.pages().remove(key)
    }

    fn pages(&self) -> MutexGuard<'_, HashMap<PageKey, NextPage>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
