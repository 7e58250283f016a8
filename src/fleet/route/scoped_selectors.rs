//! The selectors that members get: the terms for all of them, and those such as `a!=b@east` for one alone.

use std::collections::HashMap;
use std::sync::Arc;

use crate::api::error::RequestError;
use crate::members::Member;
use crate::members::reader::Selectors;

/// For the length of the terms for all members, times the members that are asked. Each request holds that text.
const MAX_SENT_BYTES: usize = 4 << 20;
/// For the same length, times the members that have terms of their own. Each gets a parsed copy, which takes up to 40
/// times as much memory as the text.
const MAX_COPIED_BYTES: usize = 128 << 10;

#[derive(Default)]
pub struct ScopedSelectors<'a> {
    pub common: Selectors,
    own: HashMap<&'a str, Selectors>,
}

impl<'a> ScopedSelectors<'a> {
    /// The terms for this member alone, or with `None` for all.
    pub fn on(&mut self, member: Option<&'a str>) -> &mut Selectors {
        member.map_or(&mut self.common, |member| self.own.entry(member).or_default())
    }

    /// In the order of `members`.
    pub fn for_each_of(mut self, members: &[&Arc<Member>]) -> Result<Vec<Arc<Selectors>>, RequestError> {
        let length = self.common.labels.to_string().len() + self.common.fields.to_string().len();
        let with_own_terms = members.iter().filter(|member| self.own.contains_key(member.name())).count();
        check_size(length, members.len(), "that are asked", MAX_SENT_BYTES)?;
        check_size(length, with_own_terms, "that terms such as a!=b@CLUSTER name", MAX_COPIED_BYTES)?;
        let common = Arc::new(self.common);
        let selectors = |member: &&Arc<Member>| match self.own.remove(member.name()) {
            None => common.clone(),
            Some(mut own) => {
                own.labels.0.splice(..0, common.labels.0.iter().cloned());
                own.fields.0.splice(..0, common.fields.0.iter().cloned());
                Arc::new(own)
            }
        };
        Ok(members.iter().map(selectors).collect())
    }
}

fn check_size(length: usize, clusters: usize, which: &str, limit: usize) -> Result<(), RequestError> {
    if length.saturating_mul(clusters) <= limit {
        return Ok(());
    }
    Err(RequestError::malformed(format!(
        "the selectors are too long: {length} bytes for each of the {clusters} clusters {which} make more than {} KiB",
        limit >> 10
    )))
}
