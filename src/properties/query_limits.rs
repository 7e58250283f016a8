//! What holds of a query's work and memory, on any object. The limits are small, so that small inputs meet them.

use std::cell::Cell;

use super::nested::{self, Nested};
use crate::api::error::OverBudget;
use crate::api::json::object_length;
use crate::api::path::Path;
use crate::query::{
    self, Counts, FieldQuery, Groups, JsonItem, QueryContext, QueryLimit, SortPosition, Subject, Top, Work,
};
use crate::workloads::group_kind::GroupKind;
use jiff::Timestamp;

const FIRST_WORK_LIMIT: usize = 16 << 10;
const WORK_LIMIT: usize = 1 << 20;
const MEMORY_LIMIT: usize = 512 << 10;
/// The tree of an object that is too small to be measured.
const SMALL_TREE_BYTES: usize = 2 << 20;
const FIXED_BYTES: usize = 16 << 10;

/// Runs a job, and returns the most that it had allocated at once.
pub type PeakOf<'a> = dyn Fn(&mut dyn FnMut()) -> usize + 'a;

/// What a query has made of an object that it got twice.
#[derive(Debug, PartialEq)]
pub enum Answer {
    NoMatch,
    Counts(Vec<u64>),
    Top(usize),
}

struct Evaluation<'a> {
    query: &'a FieldQuery,
    object: &'a [u8],
    counts: Counts<'a>,
    top: Top<'a, Vec<u8>>,
    collected: usize,
    for_one_item: Cell<usize>,
}

/// The input is a field selector, a line break, a JSON value, the byte 255 and a recipe for `nested::build`.
///
/// The query stops at its work limit, allocates no more than it has charged, and gives the same answer if it is first
/// interrupted by a lower limit. Returns that answer, or `None` if there is no query or no object.
pub fn check(input: &[u8], peak_of: &PeakOf<'_>) -> Option<Result<Answer, QueryLimit>> {
    let mut parts = input.splitn(2, |byte| *byte == 0xff);
    let text = String::from_utf8_lossy(parts.next()?);
    let (selector, value) = text.split_once('\n').unwrap_or((&text, "{}"));
    let Nested { selector, object } = nested::build(selector, value, parts.next().unwrap_or_default());
    let path = Path::parse("/api/v1/pods").unwrap().resource().unwrap();
    let query = query::parse(&selector, &path, false).ok()?.query;
    let object = &object.as_bytes()[..object_length(object.as_bytes()).ok()?];

    let mut direct = Evaluation::new(&query, object);
    let mut outcome = Ok(false);
    let peak = peak_of(&mut || outcome = direct.add(WORK_LIMIT).and_then(|_| direct.add(WORK_LIMIT)));
    // One value at a time is unescaped, in a buffer that may double, and is then copied.
    let uncharged = FIXED_BYTES
        + 4 * object.len()
        + if ["health", "requests", "limits"].iter().any(|key| selector.contains(key)) { SMALL_TREE_BYTES } else { 0 };
    let charged = direct.collected + direct.for_one_item.get();
    assert!(peak <= charged + uncharged, "{peak} bytes were allocated and {charged} charged");
    let answer = outcome.map(|matches| direct.into_answer(matches));

    let mut interrupted = Evaluation::new(&query, object);
    let mut add = || match interrupted.add(FIRST_WORK_LIMIT) {
        Err(QueryLimit::Work) => interrupted.add(WORK_LIMIT),
        outcome => outcome,
    };
    let outcome = add().and_then(|_| add());
    assert_eq!(outcome.map(|matches| interrupted.into_answer(matches)), answer);
    Some(answer)
}

impl<'a> Evaluation<'a> {
    fn new(query: &'a FieldQuery, object: &'a [u8]) -> Self {
        let counts = Counts::new(query);
        Self {
            query,
            object,
            counts,
            top: Top::new(&query.sort_by, 2, SortPosition::start(Timestamp::now())),
            collected: 0,
            for_one_item: Cell::new(0),
        }
    }

    /// Returns whether the object matches.
    fn add(&mut self, work_limit: usize) -> Result<bool, QueryLimit> {
        let work = Work::new(work_limit);
        let outcome = self.add_within(&work);
        // The step that passes the limit is the last. It reads the object a few times at most, or makes all groups.
        let last_step = if self.query.is_count() { 32 << 20 } else { 0 } + 64 * self.object.len() + 1024;
        assert!(work.spent() <= work_limit + last_step, "{} spent", work.spent());
        outcome
    }

    fn add_within(&mut self, work: &Work) -> Result<bool, QueryLimit> {
        let group_kind = GroupKind { group: "", kind: "Pod" };
        let health = &Default::default();
        let context = QueryContext::new(group_kind, health, "east", jiff::Timestamp::UNIX_EPOCH);
        let charge = |bytes| within_limit(bytes).map(|()| self.for_one_item.set(self.for_one_item.get().max(bytes)));
        let item = JsonItem { json: self.object, is_row: false };
        let subject = Subject::new(&item, context, work, &charge);

        // Counted apart from `work`, so that a step that forgets to count is found out.
        let mut offered = 0;
        for (key, _) in self.query.keys() {
            let outcome =
                Subject::new(&item, context, &Work::new(FIRST_WORK_LIMIT), &charge).for_each_value(key, |value| {
                    offered += value.len();
                    Ok(())
                });
            assert!(std::mem::take(&mut offered) <= FIRST_WORK_LIMIT + 64, "{outcome:?}");
        }

        for term in &self.query.filter {
            if !subject.matches(term)? {
                return Ok(false);
            }
        }
        let mut collect = |bytes| within_limit(bytes).map(|()| self.collected = self.collected.max(bytes));
        if self.query.is_count() {
            self.counts.add(&subject, &mut collect)?;
        } else if self.top.admits(&subject, &mut collect)? {
            self.top.insert(self.object.len(), &mut collect, || self.object.to_vec())?;
        }
        Ok(true)
    }

    fn into_answer(self, matches: bool) -> Answer {
        let sizes = |groups: Groups| (0..groups.len()).map(|group| groups.totals(group).count).collect();
        let answer = match (matches, self.query.is_count()) {
            (false, _) => Answer::NoMatch,
            (true, true) => Answer::Counts(sizes(self.counts.into_sorted())),
            (true, false) => Answer::Top(self.top.into_sorted().1.len()),
        };
        match &answer {
            Answer::NoMatch => {}
            Answer::Counts(sizes) => assert!(!sizes.is_empty() && sizes.iter().all(|size| *size == 2), "{sizes:?}"),
            Answer::Top(items) => assert_eq!(*items, 2),
        }
        answer
    }
}

fn within_limit(bytes: usize) -> Result<(), OverBudget> {
    if bytes > MEMORY_LIMIT { Err(OverBudget::NeverFits { share_mebibytes: 0 }) } else { Ok(()) }
}
