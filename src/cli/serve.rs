//! `kubefan serve`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use super::flags::cache::{CacheFlags, memory_budget};
use super::flags::duration::{MemberTimeoutFlag, duration, positive_duration};
use super::flags::hub::{HubFlags, NamespaceFlag};
use super::flags::import::ImportFlags;
use super::logging::{self, LogFormat, LogLevel};
use super::oidc_flags::OidcFlags;
use super::stop_signal::StopSignal;
use crate::api::interval::Interval;
use crate::client::Transport;
use crate::client::kubeconfig::CredentialProviders;
use crate::fleet::FleetContext;
use crate::history::{History, build_cache};
use crate::members::Registry;
use crate::memory::MemoryBudget;
use crate::query::HealthRules;
use crate::server::agents::keep_history;
use crate::server::authentication::{Authenticator, ClientCa};
use crate::server::authorization::{Authorizer, HubGrants};
use crate::server::certificate::ServingCertificate;
use crate::server::oidc::OidcAuthenticator;
use crate::server::registration::{self, CaSource, OwnPod, RegistrationConfig};
use crate::server::{self, HubReviews, Lifecycle, Limits, Metrics, Origin, Server, announce_changes};
use crate::sources::import::Import;
use crate::sources::{fleets, import, joined};

const HUB_TIMEOUT: Duration = Duration::from_secs(30);
/// Healthy members answer within this, so a new replica's first lists are whole. A silent one holds it up no longer.
const FIRST_PROBES_TIMEOUT: Duration = Duration::from_secs(1);

/// Run the server
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    hub: HubFlags,

    #[command(flatten)]
    namespace: NamespaceFlag,

    /// The address to listen on [default: all]
    #[arg(long, value_name = "IP")]
    bind_address: Option<IpAddr>,

    /// The port to listen on
    #[arg(long, value_name = "PORT", default_value_t = 8443)]
    secure_port: u16,

    /// The serving certificate, followed as it changes [default: one of kubefan's own, in the Secret kubefan-tls]
    #[arg(long, value_name = "FILE", requires = "tls_private_key_file")]
    tls_cert_file: Option<PathBuf>,

    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_private_key_file: Option<PathBuf>,

    /// That certificate's CA, which the server registers with the hub [default: you create the APIServices yourself]
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_ca_file: Option<PathBuf>,

    /// The pod that this server runs in, which is then ready only once the hub has reached it
    #[arg(long, value_name = "NAME", env = "KUBEFAN_POD_NAME", value_parser = pod_name)]
    pod_name: Option<String>,

    /// How long a server that the hub has never routed to waits for that, before it withdraws the APIServices
    #[arg(long, value_name = "DURATION", default_value = "45s", value_parser = positive_duration)]
    registration_timeout: Duration,

    #[command(flatten)]
    member_timeout: MemberTimeoutFlag,

    #[command(flatten)]
    imports: ImportFlags,

    /// The exec plugins that records may use, each with the servers that it is for; read once, at the start
    #[arg(long, value_name = "FILE")]
    credential_providers: Option<PathBuf>,

    /// Your own rules for the health of objects; read once, at the start
    #[arg(long, value_name = "FILE")]
    health_rules: Option<PathBuf>,

    /// Also offer on the mirror a type that only members have; may be repeated
    #[arg(long, value_name = "RESOURCE.GROUP", value_delimiter = ',', value_parser = mirrored_type)]
    mirror: Vec<String>,

    /// Pass writes and tunnels on to impersonate members, for callers who have the grants
    #[arg(long)]
    allow_writes: bool,

    /// Regular expressions for the origins whose pages may call kubefan directly
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    cors_allowed_origins: Vec<Origin>,

    /// How many requests may be in flight, half of them one user's; 0 for no limit
    #[arg(long, value_name = "N", default_value_t = 400)]
    max_requests_inflight: usize,

    /// The same for watches, followed logs and tunnels
    #[arg(long, value_name = "N", default_value_t = 4000)]
    max_watches_inflight: usize,

    /// How much memory the server may take, as in 512Mi; one user gets half [default: half of the container's limit]
    #[arg(long, value_name = "QUANTITY", value_parser = memory_budget)]
    memory_budget: Option<usize>,

    #[command(flatten)]
    cache: CacheFlags,

    /// How long to go on serving, unready, after SIGTERM
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    shutdown_delay_duration: Duration,

    /// The form of the log on standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    logging_format: LogFormat,

    #[command(flatten)]
    oidc: OidcFlags,

    /// For tests: probe members, and check rights again, this many times as often
    #[arg(long, value_name = "N", hide = true)]
    shorten_intervals: Option<NonZeroU32>,
}

const EXAMPLES: &str = "\
Examples:
  kubefan serve                                  # in the hub, as `kubefan install --image` runs it
  kubefan serve --kubeconfig hub.kubeconfig      # outside it, after `kubefan install --external HOST:8443`
  kubefan serve --import argocd --allow-writes
  kubefan serve --cache pods,deployments.apps,nodes
  kubefan serve --history pods,events,configmaps --history-store history.db";

/// The settings that have been resolved, or read from files.
struct Loaded {
    imports: Vec<Import>,
    providers: Arc<CredentialProviders>,
    health_rules: HealthRules,
    history: Option<Arc<History>>,
}

pub async fn run(args: Args, log_level: Option<LogLevel>) -> anyhow::Result<ExitCode> {
    if let Some(divisor) = args.shorten_intervals {
        Interval::shorten_all(divisor);
    }

    // Every setting is checked before the hub is called or changed.
    let imports = args.imports.resolve(&args.namespace.namespace)?;
    let providers = args.credential_providers.as_deref().map(CredentialProviders::load).transpose();
    let providers = Arc::new(providers.context("cannot use --credential-providers")?.unwrap_or_default());
    let health_rules = args.health_rules.as_deref().map(HealthRules::load).transpose()?.unwrap_or_default();
    let oidc = args.oidc.authenticator()?;
    let memory = MemoryBudget::new(args.memory_budget.unwrap_or_else(server::default_budget));
    let history = args.cache.history.for_server()?.map(History::new);
    let registry = Registry::new(build_cache(args.cache.config(memory.limit)?, &health_rules, history.as_ref()));
    let loaded = Loaded { imports, providers, health_rules, history };
    let hub = Transport::new(&args.hub.endpoint()?).context("cannot use the hub's kubeconfig")?;
    let files = args.tls_cert_file.as_deref().zip(args.tls_private_key_file.as_deref());
    let certificate = files.map(|(certificate, key)| ServingCertificate::from_files(certificate, key)).transpose()?;
    let registration = registration_config(&args)?;
    let listener = bind(&args)?;
    let mut stop_signal = StopSignal::catch()?;
    logging::start(log_level.unwrap_or(LogLevel::Info), args.logging_format);

    let server = tokio::select! {
        server = build_server(&args, hub.clone(), loaded, oidc, certificate, memory, registry) => Arc::new(server?),
        () = stop_signal.next() => return Ok(ExitCode::SUCCESS),
    };

    tracing::info!(address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "serving");
    if let Some(name) = args.pod_name.clone() {
        let pod = OwnPod { namespace: args.namespace.namespace.clone(), name, port: args.secure_port };
        server.lifecycle.awaits_hub.store(true, Ordering::Relaxed);
        tokio::spawn(become_ready_when_reached(server.clone(), hub.kube_client(), pod));
    }

    let serving = tokio::spawn(server::run(server.clone(), listener));
    let lease = tokio::spawn(hold_lease(server.clone(), hub.kube_client(), args.namespace.namespace.clone()));
    let registered = tokio::spawn(registration::keep_registered(server.clone(), hub.kube_client(), registration));
    stop_signal.next().await;
    tracing::info!("stopping");
    let drain = async {
        server.lifecycle.shutdown_initiated.cancel();
        sleep(args.shutdown_delay_duration).await;
        server.lifecycle.stopping.cancel();
        lease.await?;
        registered.await?;
        serving.await
    };

    tokio::select! {
        drained = drain => Ok(drained.map(|()| ExitCode::SUCCESS)?),
        () = stop_signal.next() => Ok(ExitCode::FAILURE),
    }
}

fn registration_config(args: &Args) -> anyhow::Result<RegistrationConfig> {
    let ca = match &args.tls_cert_file {
        None => Some(CaSource::Secret),
        Some(_) => args.tls_ca_file.clone().map(CaSource::file).transpose().context("cannot use --tls-ca-file")?,
    };
    Ok(RegistrationConfig { namespace: args.namespace.namespace.clone(), ca, timeout: args.registration_timeout })
}

async fn become_ready_when_reached(server: Arc<Server>, hub: kube::Client, pod: OwnPod) {
    registration::wait_until_reached(&hub, &pod).await;
    server.lifecycle.awaits_hub.store(false, Ordering::Relaxed);
}

async fn hold_lease(server: Arc<Server>, hub: kube::Client, namespace: String) {
    let stop = server.lifecycle.shutdown_initiated.clone();
    server.replica.hold_lease(hub, &namespace, &server.fleet.registry, stop).await;
}

fn bind(args: &Args) -> anyhow::Result<TcpListener> {
    let on = |address: IpAddr| server::listen((address, args.secure_port).into());
    match args.bind_address {
        Some(address) => on(address),
        None => on(Ipv6Addr::UNSPECIFIED.into()).or_else(|_| on(Ipv4Addr::UNSPECIFIED.into())),
    }
}

/// Returns once all that the hub keeps is known, so that a new replica answers as the others do.
async fn build_server(
    args: &Args,
    hub: Transport,
    Loaded { imports, providers, health_rules, history }: Loaded,
    oidc: Option<OidcAuthenticator>,
    certificate: Option<Arc<ServingCertificate>>,
    memory: Arc<MemoryBudget>,
    registry: Arc<Registry>,
) -> anyhow::Result<Server> {
    history.iter().for_each(|history| drop(tokio::spawn(history.clone().maintain())));
    let client = hub.kube_client();
    let namespace = &args.namespace.namespace;
    let certificate = match certificate {
        Some(certificate) => certificate,
        None => ServingCertificate::from_secret(client.clone(), namespace).await?,
    };

    let hub_health = Registry::probe_hub(hub.clone());
    let (client_ca, client_ca_loaded) = ClientCa::watch(client.clone());
    let members_loaded = joined::start(client.clone(), namespace, providers.clone(), registry.clone());
    let fleets_loaded = fleets::start(client.clone(), namespace, registry.clone());
    let (grants, grants_loaded) = HubGrants::watch(client.clone());
    for (loaded, what) in [
        (client_ca_loaded, "the ConfigMap kube-system/extension-apiserver-authentication".to_owned()),
        (members_loaded, format!("the Secrets in {namespace}")),
        (fleets_loaded, format!("the ConfigMaps in {namespace}")),
        (grants_loaded, "the ClusterRoles".to_owned()),
    ] {
        ensure!(
            timeout(HUB_TIMEOUT, loaded).await.is_ok(),
            "cannot read {what} on the hub; has `kubefan install` been run?"
        );
    }

    let history_loaded = keep_history(client.clone(), namespace, registry.clone());
    ensure!(timeout(HUB_TIMEOUT, history_loaded).await.is_ok(), "cannot read the ConfigMaps in {namespace} on the hub");
    ensure!(
        timeout(HUB_TIMEOUT, hub_health.wait_until_ready()).await.is_ok(),
        "cannot read the hub's discovery: {}",
        hub_health.current().message
    );
    import::start(client.clone(), namespace, &imports, providers, registry.clone()).await;
    let _ = timeout(FIRST_PROBES_TIMEOUT, registry.settled()).await;
    if let Some(history) = &history {
        let _ = timeout(FIRST_PROBES_TIMEOUT, history.wait_until_open()).await;
    }

    let member_timeout = args.member_timeout.member_timeout;
    let extra_mirrored = args.mirror.clone();
    let lifecycle = Lifecycle::default();
    let fleet = Arc::new(FleetContext {
        registry,
        hub: Some(hub_health),
        member_timeout,
        extra_mirrored,
        health_rules,
        history,
        schemas: Default::default(),
        viewers: Default::default(),
        version_logs: Default::default(),
        next_pages: Default::default(),
        stopping: lifecycle.stopping.clone(),
    });

    tokio::spawn(announce_changes(client, fleet.clone()));
    let reviews = Arc::new(HubReviews::new(hub));
    let authorizer = Authorizer {
        reviews: Some(reviews.clone()),
        grants,
        registry: fleet.registry.clone(),
        allow_writes: args.allow_writes,
        kubectl: "kubectl".to_owned(),
    };

    Ok(Server {
        certificate,
        authenticator: Authenticator::Hub { client_ca, oidc: oidc.map(Box::new), reviews },
        authorizer: Arc::new(authorizer),
        fleet,
        replica: Default::default(),
        limits: Limits::new(args.max_requests_inflight, args.max_watches_inflight),
        memory,
        unauthenticated: Arc::default(),
        metrics: Metrics::default(),
        allowed_origins: args.cors_allowed_origins.clone(),
        compresses: true,
        lifecycle,
    })
}

fn pod_name(text: &str) -> anyhow::Result<String> {
    ensure!(text.split('.').all(crate::api::names::is_dns_label), "a pod's name is a DNS name in lower case");
    Ok(text.to_owned())
}

fn mirrored_type(text: &str) -> anyhow::Result<String> {
    let (resource, _) = text
        .split_once('.')
        .filter(|_| text.split('.').all(crate::api::names::is_dns_label))
        .context("write a plural and its group, as in widgets.example.com")?;
    ensure!(resource != "secrets", "the mirror never offers Secrets");
    Ok(text.to_owned())
}
