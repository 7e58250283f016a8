//! The kubectl command that does what a refused request was meant to do.

use std::sync::Arc;

use serde_json::Value;

use crate::api::names::{fleet_context, member_context};
use crate::api::path::ResourcePath;
use crate::api::request_info::RequestInfo;
use crate::api::shell::command_line;
use crate::members::Member;

const MAX_BODY_BYTES: usize = 4 << 10;
const MAX_OTHER_MEMBERS: usize = 10;

pub struct Advice<'a> {
    /// The command that runs kubectl.
    pub kubectl: &'a str,
    /// As the member knows it.
    pub path: &'a ResourcePath,
    pub info: &'a RequestInfo,
    pub body: &'a [u8],
}

/// Server-side apply, or kubectl's own, which sends a patch that holds a copy of the whole file.
pub fn is_apply(info: &RequestInfo) -> bool {
    info.media_type().starts_with("application/apply-patch+")
        || info.query.get("fieldManager") == Some("kubectl-client-side-apply")
}

impl Advice<'_> {
    /// The end of a message: a command for the first of `members`, and the names of the others. It is for the fleet view
    /// if `fleet` is given, and else for the member's own context. `have_it` says that they all have the object.
    pub fn commands(&self, fleet: Option<&str>, members: &[Arc<Member>], have_it: bool) -> String {
        let Some((first, others)) = members.split_first() else { return String::new() };
        let name = self.path.name.as_deref().unwrap_or_default();
        let (context, name) = match fleet {
            Some(fleet) => (fleet_context(fleet), format!("{name}@{}", first.name())),
            None => (member_context(first.name()), name.to_owned()),
        };

        let namespace = self.path.namespace.iter().flat_map(|namespace| ["-n".to_owned(), namespace.clone()]);
        let words = ["--context".to_owned(), context].into_iter().chain(namespace).chain(self.arguments(name));
        let command = format!(". Run `{} {}`", self.kubectl, command_line(words));
        if others.is_empty() {
            return command;
        }
        let mut names: Vec<_> = others.iter().take(MAX_OTHER_MEMBERS).map(|member| member.name()).collect();
        names.extend((others.len() > names.len()).then_some("…"));
        format!("{command} ({}: {})", if have_it { "it is also on" } else { "other clusters" }, names.join(", "))
    }

    /// The message goes into logs, so it repeats no command of an exec, and of a body only what is never a secret.
    fn arguments(&self, name: String) -> Vec<String> {
        let words = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let type_name = self.path.type_name();
        let command = self.info.header("kubectl-command");
        let object = vec![format!("{type_name}/{name}")];
        let body: Value = serde_json::from_slice(&self.body[..self.body.len().min(MAX_BODY_BYTES)]).unwrap_or_default();
        let replicas = body["spec"]["replicas"].as_u64().map_or("N".to_owned(), |count| count.to_string());
        let parts = match (self.path.subresource.as_deref().unwrap_or_default(), self.info.verb(), command) {
            _ if is_apply(self.info) => vec![words("apply -f FILE")],
            ("exec", _, "kubectl cp") => vec![words("cp FILE"), vec![format!("{name}:PATH")]],
            ("exec", ..) => vec![words("exec -it"), object, words("-- sh")],
            ("attach", ..) => vec![words("attach"), object],
            ("portforward", ..) => vec![words("port-forward"), object, words("PORT")],
            ("scale", ..) => vec![words("scale"), object, vec![format!("--replicas={replicas}")]],
            ("", "delete", "kubectl replace") => vec![words("replace --force -f FILE")],
            ("", "delete", "kubectl apply") => vec![words("apply --force -f FILE")],
            ("eviction", ..) | ("", "delete", _) => vec![words("delete"), object],
            ("token", "create", _) => vec![words("create token"), vec![name]],
            ("", "deletecollection", _) => vec![words("delete"), vec![type_name], self.selectors()],
            ("", "create", "kubectl apply") => vec![words("apply -f FILE")],
            ("", "create", _) => vec![words("create -f FILE")],
            ("", "update", _) => vec![words("replace -f FILE")],
            ("", "patch", "kubectl cordon" | "kubectl uncordon" | "kubectl drain") => {
                vec![words(&command["kubectl ".len()..]), vec![name]]
            }
            (
                "",
                "patch",
                "kubectl rollout restart" | "kubectl rollout pause" | "kubectl rollout resume" | "kubectl rollout undo",
            ) => {
                vec![words(&command["kubectl ".len()..]), object]
            }
            ("", "patch", "kubectl label") if body.is_object() => {
                vec![words("label --overwrite"), object, labels(&body)]
            }
            ("", "patch", "kubectl set image") if body.is_object() => vec![words("set image"), object, images(&body)],
            ("", "patch", _) => vec![words("edit"), object],
            (subresource, "patch" | "update", _) => {
                vec![words("edit"), object, vec![format!("--subresource={subresource}")]]
            }
            // `get --raw` would leave out the path of the context's server.
            _ => vec![words("proxy")],
        };
        parts.concat()
    }

    fn selectors(&self) -> Vec<String> {
        let flags = [("--selector", "labelSelector"), ("--field-selector", "fieldSelector")].into_iter();
        let given: Vec<_> =
            flags.filter_map(|(flag, key)| Some(format!("{flag}={}", self.info.query.get(key)?))).collect();
        if given.is_empty() { vec!["--all".to_owned()] } else { given }
    }
}

fn labels(patch: &Value) -> Vec<String> {
    let edit = |(key, value): (&String, &Value)| value.as_str().map_or(format!("{key}-"), |it| format!("{key}={it}"));
    patch["metadata"]["labels"].as_object().into_iter().flatten().map(edit).collect()
}

/// Each type keeps its containers at another depth.
fn images(patch: &Value) -> Vec<String> {
    match (patch, patch["name"].as_str().zip(patch["image"].as_str())) {
        (_, Some((container, image))) => vec![format!("{container}={image}")],
        (Value::Object(entries), _) => entries.values().flat_map(images).collect(),
        (Value::Array(elements), _) => elements.iter().flat_map(images).collect(),
        _ => Vec::new(),
    }
}
