//! One object by name, its subresources included.

use std::sync::Arc;

use super::cursor::{ContinueToken, NameMode};
use super::differences::{MemberCopy, compare_copies, fetch_whole};
use super::error::{FleetError, NoSuchObject};
use super::fan_out::fan_out;
use super::list::{self, ListWriter};
use super::member_request::MemberRequest;
use super::missing::MissingMembers;
use super::pager::{PageStart, Pager};
use super::pager_queue::PagerQueue;
use super::request::{FleetRequest, FleetResponse};
use super::route::Target;
use super::splice::{CopyCount, CopyState, WriteContext};
use crate::api::accept::Form;
use crate::api::names::MIRROR_GROUP;
use crate::api::request_info::attributes;
use crate::api::table::CellMapping;
use crate::members::{Member, MemberError};

const MAX_NAMES_IN_CONFLICT: usize = 20;

pub async fn get(request: FleetRequest, missing: &mut MissingMembers) -> Result<FleetResponse, FleetError> {
    let FleetRequest { view, route, read, .. } = &request;
    let targets = view.authorized_targets(route, "get", missing).await?;
    if read.form.is_table() {
        return get_table(&request, &targets, missing).await;
    }

    let (first, others) = find_copies(&request, read, &targets, missing).await?;
    if others.is_empty() {
        let (member, object) = first;
        let json = object.await.map_err(|error| FleetError::of_member(member.name(), error))?;
        let count = read.is_merged(route).then(|| CopyCount::of_one(&CopyState::of(&json, false)));
        return rewrite_counted(&request, member.name(), &json, count).map(FleetResponse::Object);
    }
    get_merged(&request, std::iter::once(first).chain(others).collect(), missing).await.map(FleetResponse::Object)
}

async fn get_merged(
    request: &FleetRequest,
    mut copies: Vec<MemberCopy>,
    missing: &mut MissingMembers,
) -> Result<Vec<u8>, FleetError> {
    let read = &request.read;
    let members: Vec<_> = copies.iter().map(|(member, _)| member.clone()).collect();
    let whole = match read.form {
        Form::Object => std::mem::take(&mut copies),
        _ => members.iter().map(|member| fetch_whole(read, member.clone())).collect(),
    };
    let shown = compare_copies(request, whole, missing).await?;

    let cluster = members[shown.index].name();
    let json = match copies.into_iter().nth(shown.index) {
        Some((_, in_callers_form)) => in_callers_form.await,
        None => shown.json,
    };
    let json = json.map_err(|error| FleetError::of_member(cluster, error))?;
    rewrite_counted(request, cluster, &json, Some(shown.count))
}

/// One member's object, as the request is to see it.
pub(super) fn rewrite(request: &FleetRequest, cluster: &str, json: &[u8]) -> Result<Vec<u8>, FleetError> {
    rewrite_counted(request, cluster, json, None)
}

fn rewrite_counted(
    request: &FleetRequest,
    cluster: &str,
    json: &[u8],
    count: Option<CopyCount>,
) -> Result<Vec<u8>, FleetError> {
    let is_plain = request.route.has_plain_name() && !request.options.qualify_name;
    let rule = request.read.rewrite_options(&request.route, is_plain).rule();
    let unusable =
        |error| FleetError::of_member(cluster, MemberError::bad_response(format!("its answer is unusable: {error}")));
    let item = rule.scan(json).map_err(unusable)?.with_count(count);
    let mut out = Vec::new();
    item.write(&WriteContext { cluster, version: "", mapping: &CellMapping::default() }, &mut out);
    out.push(b'\n');
    Ok(out)
}

/// The members that answer with the object. Fails if every member answers without it.
pub(super) async fn holders(
    request: &FleetRequest,
    missing: &mut MissingMembers,
) -> Result<Vec<Arc<Member>>, FleetError> {
    let targets = request.view.authorized_targets(&request.route, "get", missing).await?;
    let parent = &parent_object(request);
    let get = |_, Target { member, .. }| async move { member.reader.get(parent).await.map(|_| member) };
    let holders = fan_out(parent, &targets, missing, get).await;
    if holders.is_empty() && missing.missing.is_empty() { Err(not_found(request, missing)) } else { Ok(holders) }
}

fn parent_object(request: &FleetRequest) -> MemberRequest {
    let mut parent = request.read.with_form(Form::Object);
    parent.inner.path.subresource = None;
    parent
}

/// The member that has the object, for a subresource that is proxied, such as a pod's log.
pub async fn locate(request: &FleetRequest, missing: &mut MissingMembers) -> Result<Arc<Member>, FleetError> {
    let targets = request.view.authorized_targets(&request.route, "get", missing).await?;
    if let ([target], true) = (targets.as_slice(), request.route.names_one_member) {
        missing.add_answered(target.member.name());
        return Ok(permitted_user(request, target.member.clone()).await);
    }
    let ((member, _), _) = find_copies(request, &parent_object(request), &targets, missing).await?;
    Ok(permitted_user(request, member).await)
}

/// In local mode, an alias may reach the member's cluster as a user who may read what the member's own user may not.
async fn permitted_user(request: &FleetRequest, member: Arc<Member>) -> Arc<Member> {
    let FleetRequest { view, read, .. } = request;
    let others: Vec<_> = view.members.iter().filter(|other| member.has_other_user(other)).collect();
    if others.is_empty() {
        return member;
    }

    let access = attributes("get", &read.path, read.path.name.as_deref()).into();
    for user in std::iter::once(&member).chain(others) {
        if Box::pin(user.client.allows(&read.user, &access, read.timeout)).await == Ok(true) {
            return user.clone();
        }
    }
    member
}

/// The first copy, and the others, which only a Namespace or a CRD may have.
async fn find_copies(
    request: &FleetRequest,
    read: &MemberRequest,
    targets: &[Target],
    missing: &mut MissingMembers,
) -> Result<(MemberCopy, Vec<MemberCopy>), FleetError> {
    let get = |_, Target { member, .. }| async move {
        let object = member.reader.get(read).await?;
        Ok((member, object))
    };

    let copies = fan_out(read, targets, missing, get).await;
    missing.check(request.strictness())?;
    let name = request.route.name.as_deref().unwrap_or_default();
    if !read.is_shared() {
        if copies.len() > 1 {
            let qualified =
                copies.iter().take(MAX_NAMES_IN_CONFLICT).map(|(member, _)| format!("{name}@{}", member.name()));
            let type_name = read.path.type_name();
            let choices = qualified.collect::<Vec<_>>().join(", ");
            let message = format!("{type_name} {name:?} exists in {} clusters: ask for one of {choices}", copies.len());
            return Err(FleetError::AmbiguousName(message));
        }
        missing.check_unambiguous(name)?;
    }
    let mut copies = copies.into_iter();
    Ok((copies.next().ok_or_else(|| not_found(request, missing))?, copies.collect()))
}

/// A Table can show every copy of a plain name, so there is no conflict.
async fn get_table(
    request: &FleetRequest,
    targets: &[Target],
    missing: &mut MissingMembers,
) -> Result<FleetResponse, FleetError> {
    let read = &request.read;
    let open = |index, target| {
        Pager::open(read.clone(), target, PageStart::default(), PagerQueue::first_page(index, targets.len(), None))
    };

    let pagers = fan_out(read, targets, missing, open).await;
    missing.check(request.strictness())?;
    if read.is_shared() && pagers.len() > 1 {
        let copies = pagers.iter().map(|pager| fetch_whole(read, pager.target.member.clone())).collect();
        compare_copies(request, copies, missing).await?;
    }

    let name_mode = match pagers.len() {
        0 => return Err(not_found(request, missing)),
        1 if request.route.has_plain_name() => NameMode::Plain(None),
        _ => NameMode::NotByName,
    };
    let token = ContinueToken { name_mode, members: list::initial_progress(&pagers), ..ContinueToken::default() };
    ListWriter::new(request, pagers, token, None).begin().await
}

fn not_found(FleetRequest { view, path, route, .. }: &FleetRequest, missing: &mut MissingMembers) -> FleetError {
    if let Err(unknown) = missing.check_absent(route.name.as_deref().unwrap_or_default()) {
        return unknown;
    }
    let group = if view.is_mirror { MIRROR_GROUP } else { &path.group };
    let error = NoSuchObject::new(group, &path.resource, path.name.as_deref().unwrap_or_default());
    NoSuchObject { unknown_cluster: route.check_unknown_suffix().err(), ..error }.into()
}
