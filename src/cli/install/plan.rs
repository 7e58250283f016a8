//! What `install` will write and delete, worked out from what the hub has before anything changes.

use anyhow::{Context, bail, ensure};
use k8s_openapi::api::core::v1::Namespace;
use serde_json::{Value, json};

use super::args::Args;
use super::deployment::{self, PodNeeds};
use super::history;
use super::serve_flags::ServeParser;
use crate::admin::client::{ApiClient, FIELD_MANAGER, display_name, elements, is_same_object};
use crate::admin::install::existing::Existing;
use crate::admin::install::import_roles;
use crate::admin::install::manifests::{self, ExternalServer, Manifests};
use crate::admin::install::pod_network::PodNetwork;
use crate::admin::install::rollout::Pods;
use crate::admin::install::step::Step;
use crate::sources::import::Import;
use crate::workloads::fields::Fields;
use crate::workloads::quantity;

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Objects of the earlier installation that this one does not need.
    pub obsolete: Vec<Value>,
    pub awaited_pods: Option<Pods>,
    pub warnings: Vec<String>,
}

/// Where the server will run.
enum Server {
    Pods { deployment: Value, network: PodNetwork, claim_bytes: Option<u64> },
    External(ExternalServer),
}

impl Plan {
    pub async fn new(hub: &ApiClient, args: &Args, existing: &Existing, parser: &ServeParser) -> anyhow::Result<Self> {
        let namespace = &existing.namespace;
        let Manifests { base, workload, .. } = Manifests::for_namespace(namespace)?;
        let template =
            workload.iter().find(|object| object["kind"] == "Deployment").context("no built-in Deployment")?;
        let named_imports = args.imports.resolve(namespace)?;
        check_imports(hub, &named_imports, args).await?;
        let imports = all_imports(existing, &named_imports, args)?;
        // Pods that exist say themselves what they import.
        let new_import_flags = if existing.deployment.is_some() { &named_imports } else { &imports };
        let server = choose_server(args, existing, template, new_import_flags, parser)?;

        let mut plan = Self::default();
        for object in base {
            match object.text("/kind") {
                "Namespace" => plan.add_namespace(hub, object, existing, &server).await?,
                "Service" => plan.add_service(hub, object, existing, &server).await?,
                _ => plan.add(hub, object).await?,
            }
        }

        let mut roles = Vec::new();
        for import in &imports {
            roles.extend(import_roles::required_for(import, namespace)?);
        }

        let is_needed = |old: &&Value| roles.iter().any(|new| is_same_object(new, old));
        let named_sources = named_imports.iter().map(|import| &import.source).chain(&args.remove_import);
        let named_roles: Vec<String> = named_sources.copied().map(import_roles::name_for).collect();
        let is_named = |old: &&Value| named_roles.iter().any(|name| old["metadata"]["name"] == *name);
        plan.obsolete.extend(existing.import_roles.iter().filter(|old| is_named(old) && !is_needed(old)).cloned());
        for role in roles {
            plan.add(hub, role).await?;
        }

        match &server {
            Server::Pods { deployment, network, claim_bytes } => {
                if let Some(name) = &args.history_secret {
                    history::check_secret(hub, namespace, name).await?;
                }
                if let Some(bytes) = claim_bytes {
                    plan.add_claim(hub, namespace, *bytes).await?;
                }
                plan.add_workload(hub, &workload, deployment, existing).await?;
                let starts_pods = deployment["spec"]["replicas"] != 0 && deployment["spec"]["paused"] != true;
                if starts_pods && !args.timeout().is_zero() {
                    plan.awaited_pods = Some(Pods { namespace: namespace.clone(), network: *network });
                }
            }
            Server::External(_) => plan.remove_workload(&workload, template, existing),
        }

        // They would lead to a server that may never start. One that does registers them again.
        if plan.awaited_pods.is_none() && has_moved(existing, &server) {
            plan.obsolete.extend(existing.api_services.iter().cloned());
        }
        Ok(plan)
    }

    async fn add_or_edit(&mut self, hub: &ApiClient, object: Value, stored: Option<&Value>) -> anyhow::Result<()> {
        self.steps.push(match stored {
            Some(stored) => Step::edit(hub, object, stored).await?,
            None => Step::apply(hub, object, None).await?,
        });
        Ok(())
    }

    /// Applies the object, unless that would overwrite rules or subjects that an operator has changed.
    async fn add(&mut self, hub: &ApiClient, object: Value) -> anyhow::Result<()> {
        let stored = find(hub, &object).await?;
        let field = ["rules", "subjects"].into_iter().find(|field| object[field].is_array());
        let Some((stored, field)) = stored.as_ref().zip(field).filter(|(stored, field)| is_edited(stored, field))
        else {
            self.steps.push(Step::apply(hub, object, stored.as_ref()).await?);
            return Ok(());
        };

        let pointer = format!("/{field}");
        let kept = elements(stored, &pointer);
        let missing: Vec<Value> = elements(&object, &pointer).iter().filter(|it| !kept.contains(it)).cloned().collect();
        let mut edited = stored.clone();
        if !missing.is_empty() && object["metadata"]["name"] == "kubefan-reader" {
            // Adding to this role would give its holders what the operator took from them.
            let name = display_name(&object);
            self.warnings
                .push(format!("{name} was changed by hand and is kept; to reset it, delete it and run this again"));
        } else if !missing.is_empty() {
            edited[field] = [kept, &missing].concat().into();
        }
        self.add_or_edit(hub, edited, Some(stored)).await
    }

    async fn add_namespace(
        &mut self,
        hub: &ApiClient,
        template: Value,
        existing: &Existing,
        server: &Server,
    ) -> anyhow::Result<()> {
        let stored = find(hub, &template).await?;
        // kubefan's Pod Security labels could block other pods in a shared namespace.
        if stored.as_ref().is_some_and(|stored| !manifests::is_managed(stored)) {
            return Ok(());
        }

        let mut object = stored.clone().unwrap_or(template);
        let is_on_host = matches!(server, Server::Pods { network, .. } if network.host_network);
        let was_on_host = existing.deployment.as_ref().is_some_and(deployment::is_on_host_network);
        if existing.service.is_none() || is_on_host != was_on_host {
            // No stricter level of Pod Security admits the host's network.
            let level = if is_on_host { "privileged" } else { "restricted" };
            for mode in ["enforce", "warn"] {
                object["metadata"]["labels"][format!("pod-security.kubernetes.io/{mode}")] = json!(level);
            }
        }
        self.add_or_edit(hub, object, stored.as_ref()).await
    }

    async fn add_service(
        &mut self,
        hub: &ApiClient,
        template: Value,
        existing: &Existing,
        server: &Server,
    ) -> anyhow::Result<()> {
        let mut object = existing.service.clone().unwrap_or_else(|| template.clone());
        match server {
            Server::External(external) => object["spec"] = external.service_spec(),
            Server::Pods { .. } if existing.is_external() => object["spec"] = template["spec"].clone(),
            Server::Pods { .. } => {}
        }
        self.add_or_edit(hub, object, existing.service.as_ref()).await
    }

    async fn add_workload(
        &mut self,
        hub: &ApiClient,
        workload: &[Value],
        deployment: &Value,
        existing: &Existing,
    ) -> anyhow::Result<()> {
        self.add_or_edit(hub, deployment.clone(), existing.deployment.as_ref()).await?;
        for template in workload.iter().filter(|object| object["kind"] != "Deployment") {
            let stored = find(hub, template).await?;
            self.add_or_edit(hub, stored.as_ref().unwrap_or(template).clone(), stored.as_ref()).await?;
        }
        Ok(())
    }

    /// One that exists stays as it is, so an operator may make it beforehand.
    async fn add_claim(&mut self, hub: &ApiClient, namespace: &str, bytes: u64) -> anyhow::Result<()> {
        let claim = history::claim(namespace, bytes);
        let Some(stored) = find(hub, &claim).await? else { return self.add_or_edit(hub, claim, None).await };
        let [size, wanted] = [&stored, &claim].map(|claim| claim.text("/spec/resources/requests/storage"));
        if quantity::parse(size, 0).is_none_or(|size| size < bytes) {
            self.warnings
                .push(format!("{} has {size}, and --history-size needs {wanted}: enlarge it", display_name(&claim)));
        }
        Ok(())
    }

    fn remove_workload(&mut self, workload: &[Value], template: &Value, existing: &Existing) {
        let Some(stored) = &existing.deployment else { return };
        let flags = deployment::chosen_flags(stored, template);
        if !flags.is_empty() {
            self.warnings.push(format!("give your `kubefan serve` the flags that the pods had: {}", flags.join(" ")));
        }
        self.obsolete.extend_from_slice(workload);
    }
}

fn choose_server(
    args: &Args,
    existing: &Existing,
    template: &Value,
    imports: &[Import],
    parser: &ServeParser,
) -> anyhow::Result<Server> {
    if let Some(external) = &args.external {
        return Ok(Server::External(external.clone()));
    }
    if args.image.is_none() && existing.is_external() {
        ensure!(
            !args.names_a_setting_of_pods(),
            "this kubefan runs outside the hub: give those flags to your `kubefan serve`, or pass --image to run pods"
        );
        return Ok(Server::External(existing.external_server()?));
    }

    if args.image.is_none() && existing.deployment.is_none() {
        bail!(
            "no image of kubefan is published: build one with `cargo xtask image` and pass --image IMAGE, or run the \
             server yourself and pass --external HOST:PORT"
        );
    }
    let mut deployment = existing.deployment.as_ref().unwrap_or(template).clone();
    let PodNeeds { network, claim_bytes } = deployment::update(&mut deployment, template, args, imports, parser)?;
    Ok(Server::Pods { deployment, network, claim_bytes })
}

fn has_moved(existing: &Existing, server: &Server) -> bool {
    match server {
        Server::External(external) => existing.external_server().ok().as_ref() != Some(external),
        Server::Pods { .. } => existing.is_external() || existing.deployment.is_none(),
    }
}

async fn check_imports(hub: &ApiClient, named: &[Import], args: &Args) -> anyhow::Result<()> {
    for import in named {
        let source = import.source;
        ensure!(!args.remove_import.contains(&source), "the import {} is both given and removed", source.name());
        for namespace in &import.namespaces {
            ensure!(
                hub.find::<Namespace>(namespace).await?.is_some(),
                "the hub has no namespace {namespace} to import from: create it, or name another with --import \
                 SOURCE=NAMESPACES"
            );
        }
    }
    Ok(())
}

/// The named imports, and those that have roles already and are not removed.
fn all_imports(existing: &Existing, named: &[Import], args: &Args) -> anyhow::Result<Vec<Import>> {
    let mut imports = import_roles::imports_of(&existing.import_roles)?;
    imports.retain(|old| !args.remove_import.contains(&old.source) && named.iter().all(|new| new.source != old.source));
    imports.extend_from_slice(named);
    Ok(imports)
}

async fn find(hub: &ApiClient, object: &Value) -> anyhow::Result<Option<Value>> {
    hub.find_stored(object).await.with_context(|| format!("cannot read {}", display_name(object)))
}

/// Whether anything but `install`'s own apply wrote this field last.
fn is_edited(stored: &Value, field: &str) -> bool {
    let entries = elements(stored, "/metadata/managedFields").iter();
    let mut managers = entries.filter(|entry| entry["fieldsV1"].get(format!("f:{field}")).is_some());
    !managers.any(|entry| entry["manager"] == FIELD_MANAGER)
}
