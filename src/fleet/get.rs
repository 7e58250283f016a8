//! One object by name, its subresources included.

use std::sync::Arc;

use http::StatusCode;

use super::Ask;
use super::cursor::{Naming, Token};
use super::gaps::Gaps;
use super::list::{self, Listing};
use super::page::STALL_FACTOR;
use super::pager::{Pager, Start};
use super::read::Read;
use super::route::Target;
use super::sequence::Sequence;
use super::splice::Stamp;
use crate::api::accept::{Form, JSON};
use crate::api::path::ResourcePath;
use crate::api::query::Query;
use crate::api::reply::{self, Reply};
use crate::api::status::Status;
use crate::api::table::Layout;
use crate::client::RequestClass;
use crate::members::{MAX_OBJECT_BYTES, Reader};

const MAX_NAMES_IN_CONFLICT: usize = 20;

pub async fn get(ask: &Ask, read: Arc<Read>, gaps: &mut Gaps) -> Reply {
    let targets = ask.view.admit(&ask.route, "get", gaps).await?;
    if read.form.is_table() {
        return table(ask, read, &targets, gaps).await;
    }
    let (target, reader) = only_copy(ask, &read, &targets, gaps).await?;
    let cluster = target.member.name();
    let blame = |status: Status| status.within(format!("cluster {cluster}"));
    let body = reader.whole(MAX_OBJECT_BYTES, read.patience * STALL_FACTOR).await.map_err(blame)?;
    let rule = read.look(&ask.route, ask.route.has_plain_name()).rule();
    let object =
        rule.scan(&body).map_err(|error| blame(Status::bad_gateway(format!("its answer is unusable: {error}"))))?;
    let mut out = Vec::new();
    object.write(&Stamp { cluster, version: "", layout: &Layout::default() }, &mut out);
    out.push(b'\n');
    Ok(reply::bytes(JSON, out))
}

/// The member whose pod's log is asked for.
pub async fn holder(ask: &Ask, read: &Read, gaps: &mut Gaps) -> Result<Target, Status> {
    let targets = ask.view.admit(&ask.route, "get", gaps).await?;
    if let ([target], true) = (targets.as_slice(), ask.route.names_one_member) {
        gaps.note_answer(target.member.name());
        return Ok(target.clone());
    }
    let pod =
        Read { path: ResourcePath { subresource: None, ..read.path.clone() }, form: Form::Object, ..read.clone() };
    Ok(only_copy(ask, &pod, &targets, gaps).await?.0)
}

/// Only the copy that is returned is ever read.
async fn only_copy(ask: &Ask, read: &Read, targets: &[Target], gaps: &mut Gaps) -> Result<(Target, Reader), Status> {
    let accept = &read.form.media_type(false);
    let fetch = |_, target: Target| async move {
        let reader = read.fetch(&target.member, Query::default(), accept, RequestClass::Regular, read.patience).await?;
        Ok((target, reader))
    };
    let copies = read.ask_all(targets, gaps, fetch).await;
    gaps.judge(ask.view.strict)?;
    let name = ask.route.name.as_deref().unwrap_or_default();
    if !read.is_shared() {
        if copies.len() > 1 {
            let qualified =
                copies.iter().take(MAX_NAMES_IN_CONFLICT).map(|(target, _)| format!("{name}@{}", target.member.name()));
            let choices = qualified.collect::<Vec<_>>().join(", ");
            let message = format!(
                "{} {name:?} exists in {} clusters: ask for one of {choices}",
                read.path.type_name(),
                copies.len()
            );
            return Err(Status::new(StatusCode::CONFLICT, message));
        }
        gaps.judge_ambiguity(name)?;
    }
    copies.into_iter().next().ok_or_else(|| not_found(ask))
}

async fn table(ask: &Ask, read: Arc<Read>, targets: &[Target], gaps: &mut Gaps) -> Reply {
    let open = |index, target| {
        Pager::open(read.clone(), target, Start::default(), Sequence::opening(index, targets.len(), None))
    };
    let mut pagers = read.ask_all(targets, gaps, open).await;
    gaps.judge(ask.view.strict)?;
    if read.is_shared() {
        pagers.truncate(1);
    }
    let naming = match pagers.len() {
        0 => return Err(not_found(ask)),
        1 if ask.route.has_plain_name() => Naming::Plain(None),
        _ => Naming::Usual,
    };
    let token = Token { naming, members: list::progress(&pagers), ..Token::default() };
    Ok(Listing::new(read, &ask.route, pagers, token, None).into_response())
}

fn not_found(ask: &Ask) -> Status {
    let group = if ask.view.is_mirror { crate::api::names::MIRROR_GROUP } else { &ask.path.group };
    let mut status = Status::no_such_object(group, &ask.path.resource, ask.path.name.as_deref().unwrap_or_default());
    if let Err(doubt) = ask.route.check_doubt() {
        status.message = format!("{status}, and {doubt}");
    }
    status
}
