//! Merges kubefan's contexts into the user's own kubeconfig.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::config::{Entry, Kubeconfig};
use super::syntax;
use super::views::{HubEntries, MARKER_EXTENSION, View, has_marker, is_view_name};
use super::write::{FileLock, replace_file};

pub struct Merged {
    pub file: PathBuf,
    /// `None` if the file needed no change.
    pub backup: Option<PathBuf>,
}

/// Makes the entries that kubefan wrote match `views`, in the file that has them or else the one with the hub's context.
pub fn merge_views(explicit: Option<&Path>, hub_context: Option<&str>, views: &[View]) -> anyhow::Result<Merged> {
    let config = Kubeconfig::load(explicit)?;
    let (hub, _) = HubEntries::of_context(&config, hub_context)?;
    let mut existing = views.iter().filter_map(|view| config.contexts.get(&view.context));
    let existing = existing.find(|context| has_marker(&context.value.extensions));
    let origin = &*existing.unwrap_or(config.select(hub_context)?.context).origin;
    for view in views {
        config.contexts.get(&view.context).map_or(Ok(()), |entry| ensure_defined_in(entry, origin))?;
        config.clusters.get(&view.cluster_name()).map_or(Ok(()), |entry| ensure_defined_in(entry, origin))?;
    }

    let _lock = FileLock::acquire(Path::new(origin))?;
    // Renaming onto a symbolic link would replace the link.
    let file = fs::canonicalize(origin).with_context(|| format!("cannot find {origin}"))?;
    let bytes = fs::read(&file).with_context(|| format!("cannot read {origin}"))?;
    let before: Value = syntax::parse(&bytes, origin)?.filter(Value::is_object).context("the file has been emptied")?;
    let mut after = before.clone();
    let contexts = views.iter().map(|view| hub.context_entry(view, hub.user_name.as_deref()));

    // A context that the user has renamed is kept, and so is the current context.
    let is_obsolete = |name: &str| is_view_name(name) && config.current_context.as_deref() != Some(name);
    replace_entries(&mut after, "context", contexts.collect(), origin, is_obsolete)?;
    let contexts = after["contexts"].clone();
    let is_obsolete = |name: &str| !elements(&contexts).any(|entry| entry["context"]["cluster"] == name);
    replace_entries(
        &mut after,
        "cluster",
        views.iter().map(|view| hub.cluster_entry(view)).collect(),
        origin,
        is_obsolete,
    )?;

    if after == before {
        return Ok(Merged { file, backup: None });
    }

    let text =
        if bytes.trim_ascii_start().starts_with(b"{") { format!("{after:#}\n") } else { syntax::to_yaml(&after)? };
    let backup = file.with_added_extension("kubefan-backup");
    let metadata = fs::metadata(&file)?;
    ensure!(!metadata.permissions().readonly(), "{origin} is read-only");
    replace_file(&backup, &bytes, None)?;
    replace_file(&file, text.as_bytes(), Some(&metadata))?;
    Ok(Merged { file, backup: Some(backup) })
}

/// An entry in another file of the list would shadow ours, or be shadowed by it.
fn ensure_defined_in<T>(entry: &Entry<T>, origin: &str) -> anyhow::Result<()> {
    ensure!(*entry.origin == *origin, "{}", entry.error("the name is taken; rename or delete that entry"));
    Ok(())
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn replace_entries(
    document: &mut Value,
    kind: &str,
    mut desired: Vec<Value>,
    origin: &str,
    is_obsolete: impl Fn(&str) -> bool,
) -> anyhow::Result<()> {
    let list = &mut document[format!("{kind}s")];
    let mut kept = Vec::new();
    for old in elements(list) {
        let ours = elements(&old[kind]["extensions"]).any(|extension| extension["name"] == MARKER_EXTENSION);
        match desired.iter().position(|new| new["name"] == old["name"]) {
            Some(index) if ours => {
                let mut new = desired.remove(index);
                // Keeps a namespace that was set with `kubectl config set-context` or kubens.
                if let Some(namespace) = old[kind].get("namespace") {
                    new[kind]["namespace"] = namespace.clone();
                }
                kept.push(new);
            }
            Some(_) => bail!("{origin} has a {kind} {} that kubefan did not write; rename or delete it", old["name"]),
            None if ours && old["name"].as_str().is_some_and(&is_obsolete) => {}
            None => kept.push(old.clone()),
        }
    }
    *list = kept.into_iter().chain(desired).collect();
    Ok(())
}
