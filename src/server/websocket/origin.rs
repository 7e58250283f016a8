//! Keeps foreign pages out. CORS does not apply to a WebSocket, and a browser or a proxy may add the user's credential to
//! one that any page opens.

use std::net::IpAddr;

use http::{HeaderMap, Uri, header};

use crate::api::error::AuthorizationError;
use crate::server::authentication::AuthenticationMethod;
use crate::server::filters::cors::Origin;

pub fn check_origin(
    headers: &HeaderMap,
    method: AuthenticationMethod,
    allowed: &[Origin],
) -> Result<(), AuthorizationError> {
    if !(headers.contains_key(header::UPGRADE) && headers.contains_key(header::ORIGIN)) {
        return Ok(());
    }
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let origin = text(header::ORIGIN);
    let url = origin.parse::<Uri>().unwrap_or_default();

    // kube-apiserver demands an Origin of every WebSocket client. A page cannot change the User-Agent.
    let is_browser = text(header::USER_AGENT).starts_with("Mozilla/");
    let is_foreign = match method {
        // A page that has the token gains nothing by using it here.
        AuthenticationMethod::Token => false,
        AuthenticationMethod::Certificate => {
            url.authority().is_none_or(|authority| authority != text(header::HOST))
                || (is_browser && url.scheme_str() != Some("https"))
        }
        // The hub passes on neither its own address nor who supplied the credential: `kubectl proxy` adds a token for any
        // page. A desktop dashboard passes on the headers of its own page, which is on the user's machine.
        AuthenticationMethod::FrontProxy => is_browser && !(origin == "file://" || is_loopback(&url)),
    };

    if is_foreign && !allowed.iter().any(|pattern| pattern.allows(origin)) {
        let reason = format!("a page at {origin:?} may not open a WebSocket: see --cors-allowed-origins");
        return Err(AuthorizationError::Forbidden(reason));
    }
    Ok(())
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
