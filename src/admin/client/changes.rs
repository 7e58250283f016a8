//! Applies objects to clusters, and records the changes so that they can be rolled back.

use std::fmt;

use anyhow::{Context, anyhow};
use http::StatusCode;
use serde_json::Value;

use super::api_client::ApiClient;
use super::error::ApiError;
use super::manifest::DryRun;
use super::object::display_name;
use crate::terminal;

/// A controller may write an object's status between the read and the write, as during a rollout.
const REVERT_ATTEMPTS: u8 = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum ApplyResult {
    Created,
    Configured,
    Unchanged,
}

impl ApplyResult {
    fn of(before: Option<&Value>, after: &Value) -> Self {
        let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
        match before {
            None => Self::Created,
            Some(before) if version(before) == version(after) => Self::Unchanged,
            Some(_) => Self::Configured,
        }
    }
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

pub struct Applied {
    pub stored: Value,
    pub result: ApplyResult,
}

struct Change {
    api: ApiClient,
    manifest: Value,
    before: Option<Value>,
}

#[derive(Default)]
pub struct Changes {
    made: Vec<Change>,
}

impl Changes {
    pub async fn apply(&mut self, api: &ApiClient, manifest: &Value) -> anyhow::Result<Applied> {
        self.record(api, manifest, api.apply(manifest, DryRun::No)).await
    }

    /// Sends a JSON merge patch for the object that `manifest` names.
    pub async fn patch(&mut self, api: &ApiClient, manifest: &Value, patch: &Value) -> anyhow::Result<Applied> {
        self.record(api, manifest, api.merge_patch(manifest, patch, DryRun::No)).await
    }

    async fn record(
        &mut self,
        api: &ApiClient,
        manifest: &Value,
        write: impl Future<Output = Result<Value, ApiError>>,
    ) -> anyhow::Result<Applied> {
        let name = display_name(manifest);
        let before = api.find_stored(manifest).await.with_context(|| format!("cannot read {name}"))?;
        let applied = write.await.map(|stored| Applied { result: ApplyResult::of(before.as_ref(), &stored), stored });

        let may_have_changed = match &applied {
            Ok(applied) => applied.result != ApplyResult::Unchanged,
            Err(error) => !error.is_refusal(),
        };
        if may_have_changed {
            self.made.push(Change { api: api.clone(), manifest: manifest.clone(), before });
        }
        applied.with_context(|| format!("cannot apply {name}"))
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
            let name = display_name(&change.manifest);
            change.revert().await.map_err(|error| anyhow!("undoing stopped at {name} ({error})"))?;
        }
        Ok(())
    }
}

impl Change {
    async fn revert(&self) -> Result<(), ApiError> {
        let Some(before) = &self.before else {
            return self.api.delete(&self.manifest, DryRun::No).await.map(drop);
        };

        let mut attempts = 1..REVERT_ATTEMPTS;
        loop {
            match self.api.overwrite(&self.manifest, before).await {
                Err(error) if error.is(StatusCode::CONFLICT) && attempts.next().is_some() => {}
                outcome => return outcome,
            }
        }
    }
}
