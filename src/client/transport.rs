//! Sends authenticated requests to one API server.
//!
//! kube's own client is not used: it speaks only HTTP/1.1, has no keepalive, cannot stream a request body, and by
//! default retries even a POST for minutes.

use std::sync::Arc;

use arc_swap::ArcSwap;
use axum::body::Body;
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, Uri, header};
use hyper_util::rt::TokioIo;
use rustls::sign::CertifiedKey;

use super::connection::to_origin_form;
use super::connector::{ConnectOptions, Connector, Protocol};
use super::credentials::{CredentialSource, ResolvedCredential, source_for};
use super::dialer::Dialer;
use super::endpoint::{Endpoint, Impersonation, host_port};
use super::error::{Reason, TransportError};
use super::headers::impersonation_headers;
use super::pool::{Pool, RequestClass};
use super::standby::{self, Outcome};

/// Replaces the caller's, because kube-apiserver pretty-prints its responses for curl and browsers.
const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("kubefan/", env!("CARGO_PKG_VERSION")));
const MAX_REROUTES: u8 = 3;

#[derive(Clone)]
pub struct Transport(Arc<Inner>);

struct Inner {
    server: Uri,
    /// `host:port`, for messages.
    address: Arc<str>,
    connector: Arc<dyn Connector>,
    credentials: Box<dyn CredentialSource>,
    impersonation: HeaderMap,
    regular: ArcSwap<Pool>,
    long_running: ArcSwap<Pool>,
}

impl Transport {
    /// Connects over TCP, with the endpoint's credential. Does no I/O and runs no plugin.
    pub fn new(endpoint: &Endpoint) -> Result<Self, TransportError> {
        Self::dialing(endpoint, Dialer::new(endpoint, |name| std::env::var(name).ok())?)
    }

    /// Like `new`, whatever `HTTPS_PROXY` says.
    pub fn without_proxy(endpoint: &Endpoint) -> Result<Self, TransportError> {
        Self::dialing(endpoint, Dialer::new(endpoint, |_| None)?)
    }

    fn dialing(endpoint: &Endpoint, dialer: Dialer) -> Result<Self, TransportError> {
        let server = endpoint.server.clone();
        let credentials = source_for(endpoint)?;
        Self::from_parts(server, Arc::new(dialer), credentials, endpoint.impersonation.as_ref())
    }

    /// With no credential, since the agent adds its own.
    pub fn to_agent(agent: Arc<dyn Connector>) -> Result<Self, TransportError> {
        let endpoint = Endpoint::new(Uri::from_static("http://agent"));
        Self::named("its agent".into(), endpoint.server.clone(), agent, source_for(&endpoint)?, None)
    }

    /// `server` gives each request its scheme, host and path prefix. Only `connector` decides where it is sent.
    pub fn from_parts(
        server: Uri,
        connector: Arc<dyn Connector>,
        credentials: Box<dyn CredentialSource>,
        impersonation: Option<&Impersonation>,
    ) -> Result<Self, TransportError> {
        Self::named(host_port(&server).into(), server, connector, credentials, impersonation)
    }

    fn named(
        address: Arc<str>,
        server: Uri,
        connector: Arc<dyn Connector>,
        credentials: Box<dyn CredentialSource>,
        impersonation: Option<&Impersonation>,
    ) -> Result<Self, TransportError> {
        let pool = |class| ArcSwap::new(Pool::new(connector.clone(), address.clone(), class, None));
        Ok(Self(Arc::new(Inner {
            impersonation: impersonation.map(impersonation_headers).transpose()?.unwrap_or_default(),
            regular: pool(RequestClass::Regular),
            long_running: pool(RequestClass::LongRunning),
            server,
            address,
            connector,
            credentials,
        })))
    }

    /// Sends a request whose URI is a path and query. Only connecting has a timeout, redirects are not followed, and
    /// a request is retried, once, only if the server is known not to have processed it. A read is also sent again
    /// if its route stalls while another answers.
    pub async fn send(
        &self,
        mut request: Request<Body>,
        class: RequestClass,
    ) -> Result<Response<Body>, TransportError> {
        let credential = self.prepare(&mut request).await?;
        let pool = self.pool(class, credential.client_certificate.as_ref());
        let mut may_retry = true;
        let mut reroutes_left = MAX_REROUTES;
        loop {
            let connection = pool.checkout().await?;
            let sent = match connection.route().filter(|_| reroutes_left > 0) {
                None => connection.send(request).await,
                Some(route) => match Box::pin(standby::send(&*self.0.connector, route, connection, request)).await {
                    Outcome::Sent(sent) => sent,
                    Outcome::Stalled(unanswered) => {
                        tracing::debug!(server = &*self.0.address, route, "leaving a route that has stalled");
                        self.0.regular.load().avoid(route);
                        self.0.long_running.load().avoid(route);
                        reroutes_left -= 1;
                        request = *unanswered;
                        continue;
                    }
                },
            };

            let failure = match sent {
                Ok(response) => return Ok(self.invalidate_if_unauthorized(response, &credential)),
                Err(failure) => failure,
            };
            match failure.unprocessed {
                Some(unprocessed) if std::mem::take(&mut may_retry) => request = unprocessed,
                _ => return Err(self.connection_error(&failure.error)),
            }
            tracing::debug!(server = &*self.0.address, error = %failure.error, "retrying an unprocessed request");
        }
    }

    /// Like `send`, on a dedicated HTTP/1.1 connection. After a 101, `hyper::upgrade::on` yields that connection.
    pub async fn upgrade(&self, mut request: Request<Body>) -> Result<Response<Body>, TransportError> {
        let credential = self.prepare(&mut request).await?;
        to_origin_form(&mut request);
        let client_certificate = credential.client_certificate.clone();
        let options = ConnectOptions { client_certificate, max_protocol: Protocol::Http1 };
        let stream = self.0.connector.connect(options).await?.stream;
        let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
        let (mut sender, connection) = handshake.await.map_err(|error| self.connection_error(&error))?;
        tokio::spawn(connection.with_upgrades());
        let response = sender.send_request(request).await.map_err(|error| self.connection_error(&error))?;
        Ok(self.invalidate_if_unauthorized(response.map(Body::new), &credential))
    }

    /// Obtains a credential without sending a request. With an exec plugin, this waits for the user to log in.
    pub async fn log_in(&self) -> Result<(), TransportError> {
        self.0.credentials.credential().await.map(drop)
    }

    /// Must be called within the runtime.
    pub fn kube_client(&self) -> kube::Client {
        let transport = self.clone();
        let service = tower::service_fn(move |request: Request<kube::client::Body>| {
            let transport = transport.clone();
            let is_watch = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
            let class = if is_watch { RequestClass::LongRunning } else { RequestClass::Regular };
            async move { transport.send(request.map(Body::new), class).await }
        });
        kube::Client::new(service, "default")
    }

    async fn prepare(&self, request: &mut Request<Body>) -> Result<Arc<ResolvedCredential>, TransportError> {
        *request.uri_mut() = self.absolute_uri(request.uri())?;
        let credential = self.0.credentials.credential().await?;
        let headers = request.headers_mut();
        headers.remove(header::HOST);
        headers.insert(header::USER_AGENT, USER_AGENT);

        match &credential.authorization {
            Some(authorization) => headers.insert(header::AUTHORIZATION, authorization.clone()),
            None => headers.remove(header::AUTHORIZATION),
        };
        // As in client-go, a request's own impersonation headers replace the kubeconfig's.
        if !self.0.impersonation.is_empty() && !headers.contains_key("impersonate-user") {
            headers.extend(self.0.impersonation.clone());
        }
        Ok(credential)
    }

    fn absolute_uri(&self, relative: &Uri) -> Result<Uri, TransportError> {
        let invalid = || TransportError::new(Reason::BadEndpoint, "the request's path does not make a valid URL");
        let path = relative.path_and_query().ok_or_else(invalid)?;
        let mut parts = self.0.server.clone().into_parts();
        parts.path_and_query = Some(match self.0.server.path().trim_end_matches('/') {
            "" => path.clone(),
            prefix => format!("{prefix}{path}").try_into().map_err(|_| invalid())?,
        });
        Uri::from_parts(parts).map_err(|_| invalid())
    }

    /// A new client certificate needs new connections. The old ones close when their requests end.
    fn pool(&self, class: RequestClass, certificate: Option<&Arc<CertifiedKey>>) -> Arc<Pool> {
        let current = match class {
            RequestClass::Regular => &self.0.regular,
            RequestClass::LongRunning => &self.0.long_running,
        };

        loop {
            let pool = current.load_full();
            if pool.client_certificate.as_ref().map(|key| &key.cert) == certificate.map(|key| &key.cert) {
                return pool;
            }
            let replacement = Pool::new(self.0.connector.clone(), self.0.address.clone(), class, certificate.cloned());
            current.compare_and_swap(&pool, replacement);
        }
    }

    fn invalidate_if_unauthorized(&self, response: Response<Body>, used: &Arc<ResolvedCredential>) -> Response<Body> {
        if response.status() == StatusCode::UNAUTHORIZED {
            self.0.credentials.invalidate(used);
        }
        response
    }

    fn connection_error(&self, error: &hyper::Error) -> TransportError {
        TransportError::after_connect(&self.0.address, error)
    }
}
