//! Requests to kubefan, directly or through a hub.

use std::time::Duration;

use axum::body::{Body, Bytes};
use futures::{Stream, StreamExt};
use http::header::{ACCEPT, RETRY_AFTER};
use http::{HeaderMap, Request, Response, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::error::ReadError;
use super::last_known::{LAST_KNOWN, LastKnownMode};
use super::scope::Scope;
use super::single_member::SingleMember;
use crate::api::accept::JSON;
use crate::api::names::{HEALTH_RULES, MEMBER_LABEL_PREFIX, PROXY_PATH, fleet_member_path, fleet_members_path};
use crate::api::query::Query;
use crate::api::status::CauseType;
use crate::client::{RequestClass, Transport};
use crate::query::{AT, HealthRules};
use crate::workloads::fields::Fields;

/// A request under this path is sent to the client's scope instead.
pub const FLEET: &str = "/apis/proxy.kubefan.io/v1alpha1/fleets/all/proxy";
pub(super) const NO_QUERIES: &str = "a member's context has no queries: use a fleet's";

/// A hub applies no timeout to `/proxy/` requests, so the client must.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// As in client-go.
const MAX_RETRIES: usize = 10;
/// For all the retries of one request together.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(60);
const MAX_PAGE_BYTES: usize = 1 << 30;
const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 1 << 20;
const MAX_QUOTED_CHARACTERS: usize = 200;

#[derive(Clone)]
pub struct Client {
    transport: Transport,
    pub(super) scope: Scope,
    pub(super) last_known: LastKnownMode,
    /// The past moment that every read is of.
    at: Option<String>,
    /// A label selector that chooses among the scope's clusters in every list.
    pub(super) cluster_selector: String,
    pub(super) hides_secret_values: bool,
    /// As the hub names her, for advice.
    pub user: Option<String>,
    /// The only namespaces that the user is granted. Empty if no grant limits her.
    pub own_namespaces: Vec<String>,
}

impl Client {
    pub fn new(transport: Transport, scope: Scope) -> Self {
        Self {
            transport,
            scope,
            last_known: LastKnownMode::default(),
            at: None,
            cluster_selector: String::new(),
            hides_secret_values: false,
            user: None,
            own_namespaces: Vec::new(),
        }
    }

    pub fn at(self, moment: Option<String>) -> Self {
        Self { at: moment, ..self }
    }

    /// `None` in the present, and if the moment was given as an age.
    pub(super) fn moment(&self) -> Option<Timestamp> {
        self.at.as_ref()?.parse().ok()
    }

    pub fn fleet(&self) -> Option<&str> {
        self.scope.fleet()
    }

    /// For output that cannot mark an object as old, whatever the fleet's setting.
    pub fn without_last_known(self) -> Self {
        Self { last_known: LastKnownMode::Hidden, ..self }
    }

    pub fn without_secret_values(self) -> Self {
        Self { hides_secret_values: true, ..self }
    }

    pub fn with_last_known_where_allowed(self) -> Self {
        Self { last_known: LastKnownMode::WhereAllowed, ..self }
    }

    pub fn with_last_known(self) -> Result<Self, ReadError> {
        if !self.scope.has_queries() {
            let problem = "a member's context has no last known state: add --fleet all, or use a fleet's context";
            return Err(ReadError::InvalidRequest(problem.to_owned()));
        }
        Ok(Self { last_known: LastKnownMode::Shown, ..self })
    }

    /// Returns when the headers of a successful response have arrived.
    pub async fn open(&self, path: &str, accept: &str, class: RequestClass) -> Result<Response<Body>, ReadError> {
        let send =
            async |last_known| self.send_with_retries(&self.in_scope(path, last_known).await?, accept, class).await;
        match self.last_known {
            LastKnownMode::Hidden => send(Some(false)).await,
            LastKnownMode::WhereAllowed => match send(Some(true)).await {
                Err(ReadError::Api { code: StatusCode::BAD_REQUEST, .. }) => send(None).await,
                outcome => outcome,
            },
            LastKnownMode::FleetDefault | LastKnownMode::Shown => send(None).await,
        }
    }

    async fn in_scope(&self, path: &str, last_known: Option<bool>) -> Result<String, ReadError> {
        let Some(target) = path.strip_prefix(FLEET) else { return Ok(path.to_owned()) };
        let Scope::Member { name, .. } = &self.scope else {
            let (path, query) = target.split_once('?').unwrap_or((target, ""));
            // Whatever is missing is shown to the user. A strict fleet refuses all the same.
            let mut query = Query::parse(query).with("strict", false).with(AT, self.at.as_deref().unwrap_or_default());
            if let Some(last_known) = last_known {
                // Not as a term, which a get does not take.
                query = query.with(LAST_KNOWN, last_known);
            }
            return Ok(format!("{}{path}{query}", self.scope.api_path()));
        };

        let query = Query::parse(target.split_once('?').unwrap_or_default().1);
        let member = self.single_member(name, query.get("labelSelector").unwrap_or_default()).await?;
        Ok(self.scope.api_path() + &member.translate(target)?)
    }

    /// Reads the member's labels only if `selector` asks about them.
    pub(super) async fn single_member<'a>(&self, name: &'a str, selector: &str) -> Result<SingleMember<'a>, ReadError> {
        if !selector.contains(MEMBER_LABEL_PREFIX) {
            return Ok(SingleMember { name, labels: Value::Null });
        }
        let (path, pointer) = match self.scope.fleet() {
            Some(fleet) => (format!("{}?fieldSelector=metadata.name={name}", fleet_members_path(fleet)), "/items/0"),
            None => (self.scope.object_path(), ""),
        };
        let body = self.send_with_retries(&path, JSON, RequestClass::Regular).await?.into_body();
        let answer: Value = parse(&path, body).await?;
        let cluster = answer.pointer(pointer).ok_or_else(|| ReadError::UnknownCluster(name.to_owned()))?;
        Ok(SingleMember { name, labels: cluster["metadata"]["labels"].clone() })
    }

    async fn send_with_retries(
        &self,
        path: &str,
        accept: &str,
        class: RequestClass,
    ) -> Result<Response<Body>, ReadError> {
        let mut retries = 0;
        let mut time_left = MAX_RETRY_WAIT;
        loop {
            let result = self.send(path, accept, class).await;
            let delay = result.as_ref().err().and_then(ReadError::retry_after);
            let Some(delay) = delay.filter(|delay| retries < MAX_RETRIES && *delay <= time_left) else { return result };
            retries += 1;
            time_left -= delay;
            sleep(delay).await;
        }
    }

    async fn send(&self, path: &str, accept: &str, class: RequestClass) -> Result<Response<Body>, ReadError> {
        let request = Request::get(path).header(ACCEPT, accept).body(Body::empty());
        let request = request.map_err(|error| ReadError::InvalidRequest(error.to_string()))?;
        let response = timeout(REQUEST_TIMEOUT, self.transport.send(request, class))
            .await
            .map_err(|_| ReadError::Timeout(REQUEST_TIMEOUT))?;
        let response = response.map_err(|error| ReadError::Unreachable(error.to_string()))?;
        if response.status().is_success() { Ok(response) } else { Err(error_of(response).await) }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, accept: &str) -> Result<(T, HeaderMap), ReadError> {
        let (head, body) = self.open(path, accept, RequestClass::Regular).await?.into_parts();
        Ok((parse(path, body).await?, head.headers))
    }

    pub(super) async fn get_text(&self, path: &str) -> Result<String, ReadError> {
        let body = self.open(path, "*/*", RequestClass::Regular).await?.into_body();
        Ok(String::from_utf8_lossy(&read(body, MAX_TEXT_BYTES).await?).into_owned())
    }

    /// Says why a member's own API refuses a field selector that is a query.
    pub(super) fn explain_selector(&self, error: ReadError, fields: &str) -> ReadError {
        let is_refusal =
            error.code() == Some(StatusCode::BAD_REQUEST) || matches!(error, ReadError::InvalidSelector(_));
        if self.scope.has_queries() || fields.is_empty() || !is_refusal {
            return error;
        }
        ReadError::InvalidSelector(format!("{error} ({NO_QUERIES})"))
    }

    /// The operator's own, as the server applies them.
    pub(super) async fn health_rules(&self) -> Result<HealthRules, ReadError> {
        match self.get(&format!("{FLEET}/{HEALTH_RULES}"), JSON).await {
            Err(ReadError::Api { code: StatusCode::NOT_FOUND, .. }) => Err(ReadError::NoOutcome),
            answer => Ok(answer?.0),
        }
    }

    pub(super) fn is_past(&self) -> bool {
        self.at.is_some()
    }

    /// Reads one member's own API. A user whose grant is on a fleet may reach it only below the fleet's URL.
    pub(super) async fn get_on_member(&self, member: &str, target: &str) -> Result<Value, ReadError> {
        if self.is_past() {
            return Err(ReadError::InvalidRequest("a member's own API has no past".to_owned()));
        }
        let get = async |api: String| Ok::<_, ReadError>(self.get(&(api + target), JSON).await?.0);
        match (get(format!("{PROXY_PATH}/clusters/{member}/proxy")).await, self.scope.fleet()) {
            (Err(refusal), Some(fleet)) if refusal.is_forbidden() => {
                get(fleet_member_path(fleet, member)).await.map_err(|error| match error {
                    ReadError::Api { code, .. } if code.is_client_error() => refusal,
                    error => error,
                })
            }
            (outcome, _) => outcome,
        }
    }

    /// The lines of a watch, until it ends or breaks.
    pub(super) async fn lines(
        &self,
        path: &str,
        accept: &str,
    ) -> Result<(impl Stream<Item = Vec<u8>> + use<>, HeaderMap), ReadError> {
        let (head, body) = self.open(path, accept, RequestClass::LongRunning).await?.into_parts();
        let lines = body.into_data_stream().scan(Vec::new(), |unfinished, chunk| {
            let lines = chunk.ok().map(|chunk| {
                let mut lines = Vec::new();
                for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                    unfinished.extend_from_slice(piece);
                    lines.extend(piece.ends_with(b"\n").then(|| std::mem::take(unfinished)));
                }
                futures::stream::iter(lines)
            });
            std::future::ready(lines)
        });
        Ok((lines.flatten(), head.headers))
    }
}

async fn parse<T: DeserializeOwned>(path: &str, body: Body) -> Result<T, ReadError> {
    let parsed = serde_json::from_slice(&read(body, MAX_PAGE_BYTES).await?);
    parsed.map_err(|_| ReadError::UnexpectedBody { path: path.to_owned() })
}

async fn read(body: Body, limit: usize) -> Result<Bytes, ReadError> {
    let read = timeout(REQUEST_TIMEOUT, axum::body::to_bytes(body, limit))
        .await
        .map_err(|_| ReadError::Timeout(REQUEST_TIMEOUT))?;
    read.map_err(|error| ReadError::TruncatedBody(error.to_string()))
}

async fn error_of(response: Response<Body>) -> ReadError {
    let code = response.status();
    let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let may_pass = code == StatusCode::TOO_MANY_REQUESTS || code.is_server_error();
    let retry_after = seconds.filter(|_| may_pass).map(Duration::from_secs);
    let body = read(response.into_body(), MAX_ERROR_BYTES).await.unwrap_or_default();
    let status: Value = serde_json::from_slice(&body).unwrap_or_default();
    let message = match status.text("/message") {
        _ if code == StatusCode::UNAUTHORIZED => "the kubeconfig's credentials are not accepted".to_owned(),
        "" => format!("{code}: {:.MAX_QUOTED_CHARACTERS$}", String::from_utf8_lossy(&body).trim()),
        message => message.to_owned(),
    };

    let causes = status.list("/details/causes").unwrap_or_default();
    let causes = causes.iter().filter_map(|cause| CauseType::deserialize(&cause["reason"]).ok()).collect();
    ReadError::Api { code, message, causes, retry_after }
}
