//! The fleet view, and the mirror, which is the fleet `all` under other paths.

mod actions;
mod advice;
mod describe;
mod helm;
mod objects;
mod past;
mod related;
mod warnings;

use std::sync::Arc;

use super::health_rules::{asks_for_health_rules, health_rules};
use super::self_review::{self, ReviewKind, ReviewScope};
use crate::api::error::RequestError;
use crate::api::names::is_own_group;
use crate::api::path::ResourcePath;
use crate::api::request_info::RequestInfo;
use crate::fleet::{FleetContext, FleetView, mirror};
use crate::memory::MemoryAccount;
use crate::server::authorization::AuthorizedUser;
use crate::server::request_body::RequestBody;
use crate::server::response::ServerResult;

pub async fn serve(
    context: &Arc<FleetContext>,
    user: AuthorizedUser,
    name: &str,
    info: &RequestInfo,
    body: RequestBody,
    memory: &Arc<MemoryAccount>,
) -> ServerResult {
    let view = FleetView::open(context.clone(), Arc::new(user.clone()), name).await?;
    if let Some(kind) = ReviewKind::of(info) {
        let scope =
            ReviewScope { user: &user, members: &view.members, is_fleet: true, timeout: context.member_timeout };
        return Box::pin(self_review::serve(&scope, kind, info, body.body)).await;
    }

    match &info.resource {
        Some(path) if is_own_group(&path.group) => Err(RequestError::NoSuchPath.into()),
        Some(path) if !objects::is_read(path, info) => {
            past::refuse_action(info)?;
            Box::pin(actions::serve(context, user, view, path, info, body, memory)).await
        }
        Some(path) => {
            Box::pin(helm::check_releases(&view, path, info, memory)).await?;
            let confined = Box::pin(related::confined(&view, path, info, memory)).await;
            objects::serve(context, &user, view, path, confined.as_ref().unwrap_or(info), memory).await
        }
        None if asks_for_health_rules(info) => Ok(health_rules(context)),
        None if past::asks_for_status(info) => Box::pin(past::status(context, &view)).await,
        None => Box::pin(describe::serve(&view, info)).await,
    }
}

pub async fn serve_mirror(
    context: &Arc<FleetContext>,
    user: AuthorizedUser,
    path: &ResourcePath,
    info: &RequestInfo,
    body: RequestBody,
    memory: &Arc<MemoryAccount>,
) -> ServerResult {
    let (view, path) = mirror::open(context, Arc::new(user.clone()), path).await?;
    if !objects::is_read(&path, info) {
        past::refuse_action(info)?;
        return Box::pin(actions::serve(context, user, view, &path, info, body, memory)).await;
    }
    objects::serve(context, &user, view, &path, info, memory).await
}
