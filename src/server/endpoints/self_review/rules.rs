//! The list behind `kubectl auth can-i --list`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use indexmap::{IndexMap, IndexSet};
use k8s_openapi::api::rbac::v1::PolicyRule;
use serde_json::{Value, json};

use super::scope::ReviewScope;
use crate::api::error::AuthorizationError;
use crate::api::rbac::rules_allow;
use crate::api::request_info::is_tunnel;
use crate::api::review::ResourceAttributes;
use crate::api::verbs::{READ_VERBS, is_fleet_action};
use crate::fleet::FleetAuthorizer;
use crate::members::{Access, Member};
use crate::server::authorization::{Action, REVIEWS_AT_ONCE};
use crate::server::error::ServerError;

const WRITE_VERBS: [&str; 5] = ["create", "update", "patch", "delete", "deletecollection"];
const RULES_REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews";

impl ReviewScope<'_> {
    pub(super) async fn rules(&self, namespace: &str) -> Result<Value, ServerError> {
        let mut namespace = namespace.to_owned();
        let mut members = self.members.to_vec();
        self.narrow(&mut namespace, &mut members);
        let (viewers, others): (Vec<_>, Vec<_>) =
            members.into_iter().partition(|member| matches!(member.record.access, Access::Viewer { .. }));
        let mut rules = IndexSet::new();
        let mut errors = Vec::new();
        if !viewers.is_empty() {
            rules.extend(as_rules(self.permitted_reads(&viewers, &namespace).await?));
            errors.push("rights to single objects of viewer members are not listed".to_owned());
        }

        let namespace = &namespace;
        let ask = |member: Arc<Member>| async move { (self.member_rules(&member, namespace).await, member) };
        let mut answers = stream::iter(others).map(ask).buffered(REVIEWS_AT_ONCE);
        while let Some((answer, member)) = answers.next().await {
            match answer {
                Ok(of_member) => rules.extend(of_member),
                Err(cause) => errors.push(format!("cluster {}: {cause}", member.name())),
            }
        }

        Ok(json!({
            "resourceRules": Value::from_iter(rules),
            "nonResourceRules": [{"verbs": ["get"], "nonResourceURLs": ["/api", "/api/*", "/apis", "/apis/*", "/openapi/*", "/version"]}],
            "incomplete": !errors.is_empty(),
            "evaluationError": errors.join("; "),
        }))
    }

    /// The reads that kubefan would pass on to any of the members. The hub lists rules only for the user who asks, so it
    /// is asked about each of their types.
    async fn permitted_reads(
        &self,
        members: &[Arc<Member>],
        namespace: &str,
    ) -> Result<Vec<ResourceAttributes>, ServerError> {
        let mut types = BTreeSet::from([(String::new(), "pods".to_owned(), "log", true)]);
        for catalog in crate::members::distinct_catalogs(members) {
            for group in &catalog.groups {
                let readable =
                    group.versions.iter().flat_map(|version| &version.resources).filter(|it| it.allows("list"));
                types.extend(readable.map(|it| (group.name.clone(), it.resource.clone(), "", it.is_namespaced())));
            }
        }

        let mut reads = Vec::new();
        for (group, resource, subresource, is_namespaced) in types {
            let namespace = if is_namespaced { namespace } else { "" }.to_owned();
            let read = ResourceAttributes {
                namespace,
                group,
                resource,
                subresource: subresource.to_owned(),
                ..Default::default()
            };
            let verbs = if subresource.is_empty() { &READ_VERBS[..] } else { &["get"] };
            reads.extend(verbs.iter().map(|verb| ResourceAttributes { verb: (*verb).to_owned(), ..read.clone() }));
        }

        let check = |read: ResourceAttributes| async move {
            let refusals = self.user.refusals(&read, members.to_vec()).await?;
            Ok::<_, ServerError>((refusals.len() < members.len()).then_some(read))
        };
        let allowed: Vec<_> = stream::iter(reads).map(check).buffered(REVIEWS_AT_ONCE).try_collect().await?;
        Ok(allowed.into_iter().flatten().collect())
    }

    /// The member's own list, less what kubefan would not pass on.
    async fn member_rules(&self, member: &Arc<Member>, namespace: &str) -> Result<Vec<Value>, ServerError> {
        let review = json!({"spec": {"namespace": namespace}});
        let status = member.client.self_review(&self.user.info, RULES_REVIEWS, review, self.timeout).await?;
        if self.user.is_limited_to_grants(member).await? {
            let own_rules: Vec<PolicyRule> =
                serde_json::from_value(status["resourceRules"].clone()).unwrap_or_default();
            let mut reads = self.permitted_reads(std::slice::from_ref(member), namespace).await?;
            reads.retain(|read| rules_allow(&own_rules, read));
            return Ok(as_rules(reads));
        }

        let mut writes = Vec::new();
        for verb in WRITE_VERBS {
            writes.extend(self.passes_on(member, verb, "").await?.then_some(verb));
        }

        let tunnels = self.passes_on(member, "get", "exec").await?;
        let passes = |group: &str, resource: &str, verb: &str| {
            let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
            let is_offered = !self.is_fleet || is_fleet_action(group, resource, subresource, verb);
            match is_tunnel(subresource) {
                true => tunnels && is_offered,
                false => READ_VERBS.contains(&verb) || (writes.contains(&verb) && is_offered),
            }
        };

        let mut rules = Vec::new();
        for rule in status["resourceRules"].as_array().into_iter().flatten() {
            let texts =
                |key: &str| rule[key].as_array().into_iter().flatten().filter_map(Value::as_str).collect::<Vec<_>>();
            let verbs = texts("verbs");
            let groups = texts("apiGroups");
            let group = groups.first().filter(|_| !groups.contains(&"") && !groups.contains(&"*")).unwrap_or(&"");
            let mut by_verbs = IndexMap::<_, Vec<_>>::new();

            for resource in texts("resources") {
                let known = READ_VERBS.into_iter().chain(WRITE_VERBS);
                let passed = match known.clone().all(|verb| passes(group, resource, verb)) {
                    true => verbs.clone(),
                    false => {
                        let granted = known.filter(|verb| verbs.contains(verb) || verbs.contains(&"*"));
                        granted.filter(|verb| passes(group, resource, verb)).collect()
                    }
                };
                by_verbs.entry(passed).or_default().push(resource);
            }

            rules.extend(by_verbs.into_iter().filter(|(verbs, _)| !verbs.is_empty()).map(|(verbs, resources)| {
                json!({"verbs": verbs, "apiGroups": groups, "resources": resources, "resourceNames": texts("resourceNames")})
            }));
        }
        Ok(rules)
    }

    async fn passes_on(&self, member: &Arc<Member>, verb: &str, subresource: &str) -> Result<bool, AuthorizationError> {
        let asked =
            ResourceAttributes { verb: verb.to_owned(), subresource: subresource.to_owned(), ..Default::default() };
        let action = Action { access: asked.into(), is_upgrade: false };
        let check = async {
            self.user.authorize_action(member, &action).await?;
            self.user.authorize_endpoint_for(&action).await
        };
        match check.await {
            Err(AuthorizationError::Forbidden(_)) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }
}

fn as_rules(reads: Vec<ResourceAttributes>) -> Vec<Value> {
    let mut verbs = BTreeMap::<_, Vec<String>>::new();
    for read in reads {
        let resource = format!("{}/{}", read.resource, read.subresource).trim_end_matches('/').to_owned();
        verbs.entry((read.group, resource)).or_default().push(read.verb);
    }
    let rule = |((group, resource), verbs)| json!({"verbs": verbs, "apiGroups": [group], "resources": [resource]});
    verbs.into_iter().map(rule).collect()
}
