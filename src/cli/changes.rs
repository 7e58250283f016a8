//! Changes to one cluster that can be taken back.

use std::fmt;

use anyhow::{Context, anyhow};
use serde_json::Value;

use super::api::{Api, ApiError, path_of, title_of};
use super::terminal;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Created,
    Configured,
    Unchanged,
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Created => "created",
            Self::Configured => "configured",
            Self::Unchanged => "unchanged",
        })
    }
}

struct Change {
    title: String,
    path: String,
    before: Option<Value>,
}

pub struct Changes<'a> {
    api: &'a Api,
    made: Vec<Change>,
}

impl<'a> Changes<'a> {
    pub fn new(api: &'a Api) -> Self {
        Self { api, made: Vec::new() }
    }

    /// Returns the object as it is stored.
    pub async fn apply(&mut self, object: &Value) -> anyhow::Result<(Value, Effect)> {
        let (title, path) = (title_of(object), path_of(object));
        let before = self.api.find(&path).await.with_context(|| format!("cannot read {title}"))?;
        let outcome = self.api.apply(object).await.map(|after| match &before {
            None => (after, Effect::Created),
            Some(before) if before["metadata"]["resourceVersion"] == after["metadata"]["resourceVersion"] => {
                (after, Effect::Unchanged)
            }
            Some(_) => (after, Effect::Configured),
        });
        let may_have_changed = match &outcome {
            Ok((_, effect)) => *effect != Effect::Unchanged,
            Err(error) => !error.code.is_some_and(|code| code.is_client_error()),
        };
        let failure = format!("cannot apply {title}");
        if may_have_changed {
            self.made.push(Change { title, path, before });
        }
        outcome.context(failure)
    }

    /// Takes every change back, the last first, and adds to `cause` how that went.
    pub async fn undo(self, cause: anyhow::Error) -> anyhow::Error {
        let cause = terminal::sentence(&cause);
        for change in self.made.iter().rev() {
            if let Err(error) = self.revert(change).await {
                let title = &change.title;
                return anyhow!("{cause}; undoing stopped at {title} ({error}), so run the command again to finish");
            }
        }
        let state = if self.made.is_empty() { "nothing was changed" } else { "its changes were undone" };
        anyhow!("{cause}; {state}")
    }

    async fn revert(&self, change: &Change) -> Result<(), ApiError> {
        let Some(mut before) = change.before.clone() else {
            return self.api.delete(&change.path).await.map(drop);
        };
        let now = self.api.get(&change.path).await?;
        if let Some(version) = before.pointer_mut("/metadata/resourceVersion") {
            *version = now["metadata"]["resourceVersion"].clone();
        }
        self.api.replace(&change.path, &before).await.map(drop)
    }
}
