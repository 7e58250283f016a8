//! Writes and tunnels on the fleet view: each goes to the one member that it names, or is refused with advice.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::{HeaderValue, Response, header};
use tokio::sync::Semaphore;

use super::advice::{Advice, is_apply};
use crate::api::accept::{Form, JSON};
use crate::api::error::{AuthorizationError, RequestError};
use crate::api::json_parts::{field, to_text};
use crate::api::names::PLACEHOLDER_NAME;
use crate::api::path::{Path, ResourcePath};
use crate::api::request_info::{RequestInfo, attributes, is_tunnel};
use crate::api::table::IncludeObject;
use crate::api::verbs::is_fleet_action;
use crate::fleet::{BodyEditor, FleetContext, FleetRequest, FleetView, FleetWrite, MemberBody};
use crate::members::{Access, Member, ResponseBody};
use crate::memory::MemoryAccount;
use crate::query::list_options::ListOptions;
use crate::server::authorization::{Action, AuthorizedUser};
use crate::server::error::{LimitError, ServerError};
use crate::server::proxy::ProxyRequest;
use crate::server::request_body::{self, RequestBody};
use crate::server::response::{self, ConsultedMembers, ServerResult};

const MAX_RESPONSE_BYTES: usize = 16 << 20;
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(30);

/// Bounds the threads that edit bodies.
static EDITING: Semaphore = Semaphore::const_new(2);

pub async fn serve(
    context: &FleetContext,
    user: AuthorizedUser,
    view: FleetView,
    path: &ResourcePath,
    info: &RequestInfo,
    body: RequestBody,
    memory: &Arc<MemoryAccount>,
) -> ServerResult {
    let resource = view.resolve(path).await?;
    let form = Form::accepted(&info.headers, false).into_iter().flatten().find(|form| !form.is_table());
    let options = ListOptions::default();
    let include_object = IncludeObject::Metadata;
    let shown_as = form.unwrap_or(Form::Object);
    let write =
        FleetRequest::new(view.clone(), path.clone(), &resource, options, shown_as, include_object, memory.clone());
    let write = FleetWrite(write?);
    let member_path = write.member_path();
    let access = attributes(info.verb(), member_path, member_path.name.as_deref()).into();
    let action = Action { access, is_upgrade: info.is_upgrade() };

    let named = write.named_member()?;
    let unoffered = why_not_offered(member_path, info);
    let passes = unoffered.is_none() && !view.is_mirror && user.missing_flag().is_none();
    let Some(member) = named.filter(|_| passes) else {
        let body = request_body::read(body.body).await?;
        return Err(refusal(&user, &view, &write, &action, unoffered, info, &body).await?);
    };

    let opens_tunnel = path.subresource.as_deref().is_some_and(is_tunnel);
    let form = if opens_tunnel { Form::Object } else { form.ok_or(RequestError::NotAcceptable)? };
    let in_cluster = |error| ServerError::in_cluster(member.name(), error);
    user.authorize_action(member, &action).await.map_err(|error| match error {
        AuthorizationError::Forbidden(_) => in_cluster(error.into()),
        AuthorizationError::ReviewFailed => error.into(),
    })?;

    let target = member_path.to_string();
    let mut sent =
        RequestInfo::new(info.method.clone(), Path::parse(&target)?, info.query.clone(), info.headers.clone());
    sent.headers.insert(header::ACCEPT, media_type_header(form.media_type(false))?);
    let RequestBody { body, upgrade } = body;
    let mut body = if opens_tunnel { Bytes::new() } else { request_body::read(body).await? };
    if !body.is_empty() {
        let editor = write.body_editor(member, info);
        let stored = if editor.uses_stored_object() { write.stored_object(member).await? } else { None };
        let edited = edit(editor, body, stored.unwrap_or_default(), memory).await?;
        sent.headers.insert(header::CONTENT_TYPE, media_type_header(edited.media_type)?);
        body = edited.bytes.into();
    }

    let proxy = ProxyRequest { registry: context.registry.clone(), user, member: member.clone(), action };
    let outcome = match proxy.forward(&target, &sent, RequestBody { body: body.into(), upgrade }).await {
        Ok(response) => rewrite_response(&write, member, response).await,
        Err(error) => Err(error),
    };

    let consulted = ConsultedMembers::of_one(member.name(), &outcome);
    let mut response = outcome.unwrap_or_else(|error| match error {
        ServerError::Fleet(_) => response::error(error),
        _ => response::error(in_cluster(error)),
    });
    response.extensions_mut().insert(consulted);
    Ok(response)
}

fn media_type_header(media_type: String) -> Result<HeaderValue, RequestError> {
    HeaderValue::try_from(media_type).map_err(|_| RequestError::NotAcceptable)
}

/// Why no fleet view takes this request, whatever its cluster and the server's flags.
fn why_not_offered(path: &ResourcePath, info: &RequestInfo) -> Option<String> {
    let verb = info.verb();
    let subresource = path.subresource.as_deref().unwrap_or_default();
    let is_offered = is_fleet_action(&path.group, &path.resource, subresource, verb) && !path.has_tail;
    let what = match verb {
        _ if path.name.as_deref() == Some(PLACEHOLDER_NAME) => "act on the placeholder of a missing cluster",
        _ if is_apply(info) => "apply",
        // These delete the object in order to create it again, which would then be refused.
        "delete" if matches!(info.header("kubectl-command"), "kubectl replace" | "kubectl apply") => "create objects",
        _ if is_offered && (is_tunnel(subresource) || !info.is_upgrade()) => return None,
        _ if !subresource.is_empty() && !info.is_upgrade() || is_tunnel(subresource) => {
            &format!("{verb} {}/{subresource}", path.resource)
        }
        _ if info.is_upgrade() => "upgrade this request",
        "deletecollection" => "delete a collection",
        "create" => "create objects",
        _ => "take this method",
    };
    Some(format!("the fleet view does not {what}"))
}

/// Names all that is wrong at once, and ends with the command that then works.
async fn refusal(
    user: &AuthorizedUser,
    view: &FleetView,
    write: &FleetWrite,
    action: &Action,
    unoffered: Option<String>,
    info: &RequestInfo,
    body: &[u8],
) -> Result<ServerError, ServerError> {
    let named = write.named_member()?;
    let name = write.member_path().name.as_deref();
    let of_copy = member_of_created_copy(view, write.member_path(), info, body);
    let mut members = match (named.or(of_copy), name) {
        (Some(member), _) => vec![member.clone()],
        // Apply makes an object that is absent.
        (None, Some(_)) if !is_apply(info) => write.holders().await?,
        (None, _) => Vec::new(),
    };

    let have_it = !members.is_empty();
    if !have_it {
        members.extend(view.members.iter().filter(|member| member.record.alias_of.is_none()).cloned());
    }
    members.sort_by_key(|member| matches!(member.record.access, Access::Viewer { .. }));

    let advice = Advice { kubectl: user.kubectl(), path: write.member_path(), info, body };
    let commands = advice.commands(Some(view.name.as_str()).filter(|_| unoffered.is_none()), &members, have_it);
    let mut reasons = Vec::from_iter(
        view.is_mirror
            .then(|| "the mirror is read-only, so use a context that `kubefan kubeconfig --merge` makes".to_owned()),
    );

    let is_plain = named.is_none() && unoffered.is_none();
    reasons.extend(unoffered);
    reasons.extend(name.filter(|_| is_plain).map(|name| format!("{name:?} does not say which cluster to act on")));
    match members.first().filter(|_| !action.required_grants().is_empty()) {
        Some(member) => {
            let lacking = user.lacking_for_write(member, action).await?.join("; ");
            reasons.extend((!lacking.is_empty()).then(|| format!("for cluster {}, {lacking}", member.name())));
        }
        None => reasons.extend(user.missing_flag().filter(|_| members.is_empty()).map(str::to_owned)),
    }

    let message = format!("{}{commands}", reasons.join("; "));
    Ok(match of_copy {
        // Headlamp changes an object by creating it, and replaces it only after a 403 or a 409.
        Some(_) => AuthorizationError::Forbidden(message).into(),
        None => RequestError::MethodNotAllowed(message).into(),
    })
}

/// If the request creates an object under a qualified name, the member of that name.
fn member_of_created_copy<'a>(
    view: &'a FleetView,
    path: &ResourcePath,
    info: &RequestInfo,
    body: &[u8],
) -> Option<&'a Arc<Member>> {
    if info.verb() != "create" || path.name.is_some() {
        return None;
    }
    let name = to_text(field(field(body, "metadata")?, "name")?)?;
    let (_, cluster) = name.rsplit_once('@')?;
    view.members.iter().find(|member| member.name() == cluster)
}

async fn edit(
    editor: BodyEditor,
    body: Bytes,
    stored: Vec<u8>,
    memory: &Arc<MemoryAccount>,
) -> Result<MemberBody, ServerError> {
    let bytes = editor.memory_for(&body, &stored);
    let permit = EDITING.acquire().await;
    memory.check_share(bytes).map_err(LimitError::from)?;
    let held = (permit, memory.reserve(bytes).await.map_err(LimitError::from)?, memory.charge(bytes));
    let edited = tokio::task::spawn_blocking(move || (editor.for_member(&body, &stored), held).0);
    Ok(edited.await.map_err(|_| ServerError::Unavailable("the server is stopping"))??)
}

async fn rewrite_response(write: &FleetWrite, member: &Member, response: Response<Body>) -> ServerResult {
    let content_type = response.headers().get(header::CONTENT_TYPE);
    if !content_type.is_some_and(|content_type| content_type.as_bytes().starts_with(JSON.as_bytes())) {
        return Ok(response);
    }
    let (mut head, body) = response.into_parts();
    let body = ResponseBody::new(Response::from_parts(head.clone(), body));
    let json = body.read_to_end(MAX_RESPONSE_BYTES, RESPONSE_TIMEOUT).await?;
    head.headers.remove(header::CONTENT_ENCODING);
    Ok(Response::from_parts(head, write.rewrite_response(member.name(), &json)?.into()))
}
