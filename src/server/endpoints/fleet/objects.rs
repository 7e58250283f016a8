//! Turns a request for a fleet's objects into a `FleetRequest`, and its result into a response.

use std::sync::Arc;

use super::{past, warnings};
use crate::api::accept::{Form, JSON};
use crate::api::changes::CHANGES_SINCE;
use crate::api::client_kind::ClientKind;
use crate::api::discovery::catalog::Resource;
use crate::api::error::RequestError;
use crate::api::path::ResourcePath;
use crate::api::request_info::{RequestInfo, attributes};
use crate::api::verbs::is_readable_subresource;
use crate::fleet::{self, FleetContext, FleetRequest, FleetResponse, FleetView, MissingMembers};
use crate::memory::MemoryAccount;
use crate::query::check_meaning;
use crate::query::list_options::ListOptions;
use crate::server::authorization::{Action, AuthorizedUser};
use crate::server::error::ServerError;
use crate::server::proxy::ProxyRequest;
use crate::server::request_body::RequestBody;
use crate::server::response::{self, ServerResult};

pub fn is_read(path: &ResourcePath, info: &RequestInfo) -> bool {
    let subresource = path.subresource.as_deref().unwrap_or_default();
    info.is_read() && !info.is_upgrade() && is_readable_subresource(&path.group, &path.resource, subresource)
}

pub async fn serve(
    context: &FleetContext,
    user: &AuthorizedUser,
    mut view: FleetView,
    path: &ResourcePath,
    info: &RequestInfo,
    memory: &Arc<MemoryAccount>,
) -> ServerResult {
    let resource = view.resolve(path).await?;
    check_path(&resource, path, info.verb())?;

    let is_log = path.subresource.as_deref() == Some("log");
    let forms = if is_log { vec![Form::Object] } else { Form::accepted(&info.headers, info.verb() == "list")? };
    // It looks for the object's name in other objects' references, which are qualified.
    let qualify_name = info.header("kubectl-command") == "kubectl describe";
    let options =
        ListOptions { client: ClientKind::of(info), qualify_name, ..parse_options(&view, path, info, memory).await? };
    if options.at.is_some() {
        view.at = Box::pin(past::moment(&view, path, &options)).await?;
    }
    let mut forms = forms.into_iter().filter(|form| can_answer(*form, &options)).peekable();
    if forms.peek().is_none() {
        return Err(RequestError::malformed("countBy and sum give no objects: they answer a Table or JSON").into());
    }

    // The name of a watched object is in the field selector by now.
    let path = ResourcePath { name: path.name.clone().filter(|_| info.verb() == "get"), ..path.clone() };
    loop {
        let mut missing = MissingMembers::default();
        let form = forms.next().unwrap_or(Form::Object);
        let include_object = info.include_object()?;
        let request = FleetRequest::new(
            view.clone(),
            path.clone(),
            &resource,
            options.clone(),
            form,
            include_object,
            memory.clone(),
        )?;

        let member_warnings = request.member_warnings();
        let sources = request.answer_sources();
        let _reservation = if info.verb() == "get" { Some(request.reserve_for_get().await?) } else { None };
        let outcome = match is_log {
            true => Box::pin(proxy_log(context, user, request, info, &mut missing)).await,
            false => read(request, info, &options, &mut missing).await,
        };

        // An aggregated API may have no Tables.
        if matches!(&outcome, Err(ServerError::Fleet(error)) if error.is_form_unsupported()) && forms.peek().is_some() {
            continue;
        }

        let mut response = outcome.unwrap_or_else(response::error);
        missing.warnings.extend(view.why_empty());
        let has_label = |label: &str| view.members.iter().any(|member| member.record.labels.contains_key(label));
        missing.warnings.extend(check_meaning(&options.query, &path, has_label));
        if !is_log {
            missing.warnings.extend(member_warnings.sorted());
        }
        if context.registry.cache.is_some() && response.status().is_success() && !is_log {
            warnings::add_sources(&mut response, &sources, missing.has_told_causes);
        }
        view.at.into_iter().for_each(|moment| past::mark(&mut response, moment));
        warnings::add(&mut response, missing);
        return Ok(response);
    }
}

fn can_answer(form: Form, options: &ListOptions) -> bool {
    let needs_objects = matches!(form, Form::Metadata(_)) || matches!(options.client, ClientKind::KubectlActor { .. });
    !(needs_objects && options.query.is_count())
}

fn check_path(resource: &Resource, path: &ResourcePath, verb: &str) -> Result<(), RequestError> {
    let is_in_scope = match resource.is_namespaced() {
        true => path.namespace.is_some() || path.name.is_none(),
        false => path.namespace.is_none(),
    };

    let has_subresource =
        |name: &String| verb == "get" && resource.subresources.iter().any(|part| part.subresource == *name);
    if !is_in_scope || path.has_tail || !path.subresource.as_ref().is_none_or(has_subresource) {
        return Err(RequestError::NoSuchPath);
    }
    if path.subresource.is_none() && !resource.allows(verb) {
        return Err(RequestError::MethodNotAllowed(format!("{} do not offer the verb {verb}", path.type_name())));
    }
    Ok(())
}

async fn parse_options(
    view: &FleetView,
    path: &ResourcePath,
    info: &RequestInfo,
    memory: &MemoryAccount,
) -> Result<ListOptions, ServerError> {
    let is_watch = match info.verb() {
        "get" => return Ok(ListOptions::parse_for_get(&info.query)),
        verb => verb == "watch",
    };
    let parse = || ListOptions::parse_for_fleet(path, &info.query, is_watch, || view.catalogs());
    if !info.query.get("fieldSelector").is_some_and(|selector| selector.contains('~')) {
        return Ok(parse()?);
    }
    // The largest regular expressions take too long for a thread that serves requests.
    Ok(memory.turns.thread().await.run(parse)?)
}

async fn read(
    request: FleetRequest,
    info: &RequestInfo,
    options: &ListOptions,
    missing: &mut MissingMembers,
) -> ServerResult {
    let sources = request.answer_sources();
    let asks_for_changes = info.query.get(CHANGES_SINCE).is_some();
    let mut response = match info.verb() {
        "list" if asks_for_changes => Box::pin(fleet::changes(request, &info.query, missing)).await,
        _ if asks_for_changes => {
            return Err(RequestError::malformed("changesSince is for lists: select one object by metadata.name").into());
        }
        "list" => Box::pin(fleet::list(request, missing)).await,
        "watch" => Box::pin(fleet::watch(request, missing)).await,
        _ => match Box::pin(fleet::get_placeholder(&request, missing)).await? {
            Some(placeholder) => Ok(placeholder),
            None => Box::pin(fleet::get(request, missing)).await,
        },
    }?;

    // A later page of objects asks only some of the members.
    if options.with_outcome && (options.continue_token.is_none() || asks_for_changes) {
        response = response.with_outcome(&missing.outcome(&sources));
        missing.has_told_causes = true;
    }
    Ok(match response {
        FleetResponse::Object(json) => response::bytes(JSON, json),
        FleetResponse::List(chunks) => response::compressible(response::json_stream(chunks)),
        FleetResponse::Watch(events) => response::ending_by_itself(response::watch(events)),
    })
}

async fn proxy_log(
    context: &FleetContext,
    user: &AuthorizedUser,
    request: FleetRequest,
    info: &RequestInfo,
    missing: &mut MissingMembers,
) -> ServerResult {
    let member = fleet::locate(&request, missing).await?;
    let path = request.member_path();
    let action = Action { access: attributes("get", path, path.name.as_deref()).into(), is_upgrade: false };
    let proxy = ProxyRequest { registry: context.registry.clone(), user: user.clone(), member: member.clone(), action };
    let response = proxy.forward(&path.to_string(), info, RequestBody::default()).await;
    response.map_err(|error| ServerError::in_cluster(member.name(), error))
}
