//! Where a pager stands in a member's list, and which state of that list it reads. The parent module has the states.

use flate2::Crc;

use super::request::PageStart;
use crate::fleet::cursor::PagePosition;
use crate::members::MemberError;

pub struct Position {
    /// Of the next item.
    page: PagePosition,
    snapshot: Snapshot,
}

/// `consumed` is the checksum of the current page's consumed items.
enum Snapshot {
    Unknown { consumed: Crc, not_older_than: Option<String> },
    Versioned(String),
    Unversioned { consumed: Crc },
}

impl Position {
    /// Before the first item of the page in which `start` lies.
    pub fn at_page_of(start: &PageStart) -> Self {
        let snapshot = match start.version.as_str() {
            "" => Snapshot::Unknown { consumed: Crc::new(), not_older_than: start.not_older_than.clone() },
            version => Snapshot::Versioned(version.to_owned()),
        };
        Self { page: PagePosition { token: start.position.token.clone(), skip: 0 }, snapshot }
    }

    pub fn in_page(&self) -> &PagePosition {
        &self.page
    }

    /// Empty unless the snapshot is `Versioned`.
    pub fn version(&self) -> &str {
        if let Snapshot::Versioned(version) = &self.snapshot { version } else { "" }
    }

    pub fn is_unversioned(&self) -> bool {
        matches!(self.snapshot, Snapshot::Unversioned { .. })
    }

    /// Consumes one item. A page that has not sent its version lends the item's JSON.
    #[inline]
    pub fn advance(&mut self, json: &[u8]) {
        self.page.skip += 1;
        if let Snapshot::Unknown { consumed, .. } | Snapshot::Unversioned { consumed } = &mut self.snapshot {
            consumed.update(json.trim_ascii());
        }
    }

    /// Consumes the repeats of an item. Only a page that has sent its version has any.
    pub fn advance_by(&mut self, repeats: usize) {
        self.page.skip += repeats;
    }

    /// Takes in the version from the current page's metadata.
    pub fn confirm_version(&mut self, sent: &str) -> Result<(), MemberError> {
        if let Snapshot::Unknown { consumed, .. } = &mut self.snapshot {
            self.snapshot = match sent {
                "" => Snapshot::Unversioned { consumed: std::mem::take(consumed) },
                version => Snapshot::Versioned(version.to_owned()),
            };
        }
        // A continue token fixes the version of a later page. A first page must be checked.
        if self.page.token.is_empty() && self.version() != sent {
            return Err(MemberError::expired("it cannot list at an earlier version: list again"));
        }
        Ok(())
    }

    pub fn begin_page(&mut self, token: String) {
        self.page = PagePosition { token, skip: 0 };
        if let Snapshot::Unknown { consumed, .. } | Snapshot::Unversioned { consumed } = &mut self.snapshot {
            consumed.reset();
        }
    }

    /// What to request in order to get here again.
    pub fn to_start(&self) -> PageStart {
        let not_older_than = match &self.snapshot {
            Snapshot::Unknown { not_older_than, .. } => not_older_than.clone(),
            Snapshot::Versioned(_) | Snapshot::Unversioned { .. } => None,
        };
        PageStart { version: self.version().to_owned(), position: self.page.clone(), not_older_than }
    }

    /// Whether `other`, in another copy of the page, has consumed the same items.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.page == other.page && self.checksum() == other.checksum()
    }

    fn checksum(&self) -> Option<u32> {
        match &self.snapshot {
            Snapshot::Unknown { consumed, .. } | Snapshot::Unversioned { consumed } => Some(consumed.sum()),
            Snapshot::Versioned(_) => None,
        }
    }
}
