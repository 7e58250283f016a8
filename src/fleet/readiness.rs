//! The members that a request would be for, and whether each is ready. No member is asked.

use super::error::FleetError;
use super::route::{Route, Target};
use super::view::FleetView;
use crate::api::outcome::{ClusterOutcome, Outcome, Reason};
use crate::api::path::ResourcePath;
use crate::query::list_options::ListOptions;

pub fn probed_outcome(view: &FleetView, options: &ListOptions) -> Result<Outcome, FleetError> {
    let route = Route::new(&view.members, &ResourcePath::default(), options)?;
    let outcome_of = |Target { member, .. }: &Target| match &*member.health() {
        health if health.ready => ClusterOutcome::new(member.name(), Reason::Answered, ""),
        health => ClusterOutcome::new(member.name(), Reason::Unavailable, &health.message),
    };
    Ok(route.targets.iter().map(outcome_of).collect())
}
