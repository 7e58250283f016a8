//! What a viewer holds besides the members' versions. It travels in resource versions and continue tokens.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ViewerState {
    /// Their names.
    #[serde(rename = "p")]
    pub placeholders: BTreeSet<String>,
    /// By name, the members of which it holds only some objects.
    #[serde(rename = "m")]
    pub partial: BTreeMap<String, Progress>,
}

/// The names in JSON are short, since every event repeats them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Progress {
    #[serde(rename = "d")]
    Deleting(Deletion),
    /// The viewer has the first `sent` objects of the list at this version.
    #[serde(rename = "a")]
    Adding {
        #[serde(rename = "v")]
        version: String,
        #[serde(rename = "n")]
        sent: usize,
    },
}

/// The viewer is being told to drop a member's objects, in the order of their keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deletion {
    /// At which it held them. Empty if that is unknown.
    #[serde(rename = "v")]
    pub version: String,
    /// The last key that it has dropped.
    #[serde(rename = "k")]
    pub after: String,
    /// How many watches in a row have not known the keys.
    #[serde(rename = "n")]
    pub attempts: u8,
}

impl ViewerState {
    pub fn is_empty(&self) -> bool {
        self.placeholders.is_empty() && self.partial.is_empty()
    }
}

impl Progress {
    pub fn deleting(version: String) -> Self {
        Self::Deleting(Deletion { version, ..Deletion::default() })
    }
}
