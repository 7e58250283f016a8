//! Applies objects to clusters, and records the changes so that they can be rolled back.

use std::fmt;

use anyhow::{Context, anyhow};
use http::StatusCode;
use serde_json::Value;

use super::object::{display_name, path_of};
use super::requests::{ApiClient, ApiError};
use crate::terminal;

/// A controller may write an object's status between the read and the write, as during a rollout.
const REVERT_ATTEMPTS: u8 = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum ApplyResult {
    Created,
    Configured,
    Unchanged,
}

impl fmt::Display for ApplyResult {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Created => "created",
            Self::Configured => "configured",
            Self::Unchanged => "unchanged",
        })
    }
}

struct Change {
    api: ApiClient,
    name: String,
    path: String,
    before: Option<Value>,
}

#[derive(Default)]
pub struct Changes {
    made: Vec<Change>,
}

impl Changes {
    /// Returns the object as it is stored.
    pub async fn apply(&mut self, api: &ApiClient, object: &Value) -> anyhow::Result<(Value, ApplyResult)> {
        self.record(api, object, api.apply(object)).await
    }

    /// Sends a JSON merge patch for `object`, and returns the object as it is stored.
    pub async fn patch(
        &mut self,
        api: &ApiClient,
        object: &Value,
        patch: &Value,
    ) -> anyhow::Result<(Value, ApplyResult)> {
        self.record(api, object, api.merge_patch(&path_of(object), patch)).await
    }

    async fn record(
        &mut self,
        api: &ApiClient,
        object: &Value,
        write: impl Future<Output = Result<Value, ApiError>>,
    ) -> anyhow::Result<(Value, ApplyResult)> {
        let name = display_name(object);
        let path = path_of(object);
        let before = api.find(&path).await.with_context(|| format!("cannot read {name}"))?;
        let applied = write.await.map(|after| match &before {
            None => (after, ApplyResult::Created),
            Some(before) if before["metadata"]["resourceVersion"] == after["metadata"]["resourceVersion"] => {
                (after, ApplyResult::Unchanged)
            }
            Some(_) => (after, ApplyResult::Configured),
        });
        let may_have_changed = match &applied {
            Ok((_, result)) => *result != ApplyResult::Unchanged,
            Err(error) => !error.code.is_some_and(|code| code.is_client_error()),
        };
        let context = format!("cannot apply {name}");
        if may_have_changed {
            self.made.push(Change { api: api.clone(), name, path, before });
        }
        applied.context(context)
    }

    /// Rolls back every change, newest first. Returns `cause` with the result of the rollback appended.
    pub async fn roll_back(self, cause: anyhow::Error) -> anyhow::Error {
        let cause = terminal::error_chain(&cause);
        if let Err(error) = self.revert().await {
            return anyhow!("{cause}; {error}, so run the command again to finish");
        }
        let state = if self.made.is_empty() { "nothing was changed" } else { "its changes were undone" };
        anyhow!("{cause}; {state}")
    }

    async fn revert(&self) -> anyhow::Result<()> {
        for change in self.made.iter().rev() {
            change.revert().await.map_err(|error| anyhow!("undoing stopped at {} ({error})", change.name))?;
        }
        Ok(())
    }
}

impl Change {
    async fn revert(&self) -> Result<(), ApiError> {
        let Some(mut before) = self.before.clone() else {
            return self.api.delete(&self.path).await.map(drop);
        };
        let mut attempts = 1..REVERT_ATTEMPTS;
        loop {
            let now = self.api.get(&self.path).await?;
            if let Some(version) = before.pointer_mut("/metadata/resourceVersion") {
                *version = now["metadata"]["resourceVersion"].clone();
            }
            match self.api.replace(&self.path, &before).await {
                Err(error) if error.is(StatusCode::CONFLICT) && attempts.next().is_some() => {}
                outcome => return outcome.map(drop),
            }
        }
    }
}
