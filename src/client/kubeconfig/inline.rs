//! Kubeconfigs stored in Secrets. Their authors must not be able to make kubefan read a file or run a program.

use super::config::Kubeconfig;
use super::error::KubeconfigError;
use super::model::{Cluster, User, non_empty};
use crate::client::endpoint::Endpoint;

/// The endpoint of the current context.
pub fn inline_endpoint(bytes: &[u8]) -> Result<Endpoint, KubeconfigError> {
    inline_context_endpoint(bytes, None)
}

/// The endpoint of the named context, else of the current one, else of the only one.
pub fn inline_context_endpoint(bytes: &[u8], context: Option<&str>) -> Result<Endpoint, KubeconfigError> {
    const ORIGIN: &str = "the kubeconfig";
    let mut config = Kubeconfig::from_bytes(bytes, ORIGIN)?;
    match config.context_names().as_slice() {
        [] => return Err(KubeconfigError::Invalid(format!("{ORIGIN} has no context"))),
        [sole] if config.current_context.is_none() => config.current_context = Some(sole.clone()),
        _ => {}
    }

    let selection = config.select(context)?;
    let anonymous = User::default();
    match external_reference(&selection.cluster.value, selection.user.map_or(&anonymous, |user| &user.value)) {
        Some(field) => Err(selection.context.error(format!("{field} is not allowed in a Secret; use inline data"))),
        None => selection.endpoint(),
    }
}

/// The first field that names a file or a program.
fn external_reference(cluster: &Cluster, user: &User) -> Option<&'static str> {
    [
        ("exec", user.exec.is_some()),
        ("auth-provider", user.auth_provider.is_some()),
        ("tokenFile", non_empty(&user.token_file).is_some()),
        ("client-certificate", non_empty(&user.client_certificate).is_some()),
        ("client-key", non_empty(&user.client_key).is_some()),
        ("certificate-authority", non_empty(&cluster.certificate_authority).is_some()),
    ]
    .into_iter()
    .find_map(|(field, present)| present.then_some(field))
}
