//! One member, and the one way in which it is read.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use axum::body::Body;
use http::{Method, Request, Response, header};
use tokio_util::task::AbortOnDropHandle;

use super::{Access, Caller, Health, Link, Reader, Record};
use crate::api::discovery::catalog::Catalog;
use crate::api::status::Status;
use crate::client::RequestClass;

/// Three bytes for the name, and three for the cluster behind it. Every replica derives the same.
pub type MemberId = [u8; 6];

pub struct Member {
    pub record: Record,
    pub id: MemberId,
    /// The origins of other records with this name, which are ignored.
    pub rivals: Vec<String>,
    pub link: Arc<Link>,
    /// Runs while any snapshot holds this link.
    pub(super) probe: Option<Arc<AbortOnDropHandle<()>>>,
}

impl Member {
    pub(super) fn identify(record: &Record) -> MemberId {
        let mut cluster = format!("{}\n{:?}\n", record.name, record.created.map(|time| time.as_second())).into_bytes();
        if let Ok(endpoint) = &record.endpoint {
            cluster.extend(endpoint.server.to_string().bytes());
            cluster.extend(endpoint.authority_pem.iter().flatten());
        }
        let (name, cluster) = (digest(&SHA256, record.name.as_bytes()), digest(&SHA256, &cluster));
        std::array::from_fn(|index| if index < 3 { name.as_ref()[index] } else { cluster.as_ref()[index] })
    }

    pub fn name(&self) -> &str {
        &self.record.name
    }

    pub fn health(&self) -> Arc<Health> {
        self.link.health()
    }

    /// Reads `target`, a path and query, for the caller. All that the fleet view gets from members passes here.
    pub async fn read(
        &self,
        caller: &Caller,
        target: &str,
        accept: &str,
        lane: RequestClass,
        patience: Duration,
    ) -> Result<Reader, Status> {
        let mut request = Request::get(target).header(header::ACCEPT, accept);
        // A decompressor for each open watch would cost more memory than all the rest of it.
        if lane == RequestClass::Regular {
            request = request.header(header::ACCEPT_ENCODING, "gzip");
        }
        let request = request.body(Body::empty()).map_err(unsendable)?;
        Reader::of_success(self.send(caller, request, Some(lane), patience).await?, patience).await
    }

    /// Asks the member about the caller's own rights.
    pub async fn review(
        &self,
        caller: &Caller,
        path: &str,
        review: String,
        patience: Duration,
    ) -> Result<Reader, Status> {
        let request =
            Request::builder().method(Method::POST).uri(path).header(header::CONTENT_TYPE, "application/json");
        let request = request.body(Body::from(review)).map_err(unsendable)?;
        Reader::of_success(self.send(caller, request, Some(RequestClass::Regular), patience).await?, patience).await
    }

    /// With no lane, the request is an upgrade.
    pub async fn send(
        &self,
        caller: &Caller,
        mut request: Request<Body>,
        lane: Option<RequestClass>,
        patience: Duration,
    ) -> Result<Response<Body>, Status> {
        if let Access::Impersonate { prefix } = &self.record.access {
            request.headers_mut().extend(caller.impersonation_headers(prefix.as_deref())?);
        }
        self.link.send(request, lane, patience).await
    }
}

/// Equal catalogs are shared, so their addresses tell them apart.
pub fn distinct_catalogs(members: &[Arc<Member>]) -> Vec<Arc<Catalog>> {
    let mut distinct: Vec<Arc<Catalog>> = Vec::new();
    for catalog in members.iter().filter_map(|member| member.health().catalog.clone()) {
        if !distinct.iter().rev().any(|known| Arc::ptr_eq(known, &catalog)) {
            distinct.push(catalog);
        }
    }
    distinct
}

fn unsendable(error: http::Error) -> Status {
    Status::bad_request(format!("the request cannot be passed on: {error}"))
}
