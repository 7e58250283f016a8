//! Pages after the first, which ask only the members that they need.

use std::sync::Arc;

use http::StatusCode;

use super::Listing;
use crate::api::status::Status;
use crate::fleet::Ask;
use crate::fleet::cursor::{Position, Progress, Token};
use crate::fleet::gaps::Gaps;
use crate::fleet::pager::{Opening, Pager, Start};
use crate::fleet::read::Read;
use crate::fleet::route::Target;
use crate::fleet::sequence::Sequence;

/// How many bytes of a member's id stand for its name.
const NAME_PART: usize = 3;

pub async fn resume(
    ask: &Ask,
    read: Arc<Read>,
    admitted: Vec<Target>,
    token: Token,
    gaps: &mut Gaps,
) -> Result<Listing, Status> {
    if admitted.is_empty() {
        gaps.judge(true)?;
    }
    let mut room = ask.options.limit.unwrap_or(usize::MAX);
    let (mut targets, mut starts) = (Vec::new(), Vec::new());
    let mut position = Some(token.position.clone());
    for progress in token.members.iter().filter(|progress| progress.left != Some(0) || progress.gives_columns) {
        let target = find(progress, &admitted, ask, gaps)?;
        let is_unfinished = progress.left != Some(0);
        let health = target.member.health();
        if is_unfinished && !health.ready {
            gaps.note_missing(target.member.name(), Status::unavailable(&health.message));
            return Err(gaps.refusal(LOST));
        }
        if is_unfinished && room > 0 {
            let guess = token.typical.max(1);
            let limit = if progress.left.is_some() || position.is_some() { room } else { room.min(guess * 2) };
            let start = Start { version: progress.version.clone(), position: position.take().unwrap_or_default() };
            room = room.saturating_sub(progress.left.unwrap_or(guess));
            starts.push((start, Some(limit)));
        } else if progress.gives_columns {
            starts.push((Start { version: String::new(), position: Position::default() }, None));
        } else {
            continue;
        }
        targets.push(target.clone());
    }

    let open = |index: usize, target| {
        let (start, limit) = starts[index].clone();
        // Counting a page serves to plan the members after it.
        let count = limit.is_some() && index + 1 < starts.len();
        let limit = limit
            .map_or(1, |limit| ask.options.limit.map_or(Sequence::opening(0, starts.len(), None).limit, |_| limit));
        Pager::open(
            read.clone(),
            target,
            start,
            Opening { limit, count, ..Sequence::opening(index, starts.len(), None) },
        )
    };
    let mut later = Gaps::default();
    let pagers = read.ask_all(&targets, &mut later, open).await;
    *gaps = later;
    check_expiry(&targets, gaps)?;
    if pagers.len() < targets.len() {
        let rejection = targets
            .iter()
            .find_map(|target| gaps.cause(target.member.name()).filter(|it| it.code == StatusCode::BAD_REQUEST));
        return Err(rejection.cloned().unwrap_or_else(|| gaps.refusal(LOST)));
    }
    let mut listing = Listing::new(read, &ask.route, pagers, token, ask.options.limit);
    let mut has_turn = starts.iter().map(|(_, limit)| limit.is_some());
    listing.keep(|| has_turn.next() == Some(true));
    Ok(listing)
}

const LOST: &str = "a cluster was lost between two pages, so list again";

/// A token or version that has run out on any member has run out.
pub fn check_expiry(targets: &[Target], gaps: &mut Gaps) -> Result<(), Status> {
    for cluster in targets.iter().map(|target| target.member.name()) {
        if let Some(cause) = gaps.cause(cluster).filter(|cause| cause.code == StatusCode::GONE) {
            let expired = Status::expired(format!("cluster {cluster}: {cause}"));
            *gaps = Gaps::default();
            return Err(expired);
        }
    }
    Ok(())
}

fn find<'a>(progress: &Progress, admitted: &'a [Target], ask: &Ask, gaps: &mut Gaps) -> Result<&'a Target, Status> {
    if let Some(target) = admitted.iter().find(|target| target.member.id == progress.id) {
        return Ok(target);
    }
    let namesake = ask.route.targets.iter().find(|target| target.member.id[..NAME_PART] == progress.id[..NAME_PART]);
    Err(match namesake.map(|target| &target.member) {
        Some(member) if member.id == progress.id => gaps.refusal(LOST),
        Some(member) => {
            Status::expired(format!("{} is another cluster than on the first page: list again", member.name()))
        }
        None => Status::unavailable(LOST),
    })
}
