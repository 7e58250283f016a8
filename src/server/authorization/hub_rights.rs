//! Which members the hub lets one user use, and what she may read there.
//!
//! There are two ways, which never mix:
//! - Direct use. She may `get clusters/proxy` on the member, or `get fleets/members` on a fleet that has it. She then
//!   reads on a `viewer` what she may read on the hub.
//! - A grant on a fleet that has the member. She reads what that one grant gives.

use std::collections::HashSet;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::action::{cluster_access, members_access};
use super::grants::GrantIndex;
use crate::api::error::AuthorizationError;
use crate::api::grant::Grant;
use crate::api::review::{AccessSpec, ResourceAttributes};
use crate::api::user::UserInfo;
use crate::members::{Access, Member, NamedFleet, Snapshot};
use crate::server::hub_reviews::HubReviews;

pub const REVIEWS_AT_ONCE: usize = 16;

type Members = Vec<Arc<Member>>;

pub(super) struct HubRights<'a> {
    pub user: &'a UserInfo,
    pub reviews: &'a HubReviews,
    pub grants: Arc<GrantIndex>,
    pub snapshot: Arc<Snapshot>,
}

impl HubRights<'_> {
    pub async fn allows(&self, access: &AccessSpec) -> Result<bool, AuthorizationError> {
        self.reviews.allows(self.user, access).await
    }

    /// Whether she may know all of the fleet's members, whichever they are.
    pub async fn has_whole_fleet(&self, fleet: &str) -> Result<bool, AuthorizationError> {
        if self.allows(&members_access(fleet)).await? {
            return Ok(true);
        }
        Ok(self.grants.has_fleet(fleet) && self.allows(&Grant::fleet_access(fleet)).await?)
    }

    pub async fn uses_every_member(&self) -> Result<bool, AuthorizationError> {
        self.allows(&cluster_access("get", "proxy", "")).await
    }

    /// Those of `members` that she may use in neither way.
    pub async fn unusable(&self, members: Members) -> Result<Members, AuthorizationError> {
        let members = self.without_grant(members).await?;
        self.not_used_directly(members).await
    }

    /// Those of `members` on which she may not do the read.
    pub async fn unreadable(&self, read: &ResourceAttributes, members: Members) -> Result<Members, AuthorizationError> {
        let is_viewer = |member: &Arc<Member>| matches!(member.record.access, Access::Viewer { .. });
        let reads_on_hub = members.iter().any(is_viewer) && self.allows(&read.clone().into()).await?;
        let direct_use_suffices = |member: &Arc<Member>| reads_on_hub || !is_viewer(member);

        // In the order of fewest reviews: direct use of single members takes one for each.
        let mut members = members;
        if self.uses_every_member().await? {
            members.retain(|member| !direct_use_suffices(member));
        }
        let members = self.without_grant_of(read, members).await?;
        let (candidates, mut unreadable): (Members, Members) = members.into_iter().partition(direct_use_suffices);
        unreadable.extend(self.not_used_directly(candidates).await?);
        Ok(unreadable)
    }

    /// Those of `members` that are in no fleet on which she holds a grant.
    pub async fn without_grant(&self, members: Members) -> Result<Members, AuthorizationError> {
        let access = |fleet: &str| Vec::from_iter(self.grants.has_fleet(fleet).then(|| Grant::fleet_access(fleet)));
        self.outside_fleets(members, access).await
    }

    /// Those of `members` that are in no fleet on which she may `get fleets/members`.
    pub async fn without_fleets_members(&self, members: Members) -> Result<Members, AuthorizationError> {
        self.outside_fleets(members, |fleet| vec![members_access(fleet)]).await
    }

    pub async fn not_used_directly(&self, members: Members) -> Result<Members, AuthorizationError> {
        if members.is_empty() || self.uses_every_member().await? {
            return Ok(Vec::new());
        }
        let members = self.without_fleets_members(members).await?;
        let asked =
            members.iter().map(|member| (member.name().to_owned(), cluster_access("get", "proxy", member.name())));
        let allowed = self.allowed_names(asked.collect()).await?;
        Ok(members.into_iter().filter(|member| !allowed.contains(member.name())).collect())
    }

    async fn without_grant_of(
        &self,
        read: &ResourceAttributes,
        members: Members,
    ) -> Result<Members, AuthorizationError> {
        let count = members.len();
        let others = self.outside_fleets(members, |fleet| self.grants.giving(fleet, read).map(Grant::access).collect());
        let others = others.await?;
        if self.grants.is_outdated && others.len() < count {
            return Err(AuthorizationError::ReviewFailed);
        }
        Ok(others)
    }

    /// Those of `members` that are in no fleet for which the hub allows her any of `access_to(fleet)`.
    async fn outside_fleets(
        &self,
        mut members: Members,
        access_to: impl Fn(&str) -> Vec<AccessSpec>,
    ) -> Result<Members, AuthorizationError> {
        let mut asked = Vec::new();
        for fleet in self.snapshot.fleets.values() {
            if members.iter().any(|member| fleet.includes(member)) {
                asked.extend(access_to(&fleet.name).into_iter().map(|access| (fleet.name.clone(), access)));
            }
        }
        let allowed = self.allowed_names(asked).await?;
        let fleets: Vec<&Arc<NamedFleet>> = allowed.iter().filter_map(|name| self.snapshot.fleets.get(name)).collect();
        members.retain(|member| !fleets.iter().any(|fleet| fleet.includes(member)));
        Ok(members)
    }

    async fn allowed_names(&self, asked: Vec<(String, AccessSpec)>) -> Result<HashSet<String>, AuthorizationError> {
        let review =
            |(name, access): (String, AccessSpec)| async move { Ok(self.allows(&access).await?.then_some(name)) };
        let decisions: Vec<_> = stream::iter(asked).map(review).buffer_unordered(REVIEWS_AT_ONCE).try_collect().await?;
        Ok(decisions.into_iter().flatten().collect())
    }
}
