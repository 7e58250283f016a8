//! Makes the changes that the user named in a Deployment, and no others.
//!
//! The Deployment is the hub's if there is one, so it is the only record of the settings.

use anyhow::{Context, bail, ensure};
use clap::{ArgMatches, FromArgMatches};
use serde_json::{Value, json};

use super::args::Args;
use super::history;
use super::memory::{self, MemoryFlags};
use super::serve_flags::{ServeFlags, ServeParser};
use crate::admin::client::elements;
use crate::admin::install::pod_network::PodNetwork;
use crate::cli::flags::history::HistoryFlags;
use crate::sources::import::Import;
use crate::workloads::fields::Fields;

const CONTAINER: &str = "kubefan";
const CONTAINERS: &str = "/spec/template/spec/containers";

/// The flags of `serve` that other objects must agree with, and what to use in their place.
const RESERVED: [(&str, &str); 2] = [("namespace", "--namespace"), ("secure-port", "--port")];

/// What the pods need besides their Deployment.
pub struct PodNeeds {
    pub network: PodNetwork,
    /// The size of the volume claim for their history.
    pub claim_bytes: Option<u64>,
}

/// The checks that need no hub.
pub fn check_named_flags(args: &Args, parser: &ServeParser) -> anyhow::Result<()> {
    parser.check_some(&args.serve_flags).context("`kubefan serve` would not start with the flags after --")?;

    args.cache.history.store()?;
    let named = named_flags(args, &[]);
    for (name, instead) in RESERVED {
        let is_changed = named.has(name) || args.remove_flag.iter().any(|removed| removed == name);
        ensure!(!is_changed, "`install` sets --{name} of `kubefan serve` itself: give `install` the flag {instead}");
    }
    for name in &args.remove_flag {
        ensure!(name != "import", "remove an import with --remove-import SOURCE");
        ensure!(!named.has(name), "--{name} is both given and removed");
    }
    Ok(())
}

/// `template` is the Deployment of a new installation.
pub fn update(
    deployment: &mut Value,
    template: &Value,
    args: &Args,
    imports: &[Import],
    parser: &ServeParser,
) -> anyhow::Result<PodNeeds> {
    let namespace = template.text("/metadata/namespace");
    let was_on_host = is_on_host_network(deployment);
    let has_default_replicas = deployment["metadata"]["uid"].is_null() && args.replicas.is_none();
    if let Some(replicas) = args.replicas {
        deployment["spec"]["replicas"] = json!(replicas);
    }
    let container = container_mut(deployment)?;
    if let Some(image) = &args.image {
        container["image"] = json!(image);
    }
    add_missing_variables(container, &template["spec"]["template"]["spec"]["containers"][0]);

    let before = flags_of(container);
    let named = named_flags(args, imports);
    let mut flags = before.clone();
    remove_flags(&mut flags, args, parser)?;
    flags.set(&named);
    if let Some(port) = args.port {
        flags.set(&ServeFlags::from_words([format!("--secure-port={port}")]));
    }
    history::choose_store(container, &mut flags, args)?;

    let variables = container["env"].clone();
    let parse = |flags: &ServeFlags| parser.parse(flags.words().map(|word| expand(word, &variables, namespace)));
    let parse_all = |flags: &ServeFlags| {
        parse(flags).context("`kubefan serve` would not start with the pods' flags, of which --remove-flag removes one")
    };
    let memory_after = MemoryFlags::of(&parse_all(&flags)?)?;
    // Flags that cannot be read are being replaced, or the line above would have failed.
    let memory_before = parse(&before.only(&["", "cache", "history", "cache-memory", "memory-budget"]));
    let memory_before = memory_before.and_then(|matches| MemoryFlags::of(&matches)).unwrap_or_default();
    memory::fit(container, &mut flags, memory_before, memory_after, named.has("memory-budget"))?;

    let parsed = parse_all(&flags)?;
    memory::check(container, &parsed)?;
    container["args"] = flags.words().cloned().collect();

    let network = PodNetwork { port: port_of(&parsed)?, host_network: args.host_network.unwrap_or(was_on_host) };
    network.validate()?;
    if args.port.is_some() || network.host_network != was_on_host {
        set_port(container, &network)?;
    }
    if network.host_network != was_on_host {
        set_host_network(deployment, network.host_network);
    }

    let has_claim = history::uses_claim(&flags);
    let claim_bytes =
        history::fit_pods(deployment, &HistoryFlags::from_arg_matches(&parsed)?, has_claim, has_default_replicas)?;
    // A new pod cannot start while an old one holds the node's port, or the volume.
    let stops_first = network.host_network || has_claim;
    if stops_first != (was_on_host || history::uses_claim(&before)) {
        set_rolling_update(deployment, template, stops_first);
    }
    Ok(PodNeeds { network, claim_bytes })
}

pub fn is_on_host_network(deployment: &Value) -> bool {
    deployment["spec"]["template"]["spec"]["hostNetwork"] == true
}

/// The server's flags that a new installation would not have.
pub fn chosen_flags(deployment: &Value, template: &Value) -> Vec<String> {
    let arguments = |deployment| {
        let container = elements(deployment, CONTAINERS).iter().find(|container| container["name"] == CONTAINER);
        container.map(|container| flags_of(container).words().cloned().collect::<Vec<_>>()).unwrap_or_default()
    };
    let usual = arguments(template);
    arguments(deployment).into_iter().filter(|word| !usual.contains(word)).collect()
}

fn container_mut(deployment: &mut Value) -> anyhow::Result<&mut Value> {
    let mut containers = deployment.pointer_mut(CONTAINERS).and_then(Value::as_array_mut).into_iter().flatten();
    let found = containers.find(|container| container["name"] == CONTAINER);
    found.with_context(|| format!("cannot read the settings, since the Deployment has no container named {CONTAINER}"))
}

fn flags_of(container: &Value) -> ServeFlags {
    ServeFlags::from_words(elements(container, "/args").iter().filter_map(Value::as_str).map(str::to_owned))
}

/// A release may need variables that the one before did not set.
fn add_missing_variables(container: &mut Value, template: &Value) {
    let mut variables = elements(container, "/env").to_vec();
    for needed in elements(template, "/env") {
        if !variables.iter().any(|variable| variable["name"] == needed["name"]) {
            variables.push(needed.clone());
        }
    }
    container["env"] = variables.into();
}

fn named_flags(args: &Args, imports: &[Import]) -> ServeFlags {
    let mut words: Vec<String> = imports.iter().map(|import| format!("--import={import}")).collect();
    if !args.cache.cache.is_empty() {
        words.push(format!("--cache={}", args.cache.cache.join(",")));
    }
    words.extend(args.cache.cache_memory.map(|bytes| format!("--cache-memory={}", memory::quantity(bytes))));
    words.extend(history::named_flags(&args.cache.history));
    // The kubelet expands $(NAME) in arguments, and reads $$ as $.
    words.extend(args.serve_flags.iter().map(|word| word.replace('$', "$$")));
    ServeFlags::from_words(words)
}

fn remove_flags(flags: &mut ServeFlags, args: &Args, parser: &ServeParser) -> anyhow::Result<()> {
    for name in &args.remove_flag {
        ensure!(flags.has(name) || parser.knows(name), "--remove-flag: `kubefan serve` has no flag --{name}");
        flags.remove(name);
        if name == "history" {
            history::FLAGS.iter().for_each(|name| flags.remove(name));
        }
    }
    let is_cache_removed = args.remove_flag.iter().any(|name| name == "cache" || name == "history");
    if is_cache_removed && !flags.has("cache") && !flags.has("history") {
        flags.remove("cache-memory");
    }
    for source in &args.remove_import {
        flags.remove(&format!("import={}", source.name()));
    }
    Ok(())
}

/// As the kubelet does, for the variables whose values are known here.
fn expand(word: &str, variables: &Value, namespace: &str) -> String {
    let expand_part = |part: &str| {
        let mut part = part.replace("$(POD_NAMESPACE)", namespace);
        for variable in elements(variables, "") {
            if let Some(value) = variable["value"].as_str() {
                part = part.replace(&format!("$({})", variable.text("/name")), value);
            }
        }
        part
    };
    word.split("$$").map(expand_part).collect::<Vec<_>>().join("$")
}

fn port_of(serve: &ArgMatches) -> anyhow::Result<u16> {
    serve.try_get_one("secure_port")?.copied().context("the server has no port")
}

fn set_port(container: &mut Value, network: &PodNetwork) -> anyhow::Result<()> {
    let mut ports = container["ports"].as_array_mut().into_iter().flatten();
    let Some(https) = ports.find(|port| port["name"] == "https") else {
        bail!("cannot change the port, since the Deployment has none named https");
    };
    https["containerPort"] = json!(network.port);
    // Older hubs add this field themselves, and would keep it when the pods leave the host's network.
    https["hostPort"] = json!(network.host_network.then_some(network.port));
    Ok(())
}

fn set_host_network(deployment: &mut Value, is_on: bool) {
    let pod = &mut deployment["spec"]["template"]["spec"];
    pod["hostNetwork"] = json!(is_on.then_some(true));
    pod["dnsPolicy"] = json!(if is_on { "ClusterFirstWithHostNet" } else { "ClusterFirst" });
}

fn set_rolling_update(deployment: &mut Value, template: &Value, stops_first: bool) {
    if let Some(rolling_update) = deployment.pointer_mut("/spec/strategy/rollingUpdate") {
        let usual = &template["spec"]["strategy"]["rollingUpdate"];
        *rolling_update = if stops_first { json!({"maxUnavailable": 1, "maxSurge": 0}) } else { usual.clone() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_read_as_the_kubelet_expands_them() {
        let variables = json!([{"name": "SIZE", "value": "2Gi"}, {"name": "SECRET", "valueFrom": {}}]);
        for (word, expanded) in [
            ("--cache-memory=$(SIZE)", "--cache-memory=2Gi"),
            ("^$$(SIZE)$$", "^$(SIZE)$"),
            ("$(POD_NAMESPACE)/$(SECRET)", "fleet/$(SECRET)"),
        ] {
            assert_eq!(expand(word, &variables, "fleet"), expanded);
        }
    }
}
