//! One write to one object, tried as a dry run before any is made.

use anyhow::Context;
use http::StatusCode;
use serde_json::{Value, json};

use super::diff;
use crate::admin::client::{ApiClient, Changes, DryRun, display_name};
use crate::terminal::info;

pub struct Step {
    object: Value,
    write: Write,
    /// `None` if the object is new.
    differences: Option<Vec<String>>,
}

enum Write {
    Apply,
    /// For an object that may hold an operator's changes, which applying would overwrite.
    Patch(Value),
    Nothing,
}

impl Step {
    pub async fn apply(hub: &ApiClient, object: Value, stored: Option<&Value>) -> anyhow::Result<Self> {
        let differences = match hub.apply(&object, DryRun::All).await {
            // The dry run did not create the namespace or role that this object needs.
            Err(error) if error.is(StatusCode::NOT_FOUND) => stored.map(|_| Vec::new()),
            outcome => {
                let result = outcome.with_context(|| format!("cannot apply {}", display_name(&object)))?;
                stored.map(|stored| diff::describe(stored, &result))
            }
        };
        Ok(Self { object, write: Write::Apply, differences })
    }

    /// `edited` is `stored` with the wanted changes.
    pub async fn edit(hub: &ApiClient, edited: Value, stored: &Value) -> anyhow::Result<Self> {
        let patch = diff::merge_patch(stored, &edited);
        if patch == json!({}) {
            return Ok(Self { object: edited, write: Write::Nothing, differences: Some(Vec::new()) });
        }
        let result = hub.merge_patch(&edited, &patch, DryRun::All).await;
        let result = result.with_context(|| format!("cannot change {}", display_name(&edited)))?;
        Ok(Self { object: edited, write: Write::Patch(patch), differences: Some(diff::describe(stored, &result)) })
    }

    pub async fn execute(&self, hub: &ApiClient, changes: &mut Changes) -> anyhow::Result<()> {
        match &self.write {
            Write::Apply => drop(changes.apply(hub, &self.object).await?),
            Write::Patch(patch) => drop(changes.patch(hub, &self.object, patch).await?),
            Write::Nothing => {}
        }
        self.print("");
        Ok(())
    }

    pub fn print(&self, suffix: &str) {
        let result = match self.differences.as_deref() {
            None => "created",
            Some([]) => "unchanged",
            Some(_) => "configured",
        };
        info(format!("{} {result}{suffix}", display_name(&self.object)));
        for difference in self.differences.iter().flatten() {
            info(format!("  {difference}"));
        }
    }
}
