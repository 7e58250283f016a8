//! What comes of offering one item to a query.

use crate::api::json::text;
use crate::members::{MemberError, MemberErrorKind};
use crate::query::json_path::Found;
use crate::query::{Item, QueryLimit, Subject, Work};

/// Gets the items that match the filter, and says whether to stop at one. After `QueryLimit::Work` it may get the same
/// item again, so it must have changed no result by then.
pub type IsWanted<'a> = dyn FnMut(&Subject<'_>) -> Found + Send + 'a;

pub enum Verdict {
    Accepted,
    Rejected,
    /// The item is to be offered again after this wait.
    Waits(Wait),
    /// Nobody knows whether the item matches, so the request must fail.
    Refused(Box<MemberError>),
}

#[derive(Clone, Copy)]
pub enum Wait {
    ForSlice,
    ForThread,
}

impl Verdict {
    /// Names the object if the limit is one for each object.
    pub fn refused(limit: QueryLimit, item: &dyn Item, cluster: &str) -> Self {
        if limit != QueryLimit::Work {
            return Self::Refused(Box::new(limit.into()));
        }

        let [namespace, name] = item.identity(&Work::unlimited()).map(text);
        let object = match (namespace.as_str(), name.as_str()) {
            (_, "") => "an object".to_owned(),
            ("", name) => format!("{name:.253}"),
            (namespace, name) => format!("{namespace:.63}/{name:.253}"),
        };
        let message = format!("{object} in cluster {cluster} takes too much work: {limit}");
        Self::Refused(Box::new(MemberError::new(MemberErrorKind::Query(limit), message)))
    }
}
