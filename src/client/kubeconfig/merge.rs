//! Adding kubefan's contexts to the user's own kubeconfig.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::views::{HubEntries, MAIN_CONTEXT, MARK, View, is_marked, is_view_name};
use super::{Entry, Kubeconfig, syntax};

pub struct Merged {
    pub file: PathBuf,
    /// `None` if the file was right already.
    pub backup: Option<PathBuf>,
}

/// Makes the entries that kubefan wrote match `views`, in the file that has them or else the one with the hub's context.
pub fn merge_views(explicit: Option<&Path>, hub_context: Option<&str>, views: &[View]) -> anyhow::Result<Merged> {
    let config = Kubeconfig::load(explicit)?;
    let (hub, _) = HubEntries::of_context(&config, hub_context)?;
    let earlier = config.contexts.get(MAIN_CONTEXT).filter(|context| is_marked(&context.value.extensions));
    let origin = &*earlier.unwrap_or(config.select(hub_context)?.context).origin;
    for view in views {
        config.contexts.get(&view.context).map_or(Ok(()), |entry| in_this_file(entry, origin))?;
        config.clusters.get(&view.cluster_name()).map_or(Ok(()), |entry| in_this_file(entry, origin))?;
    }

    let _lock = Lock::take(Path::new(origin))?;
    // Renaming onto a symbolic link would cut it.
    let file = fs::canonicalize(origin).with_context(|| format!("cannot find {origin}"))?;
    let bytes = fs::read(&file).with_context(|| format!("cannot read {origin}"))?;
    let before: Value = syntax::parse(&bytes, origin)?.filter(Value::is_object).context("the file has been emptied")?;
    let mut after = before.clone();
    let contexts = views.iter().map(|view| hub.context_entry(view, hub.user_name.as_deref()));
    // A context that the user has renamed is theirs now, and one that is in use must not dangle.
    let is_spent = |name: &str| is_view_name(name) && config.current_context.as_deref() != Some(name);
    replace_entries(&mut after, "context", contexts.collect(), origin, is_spent)?;
    let contexts = after["contexts"].clone();
    let is_spent = |name: &str| !elements(&contexts).any(|entry| entry["context"]["cluster"] == name);
    replace_entries(
        &mut after,
        "cluster",
        views.iter().map(|view| hub.cluster_entry(view)).collect(),
        origin,
        is_spent,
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

/// An entry in another file of the list would hide ours, or be hidden by it.
fn in_this_file<T>(entry: &Entry<T>, origin: &str) -> anyhow::Result<()> {
    ensure!(*entry.origin == *origin, "{}", entry.error("the name is taken; rename or delete that entry"));
    Ok(())
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn replace_entries(
    document: &mut Value,
    noun: &str,
    mut wanted: Vec<Value>,
    origin: &str,
    is_spent: impl Fn(&str) -> bool,
) -> anyhow::Result<()> {
    let list = &mut document[format!("{noun}s")];
    let mut kept = Vec::new();
    for old in elements(list) {
        let ours = elements(&old[noun]["extensions"]).any(|extension| extension["name"] == MARK);
        match wanted.iter().position(|new| new["name"] == old["name"]) {
            Some(index) if ours => {
                let mut new = wanted.remove(index);
                // The user's choice, made with `kubectl config set-context` or kubens.
                if let Some(namespace) = old[noun].get("namespace") {
                    new[noun]["namespace"] = namespace.clone();
                }
                kept.push(new);
            }
            Some(_) => bail!("{origin} has a {noun} {} that kubefan did not write; rename or delete it", old["name"]),
            None if ours && old["name"].as_str().is_some_and(&is_spent) => {}
            None => kept.push(old.clone()),
        }
    }
    *list = kept.into_iter().chain(wanted).collect();
    Ok(())
}

/// Writes in one step, for its owner's eyes only unless `like` gives another owner and mode.
pub fn replace_file(path: &Path, content: &[u8], like: Option<&fs::Metadata>) -> anyhow::Result<()> {
    let write = || {
        let absolute = std::path::absolute(path)?;
        let mut file = tempfile::NamedTempFile::new_in(absolute.parent().unwrap_or(&absolute))?;
        file.write_all(content)?;
        if let Some(like) = like {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Under sudo this keeps the file its user's. Anyone else may be refused, and owns the file anyway.
                let _ = fchown(&file, Some(like.uid()), Some(like.gid()));
            }
            file.as_file().set_permissions(like.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The lock that kubectl takes before it writes.
struct Lock(PathBuf);

impl Lock {
    fn take(file: &Path) -> anyhow::Result<Self> {
        let path = file.with_added_extension("lock");
        match File::create_new(&path) {
            Ok(_) => Ok(Self(path)),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("another program is writing {}; if none is, delete {}", file.display(), path.display())
            }
            Err(error) => Err(error).with_context(|| format!("cannot write beside {}", file.display())),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
