//! What a fleet needs to know of one user's rights. A watch outlives its request, so it asks again as it runs.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;

use crate::api::error::AuthorizationError;
use crate::api::interval::Interval;
use crate::api::review::ResourceAttributes;
use crate::api::user::UserInfo;
use crate::members::Member;

/// How often an open stream is authorized again.
pub const RECHECK_INTERVAL: Interval = Interval::from_secs(20);

#[async_trait]
pub trait FleetAuthorizer: Send + Sync {
    fn user(&self) -> &Arc<UserInfo>;

    /// Checks that the user may still call the endpoint at which the request arrived.
    async fn authorize_endpoint(&self) -> Result<(), AuthorizationError>;

    /// Whether the server passes writes on at all.
    fn allows_writes(&self) -> bool;

    /// Those of a fleet's `members` that the user may use. Fails if that is none, unless the user may use all that the
    /// fleet will have.
    async fn permitted_members(
        &self,
        fleet: &str,
        members: Vec<Arc<Member>>,
    ) -> Result<Vec<Arc<Member>>, AuthorizationError>;

    /// The names of the `members` to which kubefan may not pass the read on, each with the reason. The others may still
    /// refuse it themselves.
    async fn refusals(
        &self,
        read: &ResourceAttributes,
        members: Vec<Arc<Member>>,
    ) -> Result<HashMap<String, String>, AuthorizationError>;
}
