//! Joins the gaps that a cluster's types have in common.

use jiff::Timestamp;
use serde::Serialize;

use super::history::TypedGap;
use crate::api::changes::Gap;

/// A cluster's types lose and regain their watches within this many seconds of each other.
const SAME_GAP_SECONDS: i64 = 10;

/// The gaps of one cluster's types that have one cause.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SharedGap {
    #[serde(flatten)]
    pub gap: Gap,
    pub types: Vec<String>,
}

/// `gaps` are in the order of their beginnings.
pub fn share(gaps: &[TypedGap]) -> Vec<SharedGap> {
    let is_near = |a: Option<Timestamp>, b: Option<Timestamp>| match a.zip(b) {
        Some((a, b)) => a.duration_since(b).as_secs().abs() < SAME_GAP_SECONDS,
        None => a == b,
    };

    let mut shared: Vec<SharedGap> = Vec::new();
    for TypedGap { resource, gap } in gaps {
        let near = shared.iter_mut().rev().take_while(|it| is_near(it.gap.period.from, gap.period.from));
        let mut of_cluster = near.filter(|it| it.gap.cluster == gap.cluster && !it.types.contains(resource));
        match of_cluster.find(|it| it.gap.cause == gap.cause && is_near(it.gap.period.to, gap.period.to)) {
            Some(known) => {
                known.gap.period.to = known.gap.period.to.max(gap.period.to);
                known.types.push(resource.clone());
            }
            None => shared.push(SharedGap { gap: gap.clone(), types: vec![resource.clone()] }),
        }
    }
    shared
}
