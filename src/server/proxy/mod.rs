//! One member, with its objects untouched.

mod headers;
mod passage;
mod tunnel;

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use hyper::upgrade::OnUpgrade;

pub use self::passage::Passage;
pub use self::tunnel::Tunnel;
use crate::api::discovery::documents::{self, Document};
use crate::api::names::PROXY_GROUP;
use crate::api::reply::{self, Consulted, Reply};
use crate::api::request_info::Call;
use crate::api::status::Status;
use crate::members::{Member, Registry};
use crate::server::auth::self_review::{Question, Scope};
use crate::server::auth::{Action, Pass};

/// Whoever has just made a CRD looks for it in discovery at once.
const FRESH_DISCOVERY: Duration = Duration::from_millis(250);

/// What a request carries besides its head.
pub struct Cargo {
    pub body: Body,
    pub upgrade: Option<OnUpgrade>,
}

pub async fn serve(
    registry: &Arc<Registry>,
    patience: Duration,
    pass: Pass,
    name: &str,
    call: Call,
    cargo: Cargo,
) -> Reply {
    // For a read, the door was this very check.
    if !call.is_read() {
        pass.check_member(name).await?;
    }
    let member = registry.snapshot().member(name).cloned();
    let member = member.ok_or_else(|| Status::no_such_object(PROXY_GROUP, "clusters", name))?;
    if let Some(question) = Question::of(&call) {
        let scope = Scope { pass: &pass, members: std::slice::from_ref(&member), is_fleet: false, patience };
        return Box::pin(scope.answer(question, &call, cargo.body)).await;
    }
    let answer = match Document::at(&call.path).filter(|_| call.is_read()) {
        Some(document) => discover(&member, document, &call).await,
        None => {
            let action = Action { access: call.access(), is_upgrade: call.is_upgrade() };
            let passage = Passage { registry: registry.clone(), pass, member, action };
            if let Some(refusal) = passage.pass.refusal(&passage.member, &passage.action).await? {
                return Err(refusal.within(format!("cluster {name}")));
            }
            passage.forward(&call.path.to_string(), &call, cargo).await
        }
    };
    let names = vec![name.to_owned()];
    let (mut response, consulted) = match answer {
        Ok(response) => (response, Consulted { answered: names, missing: Vec::new() }),
        Err(status) => {
            let missing = if status.code.is_server_error() { names } else { Vec::new() };
            (reply::error(status.within(format!("cluster {name}"))), Consulted { answered: Vec::new(), missing })
        }
    };
    response.extensions_mut().insert(consulted);
    Ok(response)
}

/// From the member's catalog, in which no group is orphaned.
async fn discover(member: &Member, document: Document<'_>, call: &Call) -> Reply {
    let lacks = |document| member.health().catalog.as_ref().is_none_or(|catalog| !documents::exists(catalog, document));
    if document == Document::Groups || lacks(document) {
        member.link.refresh(FRESH_DISCOVERY).await;
    }
    let health = member.health();
    let catalog = health.catalog.as_ref().ok_or_else(|| Status::unavailable(&health.message))?;
    documents::serve(catalog, document, &call.headers)
}
