//! Reads and writes objects of any kind as JSON, which keeps the fields that this release does not know.

use kube::Api;
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use super::api_client::{ApiClient, BuiltIn};
use super::error::ApiError;
use crate::workloads::fields::Fields;

/// The manager of the fields that the commands apply.
pub const FIELD_MANAGER: &str = "kubefan-cli";

#[derive(Clone, Copy, PartialEq)]
pub enum DryRun {
    All,
    No,
}

/// A manifest that only says which object is meant.
pub fn reference<K: BuiltIn>(namespace: Option<&str>, name: &str) -> Value {
    let metadata = json!({"name": name, "namespace": namespace});
    json!({"apiVersion": K::api_version(&()), "kind": K::kind(&()), "metadata": metadata})
}

/// Each method acts on the object that `manifest` names.
impl ApiClient {
    pub async fn find_stored(&self, manifest: &Value) -> Result<Option<Value>, ApiError> {
        let stored = self.api_of(manifest).get_opt(name_of(manifest)).await?;
        Ok(stored.map(|stored| json!(stored)))
    }

    /// Server-side apply, which leaves alone the fields that `manifest` does not name.
    pub async fn apply(&self, manifest: &Value, dry_run: DryRun) -> Result<Value, ApiError> {
        let params = PatchParams { dry_run: dry_run == DryRun::All, ..PatchParams::apply(FIELD_MANAGER).force() };
        let stored = self.api_of(manifest).patch(name_of(manifest), &params, &Patch::Apply(manifest)).await?;
        Ok(json!(stored))
    }

    pub async fn merge_patch(&self, manifest: &Value, patch: &Value, dry_run: DryRun) -> Result<Value, ApiError> {
        let params = PatchParams { dry_run: dry_run == DryRun::All, ..PatchParams::default() };
        let stored = self.api_of(manifest).patch(name_of(manifest), &params, &Patch::Merge(patch)).await?;
        Ok(json!(stored))
    }

    /// Replaces it, whatever its present version. Fails with a conflict if it changes meanwhile.
    pub async fn overwrite(&self, manifest: &Value, content: &Value) -> Result<(), ApiError> {
        let api = self.api_of(manifest);
        let name = name_of(manifest);
        let mut object: DynamicObject = serde_json::from_value(content.clone()).map_err(kube::Error::SerdeError)?;

        object.metadata.resource_version = api.get(name).await?.metadata.resource_version;
        api.replace(name, &PostParams::default(), &object).await?;
        Ok(())
    }

    /// Returns whether there was anything to delete.
    pub async fn delete(&self, manifest: &Value, dry_run: DryRun) -> Result<bool, ApiError> {
        let params = DeleteParams { dry_run: dry_run == DryRun::All, ..DeleteParams::default() };
        Ok(self.api_of(manifest).delete_opt(name_of(manifest), &params).await?.is_some())
    }

    fn api_of(&self, manifest: &Value) -> Api<DynamicObject> {
        let api_version = manifest.text("/apiVersion");
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, manifest.text("/kind")));

        match manifest["metadata"]["namespace"].as_str() {
            Some(namespace) => Api::namespaced_with(self.kube.clone(), namespace, &resource),
            None => Api::all_with(self.kube.clone(), &resource),
        }
    }
}

fn name_of(manifest: &Value) -> &str {
    manifest.text("/metadata/name")
}
