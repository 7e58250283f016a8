//! Maps a verified token's claims to a user, as kube-apiserver does.

use serde_json::Value;

use super::error::OidcError;

#[derive(Clone, Debug, PartialEq)]
pub struct OidcUser {
    pub name: String,
    pub groups: Vec<String>,
}

pub struct ClaimRules {
    pub username_claim: String,
    pub username_prefix: String,
    pub groups_claim: Option<String>,
    pub groups_prefix: String,
    pub required: Vec<(String, String)>,
}

impl ClaimRules {
    pub fn user(&self, claims: &Value) -> Result<OidcUser, OidcError> {
        let name = claims[&self.username_claim].as_str().filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| OidcError::Rejected(format!("has no name in {:?}", self.username_claim)))?;
        if self.username_claim == "email" && claims.get("email_verified").is_some_and(|verified| verified != true) {
            return Err(OidcError::Rejected("has an email address that is not verified".to_owned()));
        }
        if let Some((claim, _)) = self.required.iter().find(|(claim, value)| claims[claim] != *value) {
            return Err(OidcError::Rejected(format!("lacks the required value in {claim:?}")));
        }
        let groups = self.groups_claim.as_ref().map_or(Ok(Vec::new()), |claim| self.groups(claim, claims))?;
        Ok(OidcUser { name: format!("{}{name}", self.username_prefix), groups })
    }

    fn groups(&self, claim: &str, claims: &Value) -> Result<Vec<String>, OidcError> {
        let groups = match &claims[claim] {
            Value::Null if claims["_claim_names"].get(claim).is_some() => {
                return Err(OidcError::Rejected(format!("keeps {claim:?} at another URL, which is not supported")));
            }
            Value::Null => &[],
            Value::Array(groups) => groups.as_slice(),
            one => std::slice::from_ref(one),
        };
        let prefixed = groups.iter().map(|group| Some(format!("{}{}", self.groups_prefix, group.as_str()?)));
        let groups: Option<_> = prefixed.collect();
        groups.ok_or_else(|| OidcError::Rejected(format!("has something other than names in {claim:?}")))
    }
}
