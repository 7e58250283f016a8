//! Keeps foreign pages out. CORS does not apply to a WebSocket, and a browser adds the user's client certificate to one
//! that any page opens. A token is different: a page that has it gains nothing by using it here.

use std::net::IpAddr;

use http::{HeaderMap, Uri, header};

use crate::api::error::AuthorizationError;
use crate::api::user::UserInfo;
use crate::server::authentication::AuthenticationMethod;
use crate::server::filters::cors::Origin;

const CREDENTIAL_ID: &str = "authentication.kubernetes.io/credential-id";

pub fn check_origin(
    headers: &HeaderMap,
    user: &UserInfo,
    method: AuthenticationMethod,
    allowed: &[Origin],
) -> Result<(), AuthorizationError> {
    if !(headers.contains_key(header::UPGRADE) && headers.contains_key(header::ORIGIN)) {
        return Ok(());
    }
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let origin = text(header::ORIGIN);
    let url = origin.parse::<Uri>().unwrap_or_default();
    // kube-apiserver demands an Origin of every WebSocket client, and those that are no browser send the server's.
    let is_foreign = match method {
        AuthenticationMethod::Token => false,
        AuthenticationMethod::Certificate => url.authority().is_none_or(|authority| authority != text(header::HOST)),
        // The hub's own address is not passed on, but a page cannot change the User-Agent. A desktop dashboard passes on
        // the headers of its own page, which is on the user's machine.
        AuthenticationMethod::FrontProxy => {
            let has_certificate = user.extra.get(CREDENTIAL_ID).into_iter().flatten().any(|id| id.starts_with("X509"));
            has_certificate
                && text(header::USER_AGENT).starts_with("Mozilla/")
                && !(origin == "file://" || is_loopback(&url))
        }
    };
    if is_foreign && !allowed.iter().any(|pattern| pattern.allows(origin)) {
        let reason = format!("a page at {origin:?} may not use a client certificate: see --cors-allowed-origins");
        return Err(AuthorizationError::Forbidden(reason));
    }
    Ok(())
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
