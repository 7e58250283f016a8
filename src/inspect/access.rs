//! Says what to do if kubefan is not there, or the user may not use it.

use http::StatusCode;

use super::client::{Client, FLEET};
use super::error::ReadError;
use crate::api::accept::JSON;
use crate::api::names::PROXY_PATH;
use crate::api::shell::advice_on_grant;
use crate::client::RequestClass;

/// Fails, with advice, unless kubefan is installed and the user may use the client's scope. Members may be down.
pub async fn check_access(client: &Client) -> Result<(), ReadError> {
    if let Err(error) = client.open(PROXY_PATH, JSON, RequestClass::Regular).await {
        return Err(match error.code() {
            Some(StatusCode::NOT_FOUND) => {
                error.explained("kubefan is not installed on this cluster; run `kubefan install`, or use --local")
            }
            Some(StatusCode::SERVICE_UNAVAILABLE) => {
                error.explained("kubefan does not answer; `kubefan doctor` says why")
            }
            _ => error,
        });
    }

    match client.open(&format!("{FLEET}/version"), JSON, RequestClass::Regular).await {
        Err(error) if error.is_forbidden() => {
            let advice = advice_on_grant(client.user.as_deref(), client.scope.fleet());
            Err(error.explained(&format!("you may not read it; {advice}")))
        }
        Err(error) if !error.is_of_missing_cluster() => Err(error),
        _ => Ok(()),
    }
}
