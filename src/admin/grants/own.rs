//! The caller's own grants, which say where her commands begin.

use std::collections::BTreeSet;

use serde_json::json;

use super::rules_of;
use crate::admin::client::rights::{own_rules, right};
use crate::admin::client::{ApiClient, ApiError};
use crate::api::grant::Grant;
use crate::api::names::FLEET_OF_ALL;
use crate::inspect::Scope;

#[derive(Default)]
pub struct OwnGrants(BTreeSet<Grant>);

impl OwnGrants {
    pub async fn read(hub: &ApiClient) -> Result<Self, ApiError> {
        let rules = rules_of(&json!(own_rules(hub).await?));
        Ok(Self(Grant::in_rules(&rules).collect()))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Grant> {
        self.0.iter()
    }

    /// Whether she has grants on the fleet, and none of them has this namespace.
    pub fn exclude(&self, fleet: &str, namespace: &str) -> bool {
        let mut on_fleet = self.iter().filter(|grant| grant.fleet == fleet).peekable();
        on_fleet.peek().is_some() && on_fleet.all(|grant| grant.namespace.as_ref().is_some_and(|own| own != namespace))
    }

    /// The namespaces to which her grants limit her there. Empty if they do not limit her.
    pub async fn namespaces(&self, hub: &ApiClient, scope: &Scope) -> Vec<String> {
        let is_on_fleet = |grant: &&Grant| Some(grant.fleet.as_str()) == scope.fleet();
        let has_fleet = self.iter().any(|grant| is_on_fleet(&grant));
        // Without a grant on this fleet, any of hers may have some of its members.
        let relevant = self.iter().filter(|grant| !has_fleet || is_on_fleet(grant) || grant.fleet == FLEET_OF_ALL);
        let namespaces: Option<BTreeSet<_>> = relevant.map(|grant| grant.namespace.clone()).collect();
        let Some(namespaces) = namespaces.filter(|namespaces| !namespaces.is_empty()) else { return Vec::new() };

        let api = hub.proxied(scope.api_path(), "kubefan".to_owned());
        let has_wider_rights = api.can_i(right("list", "", "pods", "")).await;
        // If the review is refused, only a grant on this very fleet shows that she may use it at all.
        let is_limited = has_wider_rights.map_or(has_fleet, |has_wider_rights| !has_wider_rights);
        if is_limited { namespaces.into_iter().collect() } else { Vec::new() }
    }
}
