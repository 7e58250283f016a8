//! A member as its cache reads it: with kubefan's own credential, and no user's.

use std::sync::Arc;

use super::error::CacheError;
use super::type_info::ServedType;
use crate::members::Access;
use crate::members::client::MemberClient;
use crate::members::health::HealthState;
use crate::members::reader::MemberReader;

#[derive(Clone)]
pub struct Upstream {
    pub reader: Arc<dyn MemberReader>,
    pub health: Arc<HealthState>,
}

impl Upstream {
    pub fn of(client: &MemberClient) -> Self {
        let reader = Arc::new(MemberClient { access: Access::Owner, ..client.clone() });
        Self { reader, health: client.health.clone() }
    }

    /// The type that the member's discovery has under this name.
    pub fn resolve(&self, type_name: &str) -> Result<ServedType, CacheError> {
        let health = self.health.current();
        let catalog = health.catalog.as_ref().ok_or(CacheError::NotServed)?;
        ServedType::resolve(type_name, catalog, health.git_version()).ok_or(CacheError::NotServed)
    }
}
