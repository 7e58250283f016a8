//! Chooses the `CredentialSource` for an endpoint's settings.

use std::sync::Arc;

use async_trait::async_trait;

use super::exec::ExecAuthenticator;
use super::source::{CredentialSource, ResolvedCredential};
use super::token_file::TokenFile;
use crate::client::endpoint::{Credential, Endpoint};
use crate::client::error::TransportError;
use crate::client::headers::{basic_header, bearer_header};
use crate::client::tls::certified_key;

pub fn source_for(endpoint: &Endpoint) -> Result<Box<dyn CredentialSource>, TransportError> {
    let client_certificate = endpoint
        .client_certificate
        .as_ref()
        .map(|client| certified_key(&client.certificate_pem, client.key_pem.expose().as_bytes()))
        .transpose()
        .map_err(|problem| TransportError::bad_credential(format!("the client certificate {problem}")))?;
    let authorization = match &endpoint.credential {
        Credential::None => None,
        Credential::Token(token) => Some(bearer_header(token.expose())?),
        Credential::Basic { username, password } => Some(basic_header(username, password)?),
        Credential::TokenFile(path) => return Ok(Box::new(TokenFile::new(path.clone(), client_certificate))),
        Credential::Exec(plugin) => return Ok(Box::new(ExecAuthenticator::shared(plugin))),
    };
    Ok(Box::new(StaticCredential(Arc::new(ResolvedCredential { authorization, client_certificate }))))
}

struct StaticCredential(Arc<ResolvedCredential>);

#[async_trait]
impl CredentialSource for StaticCredential {
    async fn credential(&self) -> Result<Arc<ResolvedCredential>, TransportError> {
        Ok(self.0.clone())
    }

    fn invalidate(&self, _: &Arc<ResolvedCredential>) {}
}
