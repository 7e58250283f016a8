//! Pooled HTTP connections to one Kubernetes API server.

mod credentials;
mod dial;
mod endpoint;
mod error;
pub mod kubeconfig;
mod lease;
mod plugin;
mod pool;
mod proxy;
#[cfg(test)]
mod tests;
mod tls;

use std::sync::Arc;

use arc_swap::ArcSwap;
use axum::body::Body;
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, Uri, header};
use hyper_util::rt::TokioIo;

pub use self::credentials::ESCAPED_IN_EXTRA_KEY;
use self::credentials::{Credentials, Proof, impersonation_headers};
use self::dial::{Dialer, Identity, Protocol};
pub use self::endpoint::{
    ClientCertificate, Credential, Endpoint, ExecPlugin, Impersonation, InteractiveMode, Sensitive, split_url,
};
use self::error::Reason;
pub use self::error::TransportError;
pub use self::plugin::{await_prompts, release_terminal};
use self::pool::Pool;
pub use self::tls::certified_key;

/// Always our own: kube-apiserver pretty-prints for curl and browsers.
const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("kubefan/", env!("CARGO_PKG_VERSION")));

/// The lanes never share a connection, so that watches cannot starve lists.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RequestClass {
    Regular,
    /// Watches and followed logs.
    LongRunning,
}

#[derive(Clone)]
pub struct Transport(Arc<Inner>);

struct Inner {
    server: Uri,
    credentials: Credentials,
    impersonation: HeaderMap,
    dialer: Arc<Dialer>,
    short: ArcSwap<Pool>,
    long: ArcSwap<Pool>,
}

impl Transport {
    /// Does no I/O and runs no plugin.
    pub fn new(endpoint: &Endpoint) -> Result<Self, TransportError> {
        let dialer = Arc::new(Dialer::new(endpoint)?);
        Ok(Self(Arc::new(Inner {
            server: endpoint.server.clone(),
            credentials: Credentials::new(endpoint)?,
            impersonation: endpoint.impersonation.as_ref().map(impersonation_headers).transpose()?.unwrap_or_default(),
            short: ArcSwap::new(Pool::new(dialer.clone(), RequestClass::Regular, None)),
            long: ArcSwap::new(Pool::new(dialer.clone(), RequestClass::LongRunning, None)),
            dialer,
        })))
    }

    /// Sends a request whose URI is a path and query. Only connecting has a timeout, redirects are not followed, and
    /// a request is tried a second time only if the server provably did not act on it.
    pub async fn send(&self, mut request: Request<Body>, lane: RequestClass) -> Result<Response<Body>, TransportError> {
        let proof = self.prepare(&mut request).await?;
        let pool = self.pool(lane, &proof.identity);
        let mut may_retry = true;
        loop {
            let failure = match pool.lease().await?.send(request).await {
                Ok(response) => return Ok(self.observe(response, &proof)),
                Err(failure) => failure,
            };
            match failure.unsent {
                Some(unsent) if std::mem::take(&mut may_retry) => request = unsent,
                _ => return Err(self.broken(&failure.error)),
            }
        }
    }

    /// Like `send`, on an HTTP/1.1 connection of its own. After a 101, `hyper::upgrade::on` yields that connection.
    pub async fn upgrade(&self, mut request: Request<Body>) -> Result<Response<Body>, TransportError> {
        let proof = self.prepare(&mut request).await?;
        lease::to_origin_form(&mut request);
        let (stream, _) = self.0.dialer.dial(proof.identity.clone(), Protocol::Http1).await?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(|error| self.broken(&error))?;
        tokio::spawn(connection.with_upgrades());
        let response = sender.send_request(request).await.map_err(|error| self.broken(&error))?;
        Ok(self.observe(response.map(Body::new), &proof))
    }

    /// Runs the exec plugin, if there is one and its last answer has expired, for as long as a login takes.
    pub async fn log_in(&self) -> Result<(), TransportError> {
        self.0.credentials.proof().await.map(drop)
    }

    /// Must be called within the runtime.
    pub fn kube_client(&self) -> kube::Client {
        let transport = self.clone();
        let service = tower::service_fn(move |request: Request<kube::client::Body>| {
            let transport = transport.clone();
            let watches = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
            async move {
                transport
                    .send(
                        request.map(Body::new),
                        if watches { RequestClass::LongRunning } else { RequestClass::Regular },
                    )
                    .await
            }
        });
        kube::Client::new(service, "default")
    }

    async fn prepare(&self, request: &mut Request<Body>) -> Result<Arc<Proof>, TransportError> {
        *request.uri_mut() = self.absolute(request.uri())?;
        let proof = self.0.credentials.proof().await?;
        let headers = request.headers_mut();
        headers.remove(header::HOST);
        headers.insert(header::USER_AGENT, USER_AGENT);
        match &proof.authorization {
            Some(authorization) => headers.insert(header::AUTHORIZATION, authorization.clone()),
            None => headers.remove(header::AUTHORIZATION),
        };
        // As in client-go, a request that names its own user is not mixed with the kubeconfig's.
        if !self.0.impersonation.is_empty() && !headers.contains_key("impersonate-user") {
            headers.extend(self.0.impersonation.clone());
        }
        Ok(proof)
    }

    fn absolute(&self, relative: &Uri) -> Result<Uri, TransportError> {
        let invalid = || TransportError::new(Reason::BadEndpoint, "the request's path does not make a valid URL");
        let path = relative.path_and_query().ok_or_else(invalid)?;
        let mut parts = self.0.server.clone().into_parts();
        parts.path_and_query = Some(match self.0.server.path().trim_end_matches('/') {
            "" => path.clone(),
            prefix => format!("{prefix}{path}").try_into().map_err(|_| invalid())?,
        });
        Uri::from_parts(parts).map_err(|_| invalid())
    }

    /// A new client certificate needs new connections. The old ones close as their requests end.
    fn pool(&self, lane: RequestClass, identity: &Identity) -> Arc<Pool> {
        let slot = if lane == RequestClass::Regular { &self.0.short } else { &self.0.long };
        loop {
            let pool = slot.load_full();
            if pool.identity.as_ref().map(|key| &key.cert) == identity.as_ref().map(|key| &key.cert) {
                return pool;
            }
            slot.compare_and_swap(&pool, Pool::new(self.0.dialer.clone(), lane, identity.clone()));
        }
    }

    fn observe(&self, response: Response<Body>, proof: &Arc<Proof>) -> Response<Body> {
        if response.status() == StatusCode::UNAUTHORIZED {
            self.0.credentials.rejected(proof);
        }
        response
    }

    fn broken(&self, error: &hyper::Error) -> TransportError {
        TransportError::talking(&self.0.dialer.address, error)
    }
}
