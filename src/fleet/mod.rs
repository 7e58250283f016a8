//! Many members, read as one cluster.

pub mod cursor;
mod describe;
mod envelope;
mod gaps;
mod get;
mod list;
pub mod mirror;
pub mod page;
mod pager;
mod read;
mod route;
mod sequence;
pub mod splice;
mod view;
mod watch;

use std::sync::Arc;

use axum::body::Body;
use http::StatusCode;

use self::gaps::Gaps;
use self::read::Read;
use self::route::Route;
pub use self::view::{Fleets, View};
pub use self::watch::INITIAL_EVENTS_END;
use crate::api::accept::Form;
use crate::api::discovery::catalog::Resource;
use crate::api::list_options::ListOptions;
use crate::api::names::is_own_group;
use crate::api::path::ResourcePath;
use crate::api::reply::{self, Reply};
use crate::api::request_info::{Call, attributes};
use crate::api::status::Status;
use crate::api::verbs::is_readable_subresource;
use crate::server::auth::Action;
use crate::server::auth::self_review::{Question, Scope};
use crate::server::proxy::{Cargo, Passage};

/// One request for objects.
struct Ask {
    view: View,
    /// As the caller put it, but that a watch has its name in the field selector.
    path: ResourcePath,
    options: ListOptions,
    route: Route,
}

/// `call` is the request within the fleet view.
pub async fn serve(view: View, call: Call, body: Body) -> Reply {
    if let Some(question) = Question::of(&call) {
        let scope = Scope { pass: &view.pass, members: &view.members, is_fleet: true, patience: view.fleets.patience };
        return Box::pin(scope.answer(question, &call, body)).await;
    }
    match call.resource.clone() {
        Some(path) if is_own_group(&path.group) => Err(Status::no_such_path()),
        Some(path) => objects(view, path, &call).await,
        None => Box::pin(describe::serve(&view, &call)).await,
    }
}

async fn objects(mut view: View, path: ResourcePath, call: &Call) -> Reply {
    let subresource = path.subresource.as_deref().unwrap_or_default();
    if !call.is_read() || call.is_upgrade() || !is_readable_subresource(&path.group, &path.resource, subresource) {
        return Err(Status::method_not_allowed(
            "the fleet view is read-only: for writes, exec and the like, use the context fleet@CLUSTER",
        ));
    }
    let resource = view.resolve(&path).await?;
    check_shape(&resource, &path, call.verb())?;
    view.strict |= call.query.flag("strict") == Some(true);

    let forms =
        if subresource == "log" { vec![Form::Object] } else { Form::accepted(&call.headers, call.verb() == "list")? };
    let mut forms = forms.into_iter().peekable();
    loop {
        let mut gaps = Gaps::default();
        let form = forms.next().unwrap_or(Form::Object);
        let mut response = match answer(view.clone(), &path, &resource, form, call, &mut gaps).await {
            // An aggregated API may have no Tables.
            Err(status) if status.code == StatusCode::NOT_ACCEPTABLE && forms.peek().is_some() => continue,
            outcome => outcome.unwrap_or_else(reply::error),
        };
        gaps.annotate(&mut response);
        return Ok(response);
    }
}

fn check_shape(resource: &Resource, path: &ResourcePath, verb: &str) -> Result<(), Status> {
    let is_in_scope = match resource.is_namespaced() {
        true => path.namespace.is_some() || path.name.is_none(),
        false => path.namespace.is_none(),
    };
    let has_subresource =
        |name: &String| verb == "get" && resource.subresources.iter().any(|part| part.subresource == *name);
    if !is_in_scope || path.has_tail || !path.subresource.as_ref().is_none_or(has_subresource) {
        return Err(Status::no_such_path());
    }
    if path.subresource.is_none() && !resource.allows(verb) {
        return Err(Status::method_not_allowed(format!("{} do not offer the verb {verb}", path.type_name())));
    }
    Ok(())
}

async fn answer(
    view: View,
    path: &ResourcePath,
    resource: &Resource,
    form: Form,
    call: &Call,
    gaps: &mut Gaps,
) -> Reply {
    let verb = call.verb();
    let (path, options) = match verb {
        "get" => (path.clone(), ListOptions::default()),
        _ => (ResourcePath { name: None, ..path.clone() }, ListOptions::parse(path, &call.query, verb == "watch")?),
    };
    let route = Route::new(&view.members, &path, &options)?;
    let read = Arc::new(Read {
        caller: view.pass.caller.clone(),
        patience: view.fleets.patience,
        path: route.path.clone(),
        api_version: path.api_version(),
        kind: resource.response_kind.kind.clone(),
        form,
        include_object: call.included_object()?.to_owned(),
        is_mirror: view.is_mirror,
    });
    let ask = Ask { view, path, options, route };
    match verb {
        "list" => Box::pin(list::list(&ask, read, gaps)).await,
        "watch" => Box::pin(watch::watch(ask, read, gaps)).await,
        _ if ask.path.subresource.as_deref() == Some("log") => Box::pin(log(ask, &read, call, gaps)).await,
        _ => Box::pin(get::get(&ask, read, gaps)).await,
    }
}

async fn log(ask: Ask, read: &Read, call: &Call, gaps: &mut Gaps) -> Reply {
    let member = get::holder(&ask, read, gaps).await?.member;
    let cluster = format!("cluster {}", member.name());
    let action = Action { access: attributes("get", &read.path, read.path.name.as_deref()).into(), is_upgrade: false };
    let passage = Passage { registry: ask.view.fleets.registry.clone(), pass: ask.view.pass, member, action };
    let cargo = Cargo { body: Body::empty(), upgrade: None };
    passage.forward(&read.path.to_string(), call, cargo).await.map_err(|status| status.within(cluster))
}
