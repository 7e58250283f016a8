//! Waits until the server has registered its API and the hub routes to it, and explains why it did not.

use std::time::Duration;

use anyhow::bail;
use tokio::time;

use super::pod_network::PodNetwork;
use super::registration::availability;
use crate::admin::client::ApiClient;
use crate::api::names;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

enum Unavailable {
    NotRegistered,
    /// The hub has tried to connect, or is still trying. Holds what it said.
    Unreachable(String),
    Other(String),
}

pub async fn wait(hub: &ApiClient, network: &PodNetwork, timeout: Duration) -> anyhow::Result<()> {
    let mut last = Unavailable::NotRegistered;
    let checks = async {
        for name in names::API_SERVICES {
            while let Err(failure) = check(hub, name, &mut last).await {
                // The server withdraws an API that stays unavailable, which would hide the cause.
                if !matches!(failure, Unavailable::NotRegistered) {
                    last = failure;
                }
                time::sleep(POLL_INTERVAL).await;
            }
            last = Unavailable::NotRegistered;
        }
    };

    if time::timeout(timeout, checks).await.is_ok() {
        return Ok(());
    }

    let seconds = timeout.as_secs();
    match last {
        Unavailable::NotRegistered => bail!(
            "kubefan's pods are ready, but did not register the API within {seconds} s. Their logs say why, unless the \
             image is older than this command"
        ),
        Unavailable::Unreachable(cause) => bail!(
            "kubefan's pods are ready, but the hub did not reach them on port {} within {seconds} s ({cause}). {}",
            network.port,
            network.remedy()
        ),
        Unavailable::Other(cause) => {
            bail!("kubefan's API was not available within {seconds} s ({cause}). The pods' logs may say why")
        }
    }
}

/// Sets `pending` to the failure that stands if the time runs out during the check.
async fn check(hub: &ApiClient, name: &str, pending: &mut Unavailable) -> Result<(), Unavailable> {
    let found = hub.find(name).await;
    let found = found.map_err(|error| Unavailable::Other(error.to_string()))?.ok_or(Unavailable::NotRegistered)?;

    let available = availability(&found);
    let message = available.message.as_deref().unwrap_or_default();
    match available.reason.as_deref().unwrap_or_default() {
        _ if available.status == "True" => {}
        "" => return Err(Unavailable::Unreachable("its first probe has not ended".to_owned())),
        // The hub words an HTTP error so. It has then connected.
        "FailedDiscoveryCheck" if !message.contains("bad status from") => {
            return Err(Unavailable::Unreachable(message.to_owned()));
        }
        reason => return Err(Unavailable::Other(format!("{reason}: {message}"))),
    }

    // The condition may still be about the pods before an upgrade, and its probe does not verify the certificate.
    *pending = Unavailable::Unreachable("a request through the hub got no answer".to_owned());
    let spec = found.spec.unwrap_or_default();
    let discovery = format!("/apis/{}/{}", spec.group.unwrap_or_default(), spec.version.unwrap_or_default());
    hub.get_path(&discovery).await.map(drop).map_err(|error| match error.to_string() {
        cause if cause.contains("x509:") => Unavailable::Other(cause),
        cause => Unavailable::Unreachable(cause),
    })
}
