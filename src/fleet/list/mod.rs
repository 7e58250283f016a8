//! Lists: all members are asked at once, and their items are given in order of member name.

mod resume;
mod write;

use std::sync::Arc;

pub use self::write::Listing;
use super::Ask;
use super::cursor::{Naming, Progress, Token, Vector, is_bare};
use super::gaps::Gaps;
use super::pager::{Pager, Start};
use super::read::Read;
use super::route::{Route, Target};
use super::sequence::Sequence;
use crate::api::reply::Reply;
use crate::api::status::Status;
use crate::api::table::Columns;

pub async fn list(ask: &Ask, read: Arc<Read>, gaps: &mut Gaps) -> Reply {
    let token = ask.options.continue_token.as_deref().map(Token::decode).transpose()?;
    let versions = ask.options.version.as_deref().map(|version| versions(version, &ask.route)).transpose()?;
    let mut targets = ask.view.admit(&ask.route, "list", gaps).await?;
    if let Some(token) = token {
        return Ok(resume::resume(ask, read, targets, token, gaps).await?.into_response());
    }
    let pinned = versions.filter(|_| ask.options.exact);
    if let Some(pinned) = &pinned {
        targets.retain(|target| pinned.version_of(&target.member.id).is_some());
    }
    let limit = ask.options.limit.filter(|_| !read.is_shared());
    let open = |index, target: Target| {
        let version = pinned.as_ref().and_then(|pinned| pinned.version_of(&target.member.id));
        let start = Start { version: version.unwrap_or_default().to_owned(), ..Start::default() };
        Pager::open(read.clone(), target, start, Sequence::opening(index, targets.len(), limit))
    };
    let pagers = read.ask_all(&targets, gaps, open).await;
    if pinned.is_some() {
        resume::check_expiry(&targets, gaps)?;
    }
    gaps.judge(ask.view.strict || pinned.is_some())?;
    if pagers.iter().all(|pager| pager.is_empty) {
        ask.route.check_doubt()?;
    }
    let naming =
        naming(&read, &ask.route, pagers.iter().filter(|pager| !pager.is_empty).map(|pager| &pager.target), gaps)?;
    let token = Token { naming, members: progress(&pagers), ..Token::default() };
    Ok(Listing::new(read, &ask.route, pagers, token, limit).into_response())
}

/// Reads a caller's resourceVersion, which must speak only of members that the request is for.
pub fn versions(version: &str, route: &Route) -> Result<Vector, Status> {
    if let ([target], true) = (route.targets.as_slice(), route.names_one_member && is_bare(version)) {
        return Ok(Vector { members: vec![(target.member.id, version.to_owned())], ..Vector::default() });
    }
    let mut vector = Vector::decode(version)?;
    if vector.loading {
        return Err(Status::expired("the resourceVersion is from the midst of a watch's initial events: list again"));
    }
    let is_target = |id| route.targets.iter().any(|target| target.member.id == id);
    // A client may list the fleet and then watch one member of it.
    if route.names_one_member && vector.members.iter().any(|(id, _)| is_target(*id)) {
        vector.members.retain(|(id, _)| is_target(*id));
    }
    if !vector.members.iter().all(|(id, _)| is_target(*id)) {
        return Err(Status::expired("the resourceVersion covers a cluster that is no longer in this view: list again"));
    }
    Ok(vector)
}

/// Decides whether a request for a plain name is answered under that name.
pub fn naming<'a>(
    read: &Read,
    route: &Route,
    mut holders: impl Iterator<Item = &'a Target>,
    gaps: &mut Gaps,
) -> Result<Naming, Status> {
    if !keeps_plain_name(read, route) {
        return Ok(Naming::Usual);
    }
    gaps.judge_ambiguity(route.name.as_deref().unwrap_or_default())?;
    Ok(match (holders.next(), holders.next()) {
        (only, None) => Naming::Plain(only.map(|target| target.member.id)),
        _ => Naming::Qualified,
    })
}

pub fn keeps_plain_name(read: &Read, route: &Route) -> bool {
    route.has_plain_name() && !read.form.is_table() && !read.is_shared()
}

/// Where members' columns differ, the first member with each set of them gives it on later pages.
pub fn progress(pagers: &[Pager]) -> Vec<Progress> {
    let mut sets: Vec<&Columns> = Vec::new();
    let mut members = Vec::new();
    for pager in pagers {
        let gives_columns = !pager.columns.0.is_empty() && !sets.iter().any(|set| set.has_same_names(&pager.columns));
        sets.extend(gives_columns.then_some(&pager.columns));
        members.push(Progress { id: pager.target.member.id, version: String::new(), left: None, gives_columns });
    }
    members.iter_mut().for_each(|member| member.gives_columns &= sets.len() > 1);
    members
}
