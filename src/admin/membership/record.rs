//! The Secret on the hub that records a member.

use std::collections::BTreeMap;

use anyhow::Context;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use super::account::{self, Account};
use super::hub_account::HubAccounts;
use super::kubeconfig::token_kubeconfig;
use super::label::LabelEdit;
use super::rbac::Access;
use super::token::Token;
use crate::admin::client::{ApiClient, ApiError, list_labelled, reference};
use crate::api::names;
use crate::client::kubeconfig::inline_endpoint;
use crate::client::{Endpoint, Sensitive};

// Only the commands read these annotations; the server does not.
const ACCOUNT_ANNOTATION: &str = "kubefan.io/account";
const ALL_TYPES_ANNOTATION: &str = "kubefan.io/all-types";
const AGENT_IMAGE_ANNOTATION: &str = "kubefan.io/agent-image";
const AGENT_NAMESPACE_ANNOTATION: &str = "kubefan.io/agent-namespace";
const TOKEN_SECRET_ANNOTATION: &str = "kubefan.io/token-secret";

/// A stored record, which may not have been written by `join`.
pub struct Record(Secret);

impl Record {
    pub async fn list(hub: &ApiClient, namespace: &str) -> anyhow::Result<Vec<Self>> {
        let secrets = list_labelled(hub.namespaced(namespace), names::MEMBER_LABEL).await;
        Ok(secrets.context("cannot read the member records")?.into_iter().map(Self).collect())
    }

    /// Returns the record as it is then stored.
    pub async fn relabel(&self, hub: &ApiClient, edits: Vec<LabelEdit>) -> Result<Self, ApiError> {
        let labels: BTreeMap<_, _> = edits.into_iter().map(|edit| (edit.key, edit.value)).collect();
        let patch = Patch::Merge(json!({"metadata": {"labels": labels}}));
        let secrets = hub.namespaced(&self.0.namespace().unwrap_or_default());
        Ok(Self(secrets.patch(self.secret_name(), &PatchParams::default(), &patch).await?))
    }

    pub fn member(&self) -> &str {
        self.0.labels().get(names::MEMBER_LABEL).map_or("", String::as_str)
    }

    pub fn secret_name(&self) -> &str {
        self.0.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn reference(&self) -> Value {
        reference::<Secret>(self.0.metadata.namespace.as_deref(), self.secret_name())
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.0.annotations().get(key).map(String::as_str)
    }

    pub fn has_known_format(&self) -> bool {
        self.annotation(names::FORMAT_ANNOTATION).is_none_or(|format| format == names::MEMBER_FORMAT)
    }

    /// `None` if `join` did not write the record, or had no access to the member.
    pub fn cluster_uid(&self) -> Option<&str> {
        self.annotation(names::CLUSTER_UID_ANNOTATION)
    }

    pub fn account_id(&self) -> Option<&str> {
        self.annotation(ACCOUNT_ANNOTATION).filter(|id| account::is_id(id))
    }

    pub fn access(&self) -> Option<Access> {
        let name = self.annotation(names::ACCESS_ANNOTATION)?;
        Access::ALL.into_iter().find(|access| access.name() == name)
    }

    pub fn identity_prefix(&self) -> Option<&str> {
        self.annotation(names::IDENTITY_PREFIX_ANNOTATION).filter(|prefix| !prefix.is_empty())
    }

    pub fn with_secrets(&self) -> bool {
        self.annotation(names::WITH_SECRETS_ANNOTATION) == Some("true")
    }

    pub fn all_types(&self) -> bool {
        self.annotation(ALL_TYPES_ANNOTATION) == Some("true")
    }

    pub fn labels(&self) -> BTreeMap<String, String> {
        let mut labels = self.0.labels().clone();
        labels.remove(names::MEMBER_LABEL);
        labels
    }

    pub fn token_secret(&self) -> Option<&str> {
        self.annotation(TOKEN_SECRET_ANNOTATION)
    }

    pub fn has_agent(&self) -> bool {
        self.annotation(names::AGENT_ANNOTATION) == Some("true")
    }

    /// `None` unless `join --agent` wrote the record. `namespace` is kubefan's.
    pub fn hub_accounts(&self, namespace: &str) -> Option<HubAccounts> {
        let id = self.account_id().filter(|_| self.has_agent() && names::is_dns_label(self.member()))?;
        Some(HubAccounts::new(self.member(), id, namespace))
    }

    /// The one of those to which the record's token belongs.
    pub fn account_on_hub(&self, namespace: &str) -> Option<Account> {
        let accounts = self.hub_accounts(namespace)?;
        match self.annotation(names::AGENT_ACCOUNT_ANNOTATION) {
            Some(name) => accounts.named(name),
            None => Some(accounts.shared()),
        }
    }

    pub fn agent_image(&self) -> Option<&str> {
        self.annotation(AGENT_IMAGE_ANNOTATION)
    }

    pub fn agent_namespace(&self) -> Option<&str> {
        self.annotation(AGENT_NAMESPACE_ANNOTATION).filter(|namespace| names::is_dns_label(namespace))
    }

    /// The hub's for the member, or the agent's for the hub.
    fn kubeconfig(&self) -> Option<&[u8]> {
        Some(&self.0.data.as_ref()?.get(kubeconfig_key(self.has_agent()))?.0)
    }

    /// The member's, if the hub dials it.
    pub fn endpoint(&self) -> Option<Endpoint> {
        inline_endpoint(self.kubeconfig().filter(|_| !self.has_agent())?).ok()
    }

    /// The hub, as the agent dials it.
    pub fn agent_hub(&self) -> Option<Endpoint> {
        inline_endpoint(self.kubeconfig().filter(|_| self.has_agent())?).ok()
    }

    pub fn token(&self) -> Option<Token> {
        let kubeconfig: Value = serde_saphyr::from_slice(self.kubeconfig()?).ok()?;
        let value = Sensitive::new(kubeconfig["users"][0]["user"]["token"].as_str()?);
        Some(Token { value, secret: self.token_secret()?.to_owned() })
    }
}

fn kubeconfig_key(has_agent: bool) -> &'static str {
    if has_agent { names::AGENT_KUBECONFIG_KEY } else { names::MEMBER_KUBECONFIG_KEY }
}

/// The desired content of a record, apart from the credential.
pub struct RecordSpec {
    pub member: String,
    pub labels: BTreeMap<String, String>,
    pub access: Access,
    pub with_secrets: bool,
    pub all_types: bool,
    pub cluster_uid: Option<String>,
    pub account_id: String,
    pub agent: Option<AgentSpec>,
}

pub struct AgentSpec {
    pub image: String,
    /// On the member.
    pub namespace: String,
}

impl RecordSpec {
    /// Fails with a conflict if the record has changed since `existing` was read. Keeps annotations and data that
    /// others added. `agent_account` names the account on the hub that was made for `token` alone.
    pub async fn store(
        &self,
        hub: &ApiClient,
        namespace: &str,
        existing: Option<&Record>,
        endpoint: &Endpoint,
        token: &Token,
        agent_account: Option<&str>,
    ) -> Result<Record, ApiError> {
        let mut secret = existing.map(|record| record.0.clone()).unwrap_or_default();
        secret.metadata.name.get_or_insert_with(|| format!("kubefan-member-{}", self.member));
        secret.labels_mut().clone_from(&self.labels);
        secret.labels_mut().insert(names::MEMBER_LABEL.to_owned(), self.member.clone());
        self.annotate(secret.annotations_mut(), token, agent_account);

        let kubeconfig = ByteString(token_kubeconfig(endpoint, &token.value).expose().into());
        let data = secret.data.get_or_insert_default();
        data.remove(names::MEMBER_KUBECONFIG_KEY);
        data.insert(kubeconfig_key(self.agent.is_some()).to_owned(), kubeconfig);

        let secrets = hub.namespaced(namespace);
        let stored = match existing {
            Some(record) => secrets.replace(record.secret_name(), &PostParams::default(), &secret).await?,
            None => secrets.create(&PostParams::default(), &secret).await?,
        };
        Ok(Record(stored))
    }

    fn annotate(&self, annotations: &mut BTreeMap<String, String>, token: &Token, agent_account: Option<&str>) {
        let agent = self.agent.as_ref();
        for (key, value) in [
            (names::FORMAT_ANNOTATION, Some(names::MEMBER_FORMAT)),
            (names::ACCESS_ANNOTATION, Some(self.access.name())),
            (names::WITH_SECRETS_ANNOTATION, Some(&self.with_secrets.to_string())),
            (ACCOUNT_ANNOTATION, Some(&self.account_id)),
            (TOKEN_SECRET_ANNOTATION, Some(&token.secret)),
            (names::CLUSTER_UID_ANNOTATION, self.cluster_uid.as_deref()),
            (ALL_TYPES_ANNOTATION, self.all_types.then_some("true")),
            (names::AGENT_ANNOTATION, agent.map(|_| "true")),
            (names::AGENT_ACCOUNT_ANNOTATION, agent_account),
            (AGENT_IMAGE_ANNOTATION, agent.map(|agent| &*agent.image)),
            (AGENT_NAMESPACE_ANNOTATION, agent.map(|agent| &*agent.namespace)),
        ] {
            match value {
                Some(value) => annotations.insert(key.to_owned(), value.to_owned()),
                None => annotations.remove(key),
            };
        }
    }
}
