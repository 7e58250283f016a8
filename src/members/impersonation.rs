//! Who a user becomes on an `impersonate` member.

use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::utf8_percent_encode;

use super::error::MemberError;
use crate::api::user::{AUTHENTICATED_GROUP, UserInfo};
use crate::client::ESCAPED_IN_EXTRA_KEY;

pub fn impersonation_headers(user: &UserInfo, prefix: Option<&str>) -> Result<HeaderMap, MemberError> {
    let refused = || MemberError::forbidden("the caller's identity cannot be passed on to a member unchanged");
    // A server trims a header's value, which would turn " system:admin" into somebody else.
    let value =
        |text: &str| HeaderValue::from_bytes(text.as_bytes()).ok().filter(|_| text.trim() == text).ok_or_else(refused);
    // A member adds system:authenticated to any impersonated user that is not anonymous by name.
    if user.name.is_empty() || !user.groups.iter().any(|group| group == AUTHENTICATED_GROUP) {
        return Err(MemberError::forbidden("an anonymous caller is not passed on to a member"));
    }

    let mut headers = HeaderMap::new();
    let mut add = |name: HeaderName, text: &str| headers.try_append(name, value(text)?).map_err(|_| refused());
    add(HeaderName::from_static("impersonate-user"), &name_on_member(&user.name, prefix))?;
    for group in &user.groups {
        add(HeaderName::from_static("impersonate-group"), &name_on_member(group, prefix))?;
    }

    for (key, values) in &user.extra {
        let name = format!("impersonate-extra-{}", utf8_percent_encode(key, ESCAPED_IN_EXTRA_KEY));
        let name = HeaderName::try_from(name).map_err(|_| refused())?;
        for text in values {
            add(name.clone(), text)?;
        }
    }
    Ok(headers)
}

/// A hub's service account or node must never become the one of the same name on a member.
pub fn name_on_member(name: &str, prefix: Option<&str>) -> String {
    match prefix {
        _ if name == AUTHENTICATED_GROUP => name.to_owned(),
        Some(prefix) => format!("{prefix}{name}"),
        None if name.starts_with("system:") && name != "system:masters" => format!("kubefan:{name}"),
        None => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::members::MemberErrorKind;

    fn sent(name: &str, groups: &[&str], prefix: Option<&str>) -> Result<Vec<String>, MemberError> {
        let user = UserInfo::authenticated(name.into(), groups.iter().map(|group| group.to_string()).collect());
        Ok(impersonation_headers(&user, prefix)?.values().map(|value| value.to_str().unwrap().to_owned()).collect())
    }

    #[test]
    fn system_names_do_not_become_their_namesakes() {
        assert_eq!(
            sent("system:serviceaccount:a:b", &["system:nodes", "system:masters", "dev"], None).unwrap(),
            ["kubefan:system:serviceaccount:a:b", "kubefan:system:nodes", "system:masters", "dev", AUTHENTICATED_GROUP]
        );
    }

    #[test]
    fn a_prefix_spares_only_the_authenticated_group() {
        let expected = ["hub:alice", "hub:system:masters", AUTHENTICATED_GROUP];
        assert_eq!(sent("alice", &["system:masters"], Some("hub:")).unwrap(), expected);
    }

    #[test]
    fn a_name_that_a_header_would_change_is_refused() {
        for name in [" system:admin", "alice ", "a\nb", ""] {
            assert_eq!(sent(name, &[], None).unwrap_err().kind, MemberErrorKind::Forbidden, "{name:?}");
        }
    }
}
